#include "server/routing/cluster_client.h"

#include "server/acl/login.h"
#include "server/acl/users.h"
#include "server/cluster/peer.h"

namespace cellar::cluster {

ClusterClient::ClusterClient(Session& session)
    : is_on_cluster_port(session.transport().local_address.ends_with(fmt::format(":{}", session.config().peer_port))),
      forwards(std::make_shared<Forwards>(session)),
      session_(session) {}

ClusterClient::~ClusterClient() {
  forwards->abandon();
  stop_watching();
}

void ClusterClient::stop_watching() {
  if (watch) PeerLinks::give_back(std::exchange(watch, std::nullopt)->link, true);
}

std::string ClusterClient::encode_context(std::string_view slots) {
  const std::string database = std::to_string(session_.database_number);
  Reply request;
  write_request(std::array<std::string_view, 8>{"CPEER", "AS", Login::of(session_).name(), digest_,
                                                session_.reply.resp3() ? "3" : "2", database,
                                                session_.no_touch ? "1" : "0", slots},
                request);
  return std::string(request.bytes().view());
}

const std::string& ClusterClient::context() {
  Login& login = Login::of(session_);
  const uint64_t users = session_.service<Users>().version();
  const bool resp3 = session_.reply.resp3();
  if (const auto now = std::tie(users, login.name(), resp3, session_.database_number, session_.no_touch);
      now != context_of_) {
    context_of_ = now;
    digest_ = digest_of_rules(login.user());
    context_ = encode_context("-");
  }
  return context_;
}

std::string ClusterClient::context_for(const SlotSet& slots) {
  context();
  return encode_context(slots.text());
}

}  // namespace cellar::cluster

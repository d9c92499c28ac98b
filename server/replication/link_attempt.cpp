#include "server/replication/link_attempt.h"

#include "server/blocking/waiters.h"
#include "server/core/node.h"
#include "server/replication/stream.h"

namespace cellar {

size_t LinkAttempt::announced_port() const {
  if (config_->announced_port > 0) return config_->announced_port;
  return config_->tls_replication && config_->tls_port > 0 ? config_->tls_port : config_->port;
}

Position LinkAttempt::position() const {
  Context context(node().engine());
  context.hold(GlobalLock::kShared);
  return node().store().role().followed_position();
}

bool LinkAttempt::has_data() const {
  Context context(node().engine());
  context.hold(GlobalLock::kShared);
  return context.engine().has_data();
}

Result<Link::Answer> LinkAttempt::ask(Link::Request request) {
  constexpr uint64_t kBusyPauseMillis = 10;
  Result<Link::Answer> answer = link().call(request);
  while (answer.status().code() == "BUSY") {
    link().sleep(kBusyPauseMillis);
    answer = link().call(request);
  }
  if (answer) note_heard();
  return answer;
}

void LinkAttempt::set_state(LinkStatus::State state) const {
  report([&](LinkStatus& status) {
    status.state = state;
    status.snapshot_bytes = 0;
    if (state == LinkStatus::kUp) status.failure.clear();
  });
}

void LinkAttempt::note_heard() const {
  report([&](LinkStatus& status) { status.heard_at = node().time().elapsed(); });
}

Status LinkAttempt::check_may_discard(std::string_view reason) const {
  if (owner_.accepts_any_ || !has_data()) return {};
  return error("{}. REPLICAOF NO ONE keeps the data, and REPLICAOF {} {} replaces it with the primary's", reason,
               config_->primary.host, config_->primary.port);
}

Status LinkAttempt::replace_data(std::shared_ptr<Replacement> replacement) const {
  const auto is_wanted = [&now = owner_.generation_, then = generation_] { return now == then; };
  std::future<Status> replaced = node().store().role().replace(std::move(replacement), is_wanted);
  // Even if the link breaks, the load is worth finishing: the next link can resume from it.
  while (replaced.wait_for(std::chrono::milliseconds(replication::kHeartbeatMillis)) != std::future_status::ready) {
    if (is_stopping()) return Link::interrupted();
  }
  CELLAR_TRY(replaced.get());
  node().service<Waiters>().wake_all(node());
  return {};
}

void LinkAttempt::note_in_step() const {
  report([&](LinkStatus& /*status*/) { owner_.accepts_any_ = false; });
}

}  // namespace cellar

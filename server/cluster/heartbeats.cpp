#include "server/cluster/heartbeats.h"

#include "server/cluster/membership.h"
#include "server/cluster/peer_call.h"

namespace cellar::cluster {
namespace {

constexpr uint64_t kHeartbeatTickMillis = 50;

}  // namespace

struct Heartbeats::Member {
  Member(uv_loop_t* loop, OutboundClient::Options options) : client(loop, std::move(options)) {}

  OutboundClient client;
  bool is_awaited = false;
  bool is_refused = false;
  int64_t next_beat = 0;
};

Heartbeats::Heartbeats(Cluster& cluster) : cluster_(cluster) {
  CELLAR_ASSERT(uv_loop_init(&loop_) == 0);
  uv_timer_init(&loop_, &timer_);
  timer_.data = this;
  uv_timer_start(
      &timer_, [](uv_timer_t* timer) { static_cast<Heartbeats*>(timer->data)->tick(); }, 0, kHeartbeatTickMillis);
  thread_ = std::thread([this] { uv_run(&loop_, UV_RUN_DEFAULT); });
}

Heartbeats::~Heartbeats() {
  stopping_ = true;
  thread_.join();
  uv_loop_close(&loop_);
}

void Heartbeats::tick() {
  const std::optional<Round> round = stopping_ ? std::nullopt : cluster_.membership().next_beats();
  const Members wanted = round ? round->view->shard(round->shard)->members : Members();
  std::erase_if(members_, [&](const auto& entry) {
    return !wanted.contains(entry.first) || entry.second->client.has_failed() || entry.second->is_refused;
  });
  if (stopping_) uv_close(reinterpret_cast<uv_handle_t*>(&timer_), nullptr);
  if (!round) return;

  for (const NodeId& id : wanted) {
    if (id == cluster_.id() || !round->view->nodes.contains(id)) continue;
    std::unique_ptr<Member>& member = members_[id];
    if (!member) {
      OutboundClient::Options options = peer_options(*cluster_.node().config(), round->view->nodes.at(id));
      options.timeout_millis = ShardAgent::kLease / kMicrosPerMilli;
      member = std::make_unique<Member>(&loop_, std::move(options));
      member->client.call({"CPEER", "HELLO", std::to_string(kProtocolVersion), round->view->cluster.secret, id},
                          [&own = *member](const Result<OutboundClient::Answer>& answer) { own.is_refused = !answer; });
    }
    if (!member->is_awaited && cluster_.elapsed() >= member->next_beat) beat(*round, id, *member);
  }
}

// The answer is a digit for whether the member is intact, and one for whether it is fit to lead.
void Heartbeats::beat(const Round& round, const NodeId& id, Member& member) {
  const uint64_t epoch = round.view->shard(round.shard)->epoch;
  const int64_t sent_at = cluster_.elapsed();
  member.is_awaited = true;
  member.client.call({"CPEER", "BEAT", std::to_string(round.shard), std::to_string(epoch),
                      std::to_string(cluster_.node().store().log_end()),
                      std::to_string(round.view->revision_of(Change::key_of<ShardRecord>(round.shard)))},
                     [this, id, &member, epoch, sent_at](const Result<OutboundClient::Answer>& answer) {
                       member.is_awaited = false;
                       if (!answer || answer->text.size() < 2) return;
                       const std::string_view text = answer->text;
                       member.next_beat = sent_at + ShardAgent::kBeatEvery;
                       cluster_.membership().hear(id, epoch, sent_at, {text[0] == '1', text[1] == '1'});
                     });
}

}  // namespace cellar::cluster

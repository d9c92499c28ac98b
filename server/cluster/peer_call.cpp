#include "server/cluster/peer_call.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::cluster {
namespace {

constexpr int64_t kLongestHello = 2 * kMicrosPerSecond;
constexpr uint64_t kCallPollMillis = 100;
// A primary that has handed over still answers what it was asked, within this time.
constexpr int64_t kAnswerAfterReplaced = kMicrosPerSecond;

bool has_member_alive(const View& view, const ShardRecord& shard) {
  return std::any_of(shard.in_sync.begin(), shard.in_sync.end(),
                     [&](const NodeId& id) { return view.alive.contains(id); });
}

}  // namespace

OutboundClient::Options peer_options(const Config& config, const NodeRecord& node) {
  return Link::options_for(config, {node.host, node.cluster_port});
}

Status shard_is_down(const Cluster& cluster, const View& view, ShardId id, const Status& cause) {
  const ShardRecord* shard = view.shard(id);
  const Status etcd = cluster.metadata().copy().health;
  std::string why(cause.message());
  if (shard != nullptr && shard->slots.empty()) {
    why = "it has no slots, so either start its nodes, or remove it with cellar cluster forget";
  } else if (shard != nullptr && etcd && !has_member_alive(view, *shard)) {
    why = fmt::format(
        "no node that has all of its writes is running; start one, or see cellar cluster failover {} "
        "--accept-data-loss",
        id);
  } else if (shard != nullptr && !shard->claims.empty()) {
    why = "its running members may have lost writes, so it waits for all of its members in sync";
  }
  if (!etcd) why += fmt::format(". A failover needs etcd: {}", etcd.message());
  return {"CLUSTERDOWN", fmt::format("shard {} has no primary that can serve: {}", id, why)};
}

bool may_come_back(const Cluster& cluster, const View& view, ShardId id, int64_t failing_since) {
  // An election in etcd is over within this time.
  constexpr int64_t kWithoutEtcd = 3 * kMicrosPerSecond;
  const ShardRecord* shard = view.shard(id);
  const int64_t waited = cluster.elapsed() - failing_since;
  const Metadata::Copy copy = cluster.metadata().copy();
  if (!copy.health) return waited < kWithoutEtcd;
  const bool is_hopeless = shard != nullptr && copy.read_at > failing_since && copy.view.get() == &view &&
                           !has_member_alive(view, *shard) && waited > kMicrosPerSecond / 4;
  return !is_hopeless && waited < kLongestOutage;
}

std::string pack(const std::vector<std::string_view>& words) {
  Buffer packed;
  for (const std::string_view word : words) packed.put_string(word);
  return std::string(packed.view());
}

std::vector<std::string_view> unpack(std::string_view packed) {
  std::vector<std::string_view> words;
  for (ByteReader in(packed); !in.done();) words.push_back(in.string());
  return words;
}

Status PeerCall::connect() {
  const std::shared_ptr<const View> view = cluster_.metadata().copy().view;
  if (!view->nodes.contains(node_)) return error("the node has been forgotten");
  OutboundClient::Options options = peer_options(*cluster_.node().config(), view->nodes.at(node_));
  options.timeout_millis = UINT32_MAX;
  link_ = std::make_unique<Link>();
  link_->connect(std::move(options));
  link_->post({"CPEER", "HELLO", std::to_string(kProtocolVersion), view->cluster.secret, node_});
  const Status greeted = await(kLongestHello).status();
  return greeted ? Status() : error("{}: {}", printable(view->nodes.at(node_).address()), greeted.message());
}

Result<std::string> PeerCall::await(int64_t most_micros) {
  const int64_t started = cluster_.elapsed();
  for (int64_t wanted_at = started; !link_->await_answer(kCallPollMillis);) {
    const std::shared_ptr<const View> view = cluster_.metadata().copy().view;
    const ShardRecord* shard = view->shard(shard_);
    const int64_t now = cluster_.elapsed();
    if (view->alive.contains(node_) && shard != nullptr && shard->primary == node_) wanted_at = now;
    if (!stop_.stop_requested() && now - started < most_micros &&
        now - wanted_at < kLongestHello + kAnswerAfterReplaced)
      continue;
    link_.reset();
    return Status(kUncertain, stop_.stop_requested() ? "the request was called off" : "a node has stopped answering");
  }
  Result<Link::Answer> answer = link_->take_answer();
  if (answer) return std::string(answer->text);
  if (!link_->has_failed()) return answer.status();
  link_.reset();
  return Status(kUncertain, fmt::format("the link to a node broke: {}", answer.status().message()));
}

Result<std::string> PeerCall::call(Link::Request request) {
  if (!link_) {
    if (const Status connected = connect(); !connected) {
      link_.reset();
      return Status(kReroute, connected.message());
    }
  }
  link_->post(request);
  return await(kNever);
}

Result<std::string> call_shard(Cluster& cluster, const std::stop_token& stop, ShardId id, Link::Request request) {
  constexpr int64_t kRetryMillis = 20;
  for (std::optional<int64_t> failing_since;;) {
    const std::shared_ptr<const View> view = cluster.metadata().copy().view;
    if (view->shard(id) == nullptr) return error("shard {} has been forgotten", id);
    Result<std::string> answer = PeerCall(cluster, stop, view->shard(id)->primary, id).call(request);
    const std::string_view code = answer.status().code();
    if (code != kReroute && code != kUncertain && code != "BUSY") return answer;
    if (!failing_since) failing_since = cluster.elapsed();
    if (!may_come_back(cluster, *view, id, *failing_since) || !sleep_unless_stopped(stop, kRetryMillis)) {
      return shard_is_down(cluster, *view, id, answer.status());
    }
  }
}

}  // namespace cellar::cluster

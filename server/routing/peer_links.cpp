#include "server/routing/peer_links.h"

#include <algorithm>

#include "base/text.h"
#include "server/cluster/peer_call.h"
#include "server/dispatch/commit_progress.h"

namespace cellar::cluster {
namespace {

constexpr uint64_t kHelloMillis = 2000;
constexpr uint64_t kCheckLinksMillis = 100;
// A primary that has handed over answers what it was asked within this time. One that is silent has died or stopped.
constexpr int64_t kLongestSilence = kMicrosPerSecond / 2;
constexpr size_t kMostIdleLinks = 64;
constexpr std::string_view kRerouteLine = "-REROUTE ";
static_assert(kRerouteLine.substr(1, kReroute.size()) == kReroute);

template <typename Handle>
void close_and_free(Handle* handle) {
  uv_close(reinterpret_cast<uv_handle_t*>(handle),
           [](uv_handle_t* closed) { delete reinterpret_cast<Handle*>(closed); });
}

NodeRecord record_or_nowhere(const View& view, const NodeId& node) {
  return view.nodes.contains(node) ? view.nodes.at(node) : NodeRecord{.host = "0.0.0.0"};
}

}  // namespace

PeerLink::PeerLink(Cluster& cluster, uv_loop_t* loop, const View& view, NodeId node)
    : node_(std::move(node)),
      address_(printable(record_or_nowhere(view, node_).address())),
      quiet_since_(cluster.elapsed()),
      client_(loop, [&] {
        OutboundClient::Options options = peer_options(*cluster.node().config(), record_or_nowhere(view, node_));
        options.timeout_millis = kHelloMillis;
        options.on_news = [this] { take_input(); };
        return options;
      }()) {
  client_.call({"CPEER", "HELLO", std::to_string(kProtocolVersion), view.cluster.secret, node_},
               [this](const Result<OutboundClient::Answer>& answer) {
                 is_open_ = static_cast<bool>(answer);
                 if (!answer) close(answer.status().message());
               });
}

void PeerLink::send(std::string_view context, std::string_view requests, size_t count,
                    std::shared_ptr<Recipient> recipient, size_t tag) {
  if (is_closed_) return recipient ? recipient->receive(tag, {Delivery::kTurnedBack, "its link has closed"}) : void();
  if (!context.empty() && context != context_) {
    context_ = context;
    unsent_.append(context);
    ++count;
  }
  unsent_.append(requests);
  unanswered_bytes_ += requests.size();
  waiting_.push_back(
      {std::move(recipient), requests.size(), static_cast<uint32_t>(tag), static_cast<uint32_t>(count - 1)});
}

// While the peer is at work on one batch, the next one grows. Most of a hop's cost is for each batch.
void PeerLink::flush() {
  constexpr size_t kFullBatch = 64 * limits::kKiB;
  if (!is_open_ || is_closed_ || unsent_.empty() || (sent_ > 0 && unsent_.size() < kFullBatch)) return;
  sent_ = waiting_.size();
  const size_t size = unsent_.size();
  client_.send_encoded(std::move(unsent_));
  unsent_.reserve(std::min(2 * size, 64 * limits::kKiB));
}

void PeerLink::take_input() {
  client_.take_unclaimed(input_);
  std::string_view input = input_.view();
  while (!input.empty() && !is_closed_) {
    const Result<size_t> size = sent_ > 0 ? framer_.next(input) : error("it said more than it was asked");
    if (!size) return close(size.status().message());
    if (*size == 0) break;
    const std::string_view reply = input.substr(0, *size);
    input.remove_prefix(*size);
    Waiting& first = waiting_.front();
    // A peer that gives up on its replies sends one error in place of all, and closes the link.
    if (reply[0] == '-') {
      if (const Status failure = failure_of_reply(reply); failure.message().ends_with(kRepliesWithheld))
        return close(failure.message());
    }
    if (first.skipped > 0) {
      --first.skipped;
      continue;
    }
    Delivery delivery{Delivery::kAnswered, reply};
    if (reply.starts_with(kRerouteLine)) {
      delivery = {Delivery::kTurnedBack, reply.substr(kRerouteLine.size(), reply.size() - kRerouteLine.size() - 2)};
      context_.clear();  // the peer turns back that slot's requests until the next context
    }
    if (first.recipient) first.recipient->receive(first.tag, delivery);
    unanswered_bytes_ -= first.bytes;
    waiting_.pop_front();
    --sent_;
  }
  input.empty() ? input_.reset(limits::kMiB) : input_.replace(0, input_.size() - input.size(), {});
  quiet_since_ = kNever;
  if (client_.has_failed()) close(client_.failure().message());
}

void PeerLink::close(std::string_view reason) {
  if (std::exchange(is_closed_, true)) return;
  const std::string text = fmt::format("at {}, {}", address_, reason);
  for (size_t i = 0; i < waiting_.size(); ++i) {
    const Waiting& each = waiting_[i];
    if (each.recipient)
      each.recipient->receive(each.tag, {i < sent_ ? Delivery::kUnknown : Delivery::kTurnedBack, text});
  }
  waiting_.clear();
}

PeerLinks& PeerLinks::of(Worker& worker) {
  PeerLinks* links = worker.locals.find<PeerLinks>();
  return links != nullptr ? *links : worker.locals.emplace<PeerLinks>(worker);
}

PeerLinks::PeerLinks(Worker& worker) : cluster_(worker.node().service<Cluster>()), loop_(worker.loop) {
  uv_prepare_init(loop_, flusher_);
  uv_timer_init(loop_, timer_);
  flusher_->data = timer_->data = this;
  uv_prepare_start(flusher_, [](uv_prepare_t* handle) { static_cast<PeerLinks*>(handle->data)->before_sleeping(); });
  uv_timer_start(
      timer_, [](uv_timer_t* handle) { static_cast<PeerLinks*>(handle->data)->check_links(); }, kCheckLinksMillis,
      kCheckLinksMillis);
}

PeerLinks::~PeerLinks() {
  close_and_free(flusher_);
  close_and_free(timer_);
}

PeerLink& PeerLinks::shared(const View& view, const NodeId& node) {
  std::unique_ptr<PeerLink>& link = shared_[node];
  if (link && !link->is_closed()) return *link;
  if (link) failed_at_[node] = cluster_.elapsed();
  by_shard_.clear();
  link = std::make_unique<PeerLink>(cluster_, loop_, view, node);
  return *link;
}

PeerLink& PeerLinks::shared_to_primary(const Placement& placement, ShardId shard) {
  if (std::exchange(cached_serial_, placement.serial) != placement.serial) by_shard_.clear();
  if (const auto found = by_shard_.find(shard); found != by_shard_.end() && !found->second->is_closed())
    return *found->second;
  PeerLink& link = shared(*placement.view, placement.view->shards.at(shard).primary);
  return *(by_shard_[shard] = &link);
}

PeerLink* PeerLinks::shared_if_likely(const View& view, const NodeId& node) {
  const auto link = shared_.find(node);
  const bool has_failed = link != shared_.end() && link->second->is_closed() && !view.alive.contains(node);
  return has_failed && cluster_.elapsed() - failed_at_[node] < kMicrosPerSecond ? nullptr : &shared(view, node);
}

std::weak_ptr<PeerLink> PeerLinks::take(const View& view, const NodeId& node) {
  const auto is_free = [&](const auto& link) { return !link->is_taken_ && !link->is_closed() && link->node() == node; };
  auto found = std::find_if(private_.begin(), private_.end(), is_free);
  if (found == private_.end()) found = private_.insert(found, std::make_shared<PeerLink>(cluster_, loop_, view, node));
  (*found)->is_taken_ = true;
  return *found;
}

void PeerLinks::give_back(const std::weak_ptr<PeerLink>& taken, bool has_state) {
  const std::shared_ptr<PeerLink> link = taken.lock();
  if (!link) return;
  link->is_taken_ = false;
  if (has_state || link->is_busy()) link->close("its client has gone");
}

void PeerLinks::before_sleeping() {
  for (const auto& [node, link] : shared_) link->flush();
  for (const auto& link : private_) link->flush();
  // Closing the socket at once is what ends a blocked command whose client has gone.
  std::erase_if(private_, [](const auto& link) { return link->is_closed(); });
}

void PeerLinks::check_links() {
  const Metadata::Copy copy = cluster_.metadata().copy();
  const std::shared_ptr<const View>& view = copy.view;
  const int64_t now = cluster_.elapsed();
  const auto check = [&](PeerLink& link) {
    const ShardRecord* shard = link.is_busy() ? view->shard(view->shard_of(link.node())) : nullptr;
    const bool leads = shard != nullptr && shard->primary == link.node() && view->alive.contains(link.node());
    // Without etcd nobody would notice that it has stopped. A link that one client has taken may rightly wait for ever.
    const bool is_trusted = !link.is_busy() || (leads && (copy.health || link.is_taken_));
    link.quiet_since_ = is_trusted ? kNever : std::min(link.quiet_since_, now);
    if (now - (leads ? kLongestOutage : kLongestSilence) > link.quiet_since_)
      link.close("the node has stopped answering");
  };
  for (const auto& [node, link] : shared_) check(*link);
  size_t idle = 0;
  for (const auto& link : private_) {
    check(*link);
    if (!link->is_taken_ && ++idle > kMostIdleLinks) link->close("it is idle");
  }
  by_shard_.clear();
  std::erase_if(shared_,
                [&](const auto& entry) { return entry.second->is_closed() && view->alive.contains(entry.first); });
}

}  // namespace cellar::cluster

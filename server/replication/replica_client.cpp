#include "server/replication/replica_client.h"

#include "base/number.h"
#include "database/writer.h"
#include "engine/catalog/apply.h"
#include "engine/core/effect_decoder.h"
#include "engine/core/locate_ahead.h"
#include "server/blocking/waiters.h"
#include "server/core/node.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/link_attempt.h"
#include "server/replication/replication.h"
#include "server/replication/stream.h"

namespace cellar {
namespace {

constexpr int64_t kShortestPauseMillis = 10;
constexpr int64_t kLongestPauseMillis = 1000;
// A piece is all that the primary has, so one with this many entries shows that the replica is falling behind.
constexpr size_t kEntriesBehind = 1024;
constexpr size_t kEntriesInSlice = 512;
constexpr size_t kShortestParallelRun = 128;

// Tells a primary, whenever either has changed, how much of its log would survive a power cut here, for WAITAOF, and
// which keyspace events are needed here. A primary that does not know the request refuses it, which does no harm.
class StateReporter {
 public:
  explicit StateReporter(const Store& store) : store_(store) {}

  // Until then, the store's numbers may be those of other data.
  void start() { is_started_ = true; }
  // Link calls this under its own lock.
  void report(OutboundClient& client) {
    const std::pair state(is_started_ ? store_.synced() : 0, store_.engine().key_events().needed());
    if (std::exchange(reported_, state) == state) return;
    client.call({"CSYNC", "STATE", std::to_string(state.first), std::to_string(state.second)},
                [](const Result<Link::Answer>& /*unneeded*/) {});
  }

 private:
  const Store& store_;
  std::atomic<bool> is_started_ = false;
  std::pair<Sequence, KeyEvent::Classes> reported_;
};

// Follows a Cellar, over a link that has logged in.
class CellarFollower {
 public:
  explicit CellarFollower(LinkAttempt& attempt)
      : attempt_(attempt),
        node_(attempt.node()),
        store_(node_.store()),
        config_(attempt.config()),
        link_(attempt.link()),
        writer_(store_, Writer::kPrimary),
        context_(writer_.context()),
        applier_(node_.engine(), static_cast<unsigned>(config_.threads), ParallelApplier::kWhileLive) {}

  // Returns the failure that ends the link; or success, at once, if the primary does not know CSYNC.
  Status run() {
    const Result<bool> needs_full_sync = start();
    if (needs_full_sync.status().message().starts_with("unknown command")) return {};
    Status ended = follow(CELLAR_TRY(needs_full_sync));
    take_leave();
    return ended;
  }

 private:
  Status follow(bool needs_full_sync) {
    compare_clocks(attempt_.ask({"CSYNC", "ALIVE", std::to_string(config_.replica_priority)}));
    const auto state = std::make_shared<StateReporter>(store_);
    link_.start_heartbeats([&node = node_, state](OutboundClient& client) {
      client.call({"CSYNC", "ALIVE", std::to_string(node.config()->replica_priority)},
                  [](const Result<Link::Answer>& /*unneeded*/) {});
      state->report(client);
    });
    if (needs_full_sync) CELLAR_TRY(sync_fully());
    attempt_.note_in_step();
    // Asking for an entry confirms all before it, including any that an earlier attempt applied and could not log.
    CELLAR_TRY(writer_.wait_until_safe());
    CELLAR_TRY(store_.durability().can_admit());
    next_ = attempt_.position().next;
    state->start();
    link_.use([&](OutboundClient& client) { state->report(client); });
    attempt_.set_state(LinkStatus::kUp);
    log(LogLevel::kNotice, "following primary {} from entry {}", config_.primary.name(), next_);
    for (;;) {
      const Link::Answer piece = CELLAR_TRY(attempt_.ask({"CSYNC", "LOG", std::to_string(next_)}));
      attempt_.has_followed = true;
      if (piece.text.empty()) continue;
      const Status applied = apply(piece.text);
      node_.service<Waiters>().wake_all(node_);
      CELLAR_TRY(applied);
      CELLAR_TRY(writer_.wait_until_safe());
      link_.use([&](OutboundClient& client) { state->report(client); });
    }
  }

  // Tells the primary if this end is going on purpose, so that it neither waits for it nor thinks itself cut off.
  void take_leave() {
    if (node_.config()->primary != config_.primary) return link_.hang_up_with({"CSYNC", "LEAVE", "DETACH"});
    if (attempt_.is_stopping()) link_.hang_up_with({"CSYNC", "LEAVE", "STOP"});
  }

  // A replica that started while its system clock was ahead would hide live data, and remove it once promoted.
  void compare_clocks(const Result<Link::Answer>& primary_time) {
    const std::optional<Timestamp> time = primary_time ? parse_integer(primary_time->text) : std::nullopt;
    if (!time || *time < 0 || node_.engine().clock().now() - Clock::kTolerance <= *time) return;
    context_.hold(GlobalLock::kExclusive);
    if (attempt_.check_wanted()) node_.engine().correct_clock(context_, *time);
    context_.release();
  }

  // Returns whether a full sync follows.
  Result<bool> start() {
    const auto start_from = [&](const Position& from) {
      return attempt_.ask({"CSYNC", "START", std::to_string(replication::kStreamVersion),
                           node_.service<Replication>().name, config_.announced_host,
                           std::to_string(attempt_.announced_port()), cellar::bytes_of(from.history),
                           std::to_string(from.next)});
    };
    Result<Link::Answer> answer = start_from(attempt_.position());
    if (answer.status().code() == replication::kUnrelated) {
      CELLAR_TRY(attempt_.check_may_discard(
          "it has never held this replica's data, as when it has restarted without its files"));
      answer = start_from({});
    }
    if (!answer) return answer.status();
    if (answer->text != "FULL" && answer->text != "RESUME") return error("it is neither a Cellar nor a Redis");
    return answer->text == "FULL";
  }

  Status sync_fully() {
    attempt_.set_state(LinkStatus::kSyncing);
    const int64_t started = node_.time().elapsed();
    std::shared_ptr<TempSnapshotFile> snapshot = CELLAR_TRY(store_.role().create_temp_snapshot());
    uint64_t size = 0;
    for (Link::Answer piece = {};
         (piece = CELLAR_TRY(attempt_.ask({"CSYNC", "SNAPSHOT"}))).type == ScalarReply::kBulk;) {
      CELLAR_TRY(snapshot->write(size, piece.text));
      size += piece.text.size();
      attempt_.report([&](LinkStatus& status) { status.snapshot_bytes = size; });
    }
    CELLAR_TRY(attempt_.replace_data(store_.role().replacement_from(std::move(snapshot))));
    log(LogLevel::kNotice, "received and loaded a snapshot of {} bytes in {:.3f} s", size,
        static_cast<double>(node_.time().elapsed() - started) / kMicrosPerSecond);
    return {};
  }

  Status apply(std::string_view piece) {
    const bool is_framed =
        piece.size() >= Frame::kHeaderSize && Frame::body_size(piece.data(), 0) == piece.size() - Frame::kHeaderSize;
    const std::optional<Frame> frame = is_framed ? Frame::decode(piece, 0) : std::nullopt;
    if (!frame || frame->first > next_) return error("a piece of its log arrived damaged");
    kinds_.clear();
    entries_.clear();
    const auto gather = [&](Sequence number, EntryKind kind, std::string_view bytes) {
      if (number < next_) return Status();
      kinds_.push_back(kind);
      entries_.push_back(bytes);
      return Status();
    };
    if (!CELLAR_TRY(frame->for_each_entry(gather))) {
      return error("its log has an entry that this Cellar cannot read; upgrade replicas first");
    }
    for (size_t done = 0; done < entries_.size();) {
      context_.hold(GlobalLock::kShared);
      const Result<size_t> applied = apply_some(done);
      context_.release();
      if (!applied) return applied.status();
      done += *applied;
    }
    return {};
  }

  // Applies a batch of the piece's entries, from `first` on, and returns how many.
  Result<size_t> apply_some(size_t first) {
    const std::span<const std::string_view> rest = std::span(entries_).subspan(first);
    if (const size_t count = parallel_run(first); count >= kShortestParallelRun) {
      CELLAR_TRY(writer_.apply_replicated(rest.first(count), applier_, [&] { return attempt_.check_wanted(); }));
      next_ += count;
      return count;
    }
    // As with pipelined commands, a batch takes the global lock once and prefetches its rows together.
    const size_t count = std::min(rest.size(), kMostUpcoming);
    const RowsAhead rows = prefetch_records(context_.engine(), rest.first(count));
    for (size_t i = 0; i < count; ++i) {
      rows.prefetch_for(i);
      CELLAR_TRY(apply_entry(kinds_[first + i], rest[i]));
    }
    return count;
  }

  // How many entries from `first` on may be applied on several threads, about a slice's worth for each. Clients wait
  // meanwhile, so there are none unless the replica is well behind, nor if the order of keyspace events would show it.
  size_t parallel_run(size_t first) const {
    const size_t threads = applier_.threads();
    if (threads == 1 || entries_.size() < kEntriesBehind || node_.engine().key_events().needed() != 0) return 0;
    size_t end = first;
    for (size_t bytes = 0; end < entries_.size() && end - first < kEntriesInSlice * threads; ++end) {
      bytes += entries_[end].size();
      if (kinds_[end] != EntryKind::kRecord || bytes > Access::kSliceBytes * threads) break;
      const Result<bool> is_alone = must_apply_alone(node_.engine(), entries_[end]);
      if (!is_alone || *is_alone) break;
      // A few bytes of this kind may be milliseconds of work.
      if (const auto effect = first_effect(entries_[end]); effect && effect->kind == Effect::kDeriveString) break;
    }
    return end - first;
  }

  Status apply_entry(EntryKind kind, std::string_view bytes) {
    CELLAR_TRY(writer_.apply_replicated(kind, bytes, [&] { return attempt_.check_wanted(); }));
    ++next_;
    if (kind == EntryKind::kMessage || kind == EntryKind::kShardMessage) {
      ByteReader message(bytes);
      const std::string_view channel = message.string();
      node_.service<PubSub>().publish(channel, message.rest(),
                                      kind == EntryKind::kMessage ? Topic::kChannel : Topic::kShardChannel);
    }
    return {};
  }

  LinkAttempt& attempt_;
  Node& node_;
  Store& store_;
  const Config& config_;
  Link& link_;
  Writer writer_;
  Context& context_;
  ParallelApplier applier_;
  Sequence next_ = 0;
  std::vector<EntryKind> kinds_;  // these two are the piece
  std::vector<std::string_view> entries_;
};

}  // namespace

ReplicaClient::ReplicaClient(Node& node, FollowRedis follow_redis) : node_(node), follow_redis_(follow_redis) {
  status_.down_since = node_.time().elapsed();
  thread_ = std::thread([this] { run(); });
}

ReplicaClient::~ReplicaClient() { stop(); }

void ReplicaClient::restart() {
  const ScopedLock lock(mutex_);
  ++generation_;
  set_down(status_);
  status_.down_since = node_.time().elapsed();
  status_.failure.clear();
  status_.redis_id.clear();
  link_.interrupt();
}

void ReplicaClient::stop() {
  stopping_ = true;
  restart();
  if (thread_.joinable()) thread_.join();
}

LinkStatus ReplicaClient::status() const {
  const ScopedLock lock(mutex_);
  return status_;
}

void ReplicaClient::report(uint64_t generation, FunctionRef<void(LinkStatus&)> change) {
  const ScopedLock lock(mutex_);
  if (generation == generation_) change(status_);
}

void ReplicaClient::set_down(LinkStatus& status) const {
  if (std::exchange(status.state, LinkStatus::kDown) == LinkStatus::kUp) status.down_since = node_.time().elapsed();
}

Status ReplicaClient::follow(LinkAttempt& attempt) {
  attempt.set_state(LinkStatus::kConnecting);
  link_.connect(Link::options_for(attempt.config(), attempt.config().primary));
  CELLAR_TRY(node_.service<Replication>().log_in(link_, attempt.config()));
  CELLAR_TRY(CellarFollower(attempt).run());
  return follow_redis_(attempt);
}

void ReplicaClient::run() {
  for (int64_t pause = kShortestPauseMillis;;) {
    // In this order, a restart that the settings do not show yet leaves the link interrupted and the generation stale.
    link_.resume();
    const uint64_t generation = generation_;
    const std::shared_ptr<const Config> config = node_.config();
    if (stopping_) return;
    if (config->primary.is_set() && node_.store().has_loaded()) {
      LinkAttempt attempt(*this, generation, config);
      const Status ended = follow(attempt);
      link_.disconnect();
      pause = attempt.has_followed ? kShortestPauseMillis : std::min(2 * pause, kLongestPauseMillis);
      pause = std::max(pause, attempt.least_pause_millis);
      const std::string failure =
          ended.code() == "ERR" ? std::string(ended.message()) : fmt::format("{} {}", ended.code(), ended.message());
      report(generation, [&](LinkStatus& status) {
        set_down(status);
        if (std::exchange(status.failure, failure) == failure) return;
        log(LogLevel::kWarning, "no link to primary {}: {}", config->primary.name(), failure);
      });
    }
    link_.sleep(config->primary.is_set() ? pause : 0);
    if (generation != generation_) pause = kShortestPauseMillis;
  }
}

}  // namespace cellar

#include "server/replication/replica_client.h"

#include "base/number.h"
#include "database/writer.h"
#include "engine/core/locate_ahead.h"
#include "server/blocking/waiters.h"
#include "server/core/node.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/stream.h"

namespace cellar {
namespace {

constexpr int64_t kShortestPauseMillis = 10;
constexpr int64_t kLongestPauseMillis = 1000;

Status called_off() { return error("the link was closed from this end"); }
Status not_cellar() { return error("it is not a Cellar server; to copy from Redis, see cellar migrate"); }

}  // namespace

// One connection to the primary, from its start to the failure that ends it.
class ReplicaClient::Attempt {
 public:
  Attempt(ReplicaClient& replica_client, uint64_t generation, std::shared_ptr<const Config> config)
      : replica_client_(replica_client),
        node_(replica_client.node_),
        store_(node_.store()),
        generation_(generation),
        config_(std::move(config)),
        link_(replica_client.link_),
        writer_(store_, Writer::kPrimary),
        context_(writer_.context()) {}

  Status run() {
    set_state(LinkStatus::kConnecting);
    link_.connect(*config_);
    CELLAR_TRY(log_in());
    const bool needs_full_sync = CELLAR_TRY(start());
    is_accepted_ = true;
    compare_clocks(ask({"CSYNC", "ALIVE", std::to_string(config_->replica_priority)}));
    link_.start_heartbeats([&node = node_] { return node.config()->replica_priority; });
    if (needs_full_sync) CELLAR_TRY(sync_fully());
    replica_client_.report(generation_, [&](LinkStatus&) { replica_client_.accepts_any_ = false; });
    // Asking for an entry confirms all before it, including any that an earlier attempt applied and could not log.
    CELLAR_TRY(writer_.wait_until_safe());
    CELLAR_TRY(store_.durability().can_admit());
    next_ = position().next;
    set_state(LinkStatus::kUp);
    log(LogLevel::kNotice, "following primary {} from entry {}", config_->primary.name(), next_);
    for (;;) {
      const Link::Answer piece = CELLAR_TRY(ask({"CSYNC", "LOG", std::to_string(next_)}));
      has_followed = true;
      if (piece.text.empty()) continue;
      const Status applied = apply(piece.text);
      node_.service<Waiters>().wake_all(node_);
      CELLAR_TRY(applied);
      CELLAR_TRY(writer_.wait_until_safe());
    }
  }

  // Tells the primary if this end is going on purpose, so that it neither waits for it nor thinks itself cut off.
  void take_leave() {
    if (!is_accepted_) return;
    if (node_.config()->primary != config_->primary) return link_.hang_up_with({"CSYNC", "LEAVE", "DETACH"});
    if (replica_client_.stopping_) link_.hang_up_with({"CSYNC", "LEAVE", "STOP"});
  }

  bool has_followed = false;

 private:
  void set_state(LinkStatus::State state) {
    replica_client_.report(generation_, [&](LinkStatus& status) {
      status.state = state;
      status.snapshot_bytes = 0;
      if (state == LinkStatus::kUp) status.failure.clear();
    });
  }

  // A replica that started while its system clock was ahead would hide live data, and remove it once promoted.
  void compare_clocks(const Result<Link::Answer>& primary_time) {
    const std::optional<Timestamp> time = primary_time ? parse_integer(primary_time->text) : std::nullopt;
    if (!time || *time < 0 || node_.engine().clock().now() - Clock::kTolerance <= *time) return;
    context_.hold(GlobalLock::kExclusive);
    if (replica_client_.generation_ == generation_) node_.engine().correct_clock(context_, *time);
    context_.release();
  }

  bool has_data() {
    context_.hold(GlobalLock::kShared);
    const auto& all = context_.engine().everything();
    const bool found = std::any_of(all.begin(), all.end(), [](const auto& entry) {
      return !entry.second->is_database() || BucketStats::of(*entry.second).rows > 0;
    });
    context_.release();
    return found;
  }

  Position position() {
    context_.hold(GlobalLock::kShared);
    const Position at = store_.role().position();
    context_.release();
    return at;
  }

  Result<Link::Answer> ask(std::initializer_list<std::string_view> request) {
    Result<Link::Answer> answer = link_.call(request);
    // A long script on the primary is no reason to start again.
    while (answer.status().code() == "BUSY") {
      link_.sleep(kShortestPauseMillis);
      answer = link_.call(request);
    }
    if (answer)
      replica_client_.report(generation_, [&](LinkStatus& status) { status.heard_at = node_.time().elapsed(); });
    return answer;
  }

  Status log_in() {
    const std::string& password = config_->primary_password;
    if (password.empty()) return {};
    const std::string& user = config_->primary_user;
    Status outcome = (user.empty() ? ask({"AUTH", password}) : ask({"AUTH", user, password})).status();
    if (outcome || link_.has_failed()) return outcome;
    // That reply would quote the password.
    if (outcome.message().starts_with("unknown command")) return not_cellar();
    return {outcome.code(), fmt::format("{} (in reply to masteruser and masterauth)", outcome.message())};
  }

  // Returns whether a full sync follows.
  Result<bool> start() {
    const size_t own_port = config_->tls_replication && config_->tls_port > 0 ? config_->tls_port : config_->port;
    const size_t port = config_->announced_port > 0 ? config_->announced_port : own_port;
    const auto start_from = [&](const Position& from) {
      return ask({"CSYNC", "START", std::to_string(replication::kStreamVersion), node_.run_id(),
                  config_->announced_host, std::to_string(port), bytes_of(from.history), std::to_string(from.next)});
    };
    Result<Link::Answer> answer = start_from(position());
    if (answer.status().code() == replication::kUnrelated) {
      if (!replica_client_.accepts_any_ && has_data()) {
        return error(
            "it has never held this replica's data, as when it has restarted without its files. REPLICAOF NO ONE keeps "
            "the data, and REPLICAOF {} {} replaces it with the primary's",
            config_->primary.host, config_->primary.port);
      }
      answer = start_from({});
    }
    if (answer.status().message().starts_with("unknown command")) return not_cellar();
    if (!answer) return answer.status();
    if (answer->text != "FULL" && answer->text != "RESUME") return not_cellar();
    return answer->text == "FULL";
  }

  Status sync_fully() {
    set_state(LinkStatus::kSyncing);
    const int64_t started = node_.time().elapsed();
    std::shared_ptr<TempSnapshotFile> snapshot = CELLAR_TRY(store_.role().create_temp_snapshot());
    uint64_t size = 0;
    for (Link::Answer piece = {}; (piece = CELLAR_TRY(ask({"CSYNC", "SNAPSHOT"}))).type == ScalarReply::kBulk;) {
      CELLAR_TRY(snapshot->write(size, piece.text));
      size += piece.text.size();
      replica_client_.report(generation_, [&](LinkStatus& status) { status.snapshot_bytes = size; });
    }

    const auto is_wanted = [&now = replica_client_.generation_, then = generation_] { return now == then; };
    std::future<Status> replaced = store_.role().replace(std::move(snapshot), is_wanted);
    // Even if the link breaks, the load is worth finishing: the next link can resume from it.
    while (replaced.wait_for(std::chrono::milliseconds(replication::kHeartbeatMillis)) != std::future_status::ready) {
      if (replica_client_.stopping_) return called_off();
    }
    CELLAR_TRY(replaced.get());
    node_.service<Waiters>().wake_all(node_);
    log(LogLevel::kNotice, "received and loaded a snapshot of {} bytes in {:.3f} s", size,
        static_cast<double>(node_.time().elapsed() - started) / kMicrosPerSecond);
    return {};
  }

  Status apply(std::string_view piece) {
    const bool is_framed =
        piece.size() >= Frame::kHeaderSize && Frame::body_size(piece.data(), 0) == piece.size() - Frame::kHeaderSize;
    const std::optional<Frame> frame = is_framed ? Frame::decode(piece, 0) : std::nullopt;
    if (!frame || frame->first > next_) return error("a piece of its log arrived damaged");
    const auto gather = [&](Sequence number, EntryKind kind, std::string_view bytes) {
      if (number < next_) return Status();
      kinds_.push_back(kind);
      entries_.push_back(bytes);
      return entries_.size() < kMostUpcoming ? Status() : apply_batch();
    };
    if (CELLAR_TRY(frame->for_each_entry(gather))) return apply_batch();
    return error("its log has an entry that this Cellar cannot read; upgrade replicas first");
  }

  // As with pipelined commands, a batch takes the global lock once and prefetches its rows together.
  Status apply_batch() {
    context_.hold(GlobalLock::kShared);
    prefetch_records(context_.engine(), entries_);
    Status applied;
    for (size_t i = 0; applied && i < entries_.size(); ++i) applied = apply_entry(kinds_[i], entries_[i]);
    context_.release();
    kinds_.clear();
    entries_.clear();
    return applied;
  }

  Status apply_entry(EntryKind kind, std::string_view bytes) {
    const auto is_wanted = [&] { return replica_client_.generation_ == generation_ ? Status() : called_off(); };
    CELLAR_TRY(writer_.apply_replicated(kind, bytes, is_wanted));
    ++next_;
    if (kind == EntryKind::kMessage) {
      ByteReader message(bytes);
      const std::string_view channel = message.string();
      node_.service<PubSub>().publish(channel, message.rest());
    }
    return {};
  }

  ReplicaClient& replica_client_;
  Node& node_;
  Store& store_;
  const uint64_t generation_;
  const std::shared_ptr<const Config> config_;
  Link& link_;
  Writer writer_;
  Context& context_;
  Sequence next_ = 0;
  std::vector<EntryKind> kinds_;  // these two are the batch
  std::vector<std::string_view> entries_;
  bool is_accepted_ = false;  // the primary knows of this replica
};

ReplicaClient::ReplicaClient(Node& node) : node_(node) {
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

void ReplicaClient::run() {
  for (int64_t pause = kShortestPauseMillis;;) {
    // In this order, a restart that the settings do not show yet leaves the link interrupted and the generation stale.
    link_.resume();
    const uint64_t generation = generation_;
    const std::shared_ptr<const Config> config = node_.config();
    if (stopping_) return;
    if (config->primary.is_set() && node_.store().has_loaded()) {
      Attempt attempt(*this, generation, config);
      const Status ended = attempt.run();
      attempt.take_leave();
      link_.disconnect();
      pause = attempt.has_followed ? kShortestPauseMillis : std::min(2 * pause, kLongestPauseMillis);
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

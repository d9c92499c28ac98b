#include "server/interop/redis_follower.h"

#include "base/number.h"
#include "persistence/rdb/file_reader.h"
#include "server/interop/command_replayer.h"
#include "server/interop/redis_position.h"

namespace cellar {
namespace {

// Each full sync makes Redis fork, so one that is likely to fail again is not hurried.
constexpr int64_t kResyncPauseMillis = 10'000;
constexpr size_t kLongestSyncLine = 1024;
constexpr size_t kEndMarkSize = 40;

Status not_redis() { return error("it answers PSYNC as neither Redis nor Valkey does"); }

// Empty if INFO has no such field.
std::string_view info_value(std::string_view info, std::string_view name) {
  const size_t line = info.find(fmt::format("\n{}:", name));
  if (line == std::string_view::npos) return {};
  info.remove_prefix(line + name.size() + 2);
  return info.substr(0, info.find('\r'));
}

// Tells Redis how much of its stream is applied and logged, for WAIT, and how much is on the disk, for WAITAOF.
// Thread-safe, since heartbeats may come from another thread.
class RedisAcknowledger {
 public:
  explicit RedisAcknowledger(const Store& store) : store_(store) {}

  void note_safe(uint64_t offset) {
    const ScopedLock lock(mutex_);
    latest_ = {offset, store_.log_end()};
  }

  void send(OutboundClient& client) {
    const ScopedLock lock(mutex_);
    const Sequence synced = store_.synced();
    // Under load the latest is never synced yet, so an earlier one is waited for.
    for (const Point& point : {awaited_, latest_}) {
      if (point.log_end > synced) break;
      on_disk_ = point.offset;
      awaited_ = latest_;
    }
    client.send({"REPLCONF", "ACK", std::to_string(latest_.offset), "FACK", std::to_string(on_disk_)});
  }

 private:
  struct Point {
    uint64_t offset = 0;
    Sequence log_end = 0;
  };

  const Store& store_;
  Mutex mutex_;
  Point latest_ GUARDED_BY(mutex_);
  Point awaited_ GUARDED_BY(mutex_);
  uint64_t on_disk_ GUARDED_BY(mutex_) = 0;
};

// An RDB that takes the place of all the data. It runs on the store's thread, and may outlast the link.
class RdbReplacement final : public Replacement {
 public:
  RdbReplacement(Node& node, std::shared_ptr<TempSnapshotFile> file, uint64_t size, RedisPosition position,
                 bool has_data)
      : node_(node), file_(std::move(file)), size_(size), position_(std::move(position)), has_data_(has_data) {}

  // This costs nearly as much as loading, and is spared when there is nothing to lose.
  Status check(FunctionRef<Status()> go_on) override {
    rdb::Input in(*file_, size_);
    return has_data_ ? explained(rdb::read_file(in, nullptr, options(), go_on).status()) : Status();
  }

  // A faulty file leaves the store empty, and serving.
  Result<Position> load(Progress progress) override {
    fault = explained(fill(progress));
    if (fault.code() == LoadProgress::kCancelled) return fault;
    if (!fault) {
      position_.id.clear();
      discard_data();
    }
    Context context(node_.engine());
    context.hold(GlobalLock::kExclusive);
    node_.engine().set_redis_position(context, position_.encode());
    return Position{position_.history};
  }

  Status fault;

 private:
  rdb::FileOptions options() const {
    return {node_.config()->rdb_checksum, true, node_.store().load_threads(), node_.config()->databases};
  }
  static Status explained(const Status& outcome) {
    return outcome || outcome.code() == LoadProgress::kCancelled ? outcome : error("its RDB {}", outcome.message());
  }

  void discard_data() const {
    Context context(node_.engine());
    context.hold(GlobalLock::kExclusive);
    node_.engine().clear(context);
    node_.engine().drop_libraries(context);
  }

  Status fill(Progress progress) {
    discard_data();
    CommandReplayer replayer(node_, "primary:0");
    rdb::FileOptions loading = options();
    loading.on_library = [&](std::string_view source) { return replayer.load_library(source); };
    rdb::Input in(*file_, size_);
    const rdb::FileContents contents =
        CELLAR_TRY(rdb::read_file(in, &node_.engine(), loading, [&] { return progress(in.offset(), size_); }));
    position_.database = contents.stream_database;
    return {};
  }

  Node& node_;
  const std::shared_ptr<TempSnapshotFile> file_;
  const uint64_t size_;
  RedisPosition position_;
  const bool has_data_;
};

class RedisFollower {
 public:
  explicit RedisFollower(LinkAttempt& attempt)
      : attempt_(attempt),
        node_(attempt.node()),
        store_(node_.store()),
        config_(attempt.config()),
        link_(attempt.link()),
        replayer_(node_, config_.primary.name()),
        acknowledger_(std::make_shared<RedisAcknowledger>(store_)) {}

  Status run() {
    CELLAR_TRY(introduce());
    const std::optional<RedisPosition> stored = stored_position();
    std::string run_id = CELLAR_TRY(check_primary(stored));
    const bool may_resume = stored && !stored->id.empty();
    link_.use([&](OutboundClient& client) {
      client.send({"PSYNC", may_resume ? stored->id : "?", may_resume ? std::to_string(stored->offset + 1) : "-1"});
    });
    const std::string answer = CELLAR_TRY(take_line());
    const std::vector<std::string_view> words = split(answer, " ");
    if (may_resume && words[0] == "+CONTINUE") {
      position_ = *stored;
      position_.run_id = std::move(run_id);
      if (words.size() > 1) position_.id = words[1];  // it has been promoted, or has restarted
      CELLAR_TRY(resume());
    } else {
      const int64_t offset = words.size() == 3 && words[0] == "+FULLRESYNC" ? parse_integer(words[2]).value_or(-1) : -1;
      if (offset < 0) return not_redis();
      CELLAR_TRY(sync_fully({history_after(attempt_.position().history), std::move(run_id), std::string(words[1]),
                             static_cast<uint64_t>(offset)}));
    }
    return follow();
  }

 private:
  Status introduce() {
    CELLAR_TRY(attempt_.ask({"REPLCONF", "listening-port", std::to_string(attempt_.announced_port())}));
    if (!config_.announced_host.empty()) CELLAR_TRY(attempt_.ask({"REPLCONF", "ip-address", config_.announced_host}));
    CELLAR_TRY(attempt_.ask({"REPLCONF", "capa", "eof", "capa", "psync2"}));
    // Valkey sends fields' deadlines only to a replica that can read its RDB. Redis refuses the option.
    const Status told = attempt_.ask({"REPLCONF", "version", "9.0.0"}).status();
    return link_.has_failed() ? told : Status();
  }

  std::optional<RedisPosition> stored_position() const {
    Context context(node_.engine());
    context.hold(GlobalLock::kShared);
    std::optional<RedisPosition> stored = RedisPosition::decode(node_.engine().redis_position());
    if (stored &&
        (stored->history != store_.role().followed_position().history || stored->database >= config_.databases)) {
      stored.reset();
    }
    return stored;
  }

  // Returns the primary's run id, unless following it would discard data by mistake.
  Result<std::string> check_primary(const std::optional<RedisPosition>& stored) {
    // A user that was made for Redis's replicas may not run INFO.
    const Result<Link::Answer> answer = attempt_.ask({"INFO"});
    const std::string_view info = answer ? answer->text : "";
    std::string run_id(info_value(info, "run_id"));
    if (!stored) {
      if (attempt_.position().history == kNoHistory) return run_id;
      CELLAR_TRY(attempt_.check_may_discard("it is a Redis, and this server's data has not come from it alone"));
      return run_id;
    }
    const bool is_known = run_id == stored->run_id || info_value(info, "master_replid") == stored->id ||
                          info_value(info, "master_replid2") == stored->id;
    if (!is_known && info_value(info, "rdb_last_load_keys_loaded") == "0" && info_value(info, "aof_enabled") == "0") {
      CELLAR_TRY(attempt_.check_may_discard("it has restarted without its files"));
    }
    return run_id;
  }

  Status receive() {
    CELLAR_TRY(link_.receive(batcher_.input(), config_.replication_timeout * 1000));
    attempt_.note_heard();
    return {};
  }

  // Redis sends bare line feeds while it prepares an answer. An error is returned as a failure.
  Result<std::string> take_line() {
    for (Buffer& input = batcher_.input();; CELLAR_TRY(receive())) {
      input.replace(0, std::min(input.view().find_first_not_of('\n'), input.size()), {});
      const size_t size = input.view().find("\r\n");
      if (std::min(size, input.size()) > kLongestSyncLine) return not_redis();
      if (size == std::string_view::npos) continue;
      std::string line(input.view().substr(0, size));
      input.replace(0, size + 2, {});
      if (line.starts_with('-')) return error("{}", printable(line.substr(1), 256));
      return line;
    }
  }

  // An RDB comes after its size; or, if Redis sends it as it makes it, between two copies of a random mark. Redis then
  // sends no more until it is acknowledged. Returns the size.
  Result<uint64_t> receive_rdb(File& file) {
    const std::string header = CELLAR_TRY(take_line());
    const std::string mark = header.starts_with("$EOF:") ? header.substr(5) : "";
    const int64_t declared = header.starts_with('$') ? parse_integer(header.substr(1)).value_or(-1) : -1;
    if (mark.size() != kEndMarkSize && declared < 0) return not_redis();
    Buffer& input = batcher_.input();
    for (uint64_t size = 0;; CELLAR_TRY(receive())) {
      const size_t ready = mark.empty() ? std::min<uint64_t>(input.size(), static_cast<uint64_t>(declared) - size)
                                        : input.size() - std::min(input.size(), mark.size());
      CELLAR_TRY(file.write(size, input.view().substr(0, ready)));
      input.replace(0, ready, {});
      size += ready;
      attempt_.report([&](LinkStatus& status) { status.snapshot_bytes = size; });
      if (mark.empty() ? size != static_cast<uint64_t>(declared) : input.view() != mark) continue;
      input.replace(0, mark.size(), {});
      return size;
    }
  }

  void start_heartbeats() {
    link_.start_heartbeats([acknowledger = acknowledger_](OutboundClient& client) { acknowledger->send(client); });
  }

  Status sync_fully(RedisPosition position) {
    attempt_.set_state(LinkStatus::kSyncing);
    const int64_t started = node_.time().elapsed();
    std::shared_ptr<TempSnapshotFile> file = CELLAR_TRY(store_.role().create_temp_snapshot());
    const uint64_t size = CELLAR_TRY(receive_rdb(*file));
    // From here on the link gathers Redis's commands while the RDB loads, so that Redis need not hold them.
    start_heartbeats();
    const auto rdb =
        std::make_shared<RdbReplacement>(node_, std::move(file), size, std::move(position), attempt_.has_data());
    Status loaded = attempt_.replace_data(rdb);
    if (loaded) loaded = rdb->fault;
    if (!loaded) attempt_.least_pause_millis = kResyncPauseMillis;
    CELLAR_TRY(loaded);
    log(LogLevel::kNotice, "received and loaded an RDB of {} bytes in {:.3f} s", size,
        static_cast<double>(node_.time().elapsed() - started) / kMicrosPerSecond);
    // The role may have changed since, and the history with it.
    const std::optional<RedisPosition> stored = stored_position();
    if (!stored) return Link::interrupted();
    position_ = *stored;
    return {};
  }

  // This store's replicas may have seen entries that a crash has lost, or it may have had the position as another's
  // replica. So the entries to come get a new history.
  Status resume() {
    start_heartbeats();
    return replayer_.as_one_step(0, [&]() -> Status {
      CELLAR_TRY(attempt_.check_wanted());
      store_.role().start_own_history();
      position_.history = store_.role().position().history;
      store_position();
      return {};
    });
  }

  void store_position() { node_.engine().set_redis_position(replayer_.writer().context(), position_.encode()); }

  Status follow() {
    attempt_.note_in_step();
    replayer_.select(position_.database);
    CELLAR_TRY(acknowledge(true));
    attempt_.set_state(LinkStatus::kUp);
    log(LogLevel::kNotice, "following Redis {} from offset {}", config_.primary.name(), position_.offset);
    for (;; CELLAR_TRY(receive())) {
      for (std::string_view batch; !(batch = CELLAR_TRY(batcher_.take())).empty();) {
        CELLAR_TRY(replayer_.as_one_step(batch.size(), [&] { return apply(batch); }));
        attempt_.has_followed = true;
      }
      CELLAR_TRY(acknowledge(replayer_.take_acknowledgement_request()));
    }
  }

  Status apply(std::string_view batch) {
    CELLAR_TRY(attempt_.check_wanted());
    const Status ran = replayer_.run(batch);
    position_.offset += batch.size();
    position_.database = replayer_.database();
    if (!ran) position_.id.clear();
    store_position();
    if (ran) return {};
    attempt_.least_pause_millis = kResyncPauseMillis;
    attempt_.report([](LinkStatus& status) { status.redis_offset = 0; });
    return error("its {}. A full sync follows in {} s", ran.message(), kResyncPauseMillis / 1000);
  }

  Status acknowledge(bool at_once) {
    CELLAR_TRY(replayer_.writer().wait_until_safe());
    CELLAR_TRY(store_.durability().can_acknowledge());
    acknowledger_->note_safe(position_.offset);
    attempt_.report([&](LinkStatus& status) {
      status.redis_id = position_.id;
      status.redis_offset = position_.offset;
    });
    if (at_once) link_.use([&](OutboundClient& client) { acknowledger_->send(client); });
    return {};
  }

  LinkAttempt& attempt_;
  Node& node_;
  Store& store_;
  const Config& config_;
  Link& link_;
  CommandReplayer replayer_;
  CommandBatcher batcher_;  // its input holds the handshake's lines and the RDB first
  const std::shared_ptr<RedisAcknowledger> acknowledger_;
  RedisPosition position_;
};

}  // namespace

Status follow_redis(LinkAttempt& attempt) { return RedisFollower(attempt).run(); }

}  // namespace cellar

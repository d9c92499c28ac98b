#include "database/store.h"
#include "persistence/rdb/file_writer.h"
#include "server/commands/groups.h"

// As much of Redis's replication protocol as redis-cli --rdb speaks.
namespace cellar {
namespace {

// What a client has said with REPLCONF.
struct SyncOptions {
  static constexpr auto kSlot = SessionSlot::kSyncOptions;
  static SyncOptions& of(Session& session) {
    SyncOptions* found = session.state.find<SyncOptions>();
    return found != nullptr ? *found : session.state.emplace<SyncOptions>();
  }

  bool is_replica = false;
  bool wants_keys = true;
};

Status replconf(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() % 2 != 0) return syntax_error();
  while (!args.done()) {
    if (args.take("listening-port")) {
      CELLAR_TRY(args.integer());
      SyncOptions::of(session).is_replica = true;
    } else if (args.take("rdb-only")) {
      const int64_t value = CELLAR_TRY(args.integer());
      if (value != 0 && value != 1) return error("value is out of range, value must between 0 and 1");
    } else if (args.take("rdb-filter-only")) {
      if (!args.take("functions")) return error("Unsupported rdb-filter-only option: {}", printable(args.peek()));
      SyncOptions::of(session).wants_keys = false;
    } else if (args.take("capa") || args.take("ip-address")) {
      args.next();
    } else if (args.take("ack") || args.take("getack")) {
      if (!session.atomic) return {};  // Redis does not answer these
      args.next();
    } else {
      return error("Unrecognized REPLCONF option: {}", printable(args.peek()));
    }
  }
  reply.ok();
  return {};
}

// Sends an RDB once it has been written, as a length and bytes with no line break after them, and ends the session.
class SendRdb final : public Suspension {
 public:
  SendRdb(Role& role, std::shared_ptr<TempSnapshotFile> file, int64_t now)
      : role_(role), file_(std::move(file)), spoke_at_(now) {}
  ~SendRdb() override { role_.discard(std::move(file_)); }

  Result<Progress> resume(Session& session, Reply& reply) override {
    constexpr int64_t kPollMillis = 1;
    session.transport().wake_after(kPollMillis);
    const std::optional<Status> written = file_->outcome();
    if (!written) return keep_alive(session, reply);
    if (!*written) return error("the RDB could not be written: {}", written->message());
    if (!reply.bytes().empty() || session.transport().output_size.get() > 0) return kWaiting;

    const uint64_t size = CELLAR_TRY(file_->size());
    if (sent_ == 0) reply.bytes().append(fmt::format("${}\r\n", size));
    const size_t limit = session.config().output_limits[session.output_class].hard;
    const size_t piece = std::min<uint64_t>({size - sent_, limits::kMiB, limit == 0 ? SIZE_MAX : limit / 2 + 1});
    char* room = reply.bytes().reserve(piece);
    // The read may have to wait for the disk, and the global lock must not.
    session.context().release();
    const Status read = file_->read(sent_, room, piece);
    session.context().hold(GlobalLock::kShared, true);
    // An error in the middle of the file would be taken for part of it.
    if (!read && sent_ > 0) session.ending = Session::kAtOnce;
    CELLAR_TRY(read);
    reply.bytes().commit(room + piece);
    session.output_contents.shows_data = true;
    sent_ += piece;
    if (sent_ < size) return kWaiting;
    session.ending = Session::kAfterReplies;
    return kDone;
  }

 private:
  Progress keep_alive(const Session& session, Reply& reply) {
    if (const int64_t now = session.node().time().elapsed(); now - spoke_at_ >= kMicrosPerSecond) {
      spoke_at_ = now;
      reply.bytes().append("\n");
    }
    return kWaiting;
  }

  Role& role_;
  std::shared_ptr<TempSnapshotFile> file_;
  int64_t spoke_at_;
  uint64_t sent_ = 0;
};

Status refuse_redis_replica() {
  return error("a Redis cannot be Cellar's replica; redis-cli --rdb fetches a file that it can load");
}

Status send_rdb(Session& session, Arguments& /*args*/, Reply& /*reply*/) {
  // A replica falls back on SYNC, and would then wait for ever for changes.
  const SyncOptions& options = SyncOptions::of(session);
  if (options.is_replica) return refuse_redis_replica();
  Store& store = session.node().store();
  if (!store.has_loaded()) return error("this server has no data folder");
  if (const size_t tables = session.engine().tables().size(); tables > 0 && options.wants_keys) {
    log(LogLevel::kWarning, "an RDB has no place for tables, so the one that {} fetches lacks {}; see cellar export",
        printable(session.transport().peer_address), tables);
  }
  const auto is_wanted = [wants_keys = options.wants_keys](const Table& table) {
    return wants_keys && table.is_database();
  };
  const auto write = [settings = rdb::Settings(session.config())](SnapshotIterator& snapshot, const FileHeader& /*own*/,
                                                                  File& file, FunctionRef<Status()> go_on) {
    return rdb::write_file(snapshot, file, settings, go_on);
  };
  session.suspension = std::make_unique<SendRdb>(store.role(), store.role().export_snapshot({is_wanted}, write),
                                                 session.node().time().elapsed());
  return {};
}

Status psync(Session& /*session*/, Arguments& /*args*/, Reply& /*reply*/) { return refuse_redis_replica(); }

constexpr CommandSpec kRdbCommands[] = {
    {"sync", 1, kAdmin | kNoScript | kNoMulti, 0, kNoKeys, send_rdb, "",
     "For redis-cli --rdb: sends the keys and functions as an RDB file, and closes the connection."},
    {"psync", -3, kAdmin | kNoScript | kNoMulti, 0, kNoKeys, psync, "replicationid offset",
     "Tells a Redis that it cannot be this server's replica."},
    {"replconf", -1, kAdmin | kNoScript | kLoading | kStale | kAllowBusy, 0, kNoKeys, replconf, "[option value]...",
     "For redis-cli --rdb: says what SYNC should send."},
};

}  // namespace

CommandSpecs rdb_commands() { return kRdbCommands; }

}  // namespace cellar

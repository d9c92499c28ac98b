#include "engine/catalog/definitions.h"
#include "engine/tables/column_name.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/commands/tables/feed_options.h"
#include "server/commands/tables/table_request.h"
#include "server/dispatch/commit_progress.h"
#include "server/dispatch/slices.h"

// The commands that stream a table: its changes, and all of it at one instant.
namespace cellar {
namespace {

void write_changes(std::string_view table, const ChangePage& page, Reply& reply) {
  reply.array(2);
  reply.bulk(page.after.text(table));
  reply.array(page.size());
  std::string column;
  page.for_each([&](const Change& change) {
    reply.array(3);
    reply.bulk(Change::kKindNames[change.kind]);
    reply.bulk(change.row);
    reply.array(change.cells.size());
    for (const auto& [name, value] : change.cells) {
      reply.array(3);
      column = name;
      column[family_of(name).size()] = ':';
      reply.bulk(column);
      reply.integer(change.timestamp);
      reply.bulk(value);
    }
  });
}

class ChangesWait final : public Suspension {
 public:
  ChangesWait(Arguments::List command, std::shared_ptr<FeedRequest> request, bool blocks)
      : command_(command.begin(), command.begin() + 2), request_(std::move(request)) {
    if (!blocks) time.emplace();
  }
  ~ChangesWait() override { request_->abandon(); }

  Result<Progress> resume(Session& session, Reply& reply) override {
    CELLAR_TRY(interruption_);
    if (!page_) {
      std::optional<Result<ChangePage>> answer = request_->take_answer();
      if (!answer) return kWaiting;
      page_ = CELLAR_TRY(std::move(*answer));
    }
    if (!CELLAR_TRY(is_acknowledged(session, page_->after.end()))) {
      session.transport().wake_after(1);
      return kWaiting;
    }
    const std::string_view table = command_[1];
    CELLAR_TRY(Login::of(session).authorize_again(*session.command, {&table, 1}));
    write_changes(table, *page_, reply);
    return kDone;
  }

  bool interrupt(const Status& outcome) override {
    if (time) return false;
    interruption_ = outcome;
    request_->hurry();
    return true;
  }

 private:
  const std::vector<std::string> command_;  // its name, and the table
  const std::shared_ptr<FeedRequest> request_;
  std::optional<ChangePage> page_;
  Status interruption_;
};

Status cchanges(Session& session, Arguments& args, Reply& /*reply*/) {
  ChangeFeed& feed = session.node().store().feed();
  const std::string_view table = args.next();
  FeedPosition from = CELLAR_TRY(feed.position(table, args.next()));
  if (session.is_peer && args.take("UNTIL")) {
    // What is logged from now on may follow a move that the peer does not know of.
    from.until = std::min<Sequence>(CELLAR_TRY(args.integer_of("UNTIL", 0)), session.node().store().log_end());
  }
  if (session.is_peer && args.take("SINCE")) {
    const Timestamp since = CELLAR_TRY(args.integer_of("SINCE", 0));
    const Table* found = session.engine().find(table);
    if (found != nullptr && session.node().store().history_since(*found, session.context().now()) > since)
      return no_longer_kept();
  }
  const auto [count, wait] = CELLAR_TRY(FeedOptions::parse(args));
  const auto request = std::make_shared<FeedRequest>(std::string(table), from, count, wait,
                                                     [&node = session.node(), id = session.id()] { node.wake(id); });
  feed.submit(request);
  session.suspension = std::make_unique<ChangesWait>(args.all(), request, wait.has_value());
  return {};
}

// The dump that a session is reading.
struct OpenDump {
  static constexpr auto kSlot = SessionSlot::kOpenDump;

  OpenDump(Store& owner, std::string_view name, const RangeSet& rows)
      : store(owner), table(name), file(owner.jobs().dump(table, rows)) {}
  OpenDump(const OpenDump&) = delete;
  OpenDump& operator=(const OpenDump&) = delete;
  ~OpenDump() { store.role().discard(std::move(file)); }

  Store& store;
  const std::string table;
  std::shared_ptr<TempSnapshotFile> file;
};

Result<bool> send_dump(Session& session, uint64_t offset, Reply& reply) {
  TempSnapshotFile& file = *session.state.find<OpenDump>()->file;
  const std::optional<Status> outcome = file.outcome();
  if (outcome && !*outcome) return error("the dump failed: {}", outcome->message());
  const uint64_t written = CELLAR_TRY(file.size());
  if (offset >= written && !outcome) return slice_must_wait();
  if (offset >= written) {
    session.state.erase<OpenDump>();
    reply.null();
    return true;
  }
  std::string piece(std::min<uint64_t>(written - offset, limits::kMiB), '\0');
  // The read may have to wait for the disk, and the global lock must not.
  session.context().release();
  const Status read = file.read(offset, piece.data(), piece.size());
  session.context().hold(GlobalLock::kShared, true);
  CELLAR_TRY(read);
  reply.bulk(piece);
  return true;
}

Status cdump(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  const auto offset = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("offset", 0)));
  if (offset == 0) {
    TableRequest& request = TableRequest::of(session.worker());
    CELLAR_TRY(request.parse(args, kRows));
    CELLAR_TRY(existing_table(session.engine(), table));
    session.state.emplace<OpenDump>(session.node().store(), table, request.query.rows);
  } else if (!args.done()) {
    return error("row clauses go only with offset 0, which starts the dump");
  } else if (const OpenDump* dump = session.state.find<OpenDump>(); dump == nullptr || dump->table != table) {
    return error("this connection has no dump of '{}' under way; offset 0 starts one", printable(table));
  }
  return run_in_slices(session, reply, [offset](Session& own, Reply& to) { return send_dump(own, offset, to); });
}

// They wait for other threads, which nothing may in a transaction or a script.
constexpr uint32_t kStreams = kReadOnly | kNoMulti | kNoScript;

constexpr CommandSpec kFeedCommands[] = {
    {"cchanges", -3, kStreams | kBlocking, acl::kTable, kFirstKey, cchanges,
     "table (START|NOW|token) [COUNT count] [BLOCK milliseconds]",
     "Returns a table's changes since a position, and the position after them."},
    {"cdump", -3, kStreams, acl::kTable, kFirstKey, cdump, "table offset " CELLAR_ROWS,
     "Returns more of a snapshot of the table, which offset 0 starts, or null at its end."},
};

}  // namespace

Result<FeedOptions> FeedOptions::parse(Arguments& args) {
  constexpr int64_t kUsualCount = 100;
  std::optional<int64_t> count;
  std::optional<int64_t> wait;
  while (!args.done()) {
    if (args.take("COUNT")) {
      if (count) return given_twice("COUNT");
      count = CELLAR_TRY(args.integer_of("COUNT", 1));
    } else if (args.take("BLOCK")) {
      if (wait) return given_twice("BLOCK");
      wait = CELLAR_TRY(args.integer_of("BLOCK", 0, kNever / kMicrosPerMilli)) * kMicrosPerMilli;
    } else {
      return error("unknown word '{}'; only COUNT and BLOCK may follow the position", printable(args.next()));
    }
  }
  return FeedOptions{static_cast<size_t>(count.value_or(kUsualCount)), wait};
}

CommandSpecs feed_commands() { return kFeedCommands; }

}  // namespace cellar

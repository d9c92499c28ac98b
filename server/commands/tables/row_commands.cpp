#include "server/commands/groups.h"
#include "server/commands/tables/cell_writer.h"
#include "server/dispatch/slices.h"

namespace cellar {
namespace {

constexpr KeywordSet kUrl = keywords({Keyword::kUrl});
constexpr KeywordSet kGuardedWrite = keywords({Keyword::kUrl, Keyword::kIf}) | kExpiry;
constexpr KeywordSet kRead = kUrl | kColumns | kReadTime | kShape;
constexpr KeywordSet kPutKeywords = kGuardedWrite | keywords({Keyword::kTs, Keyword::kKeepTtl, Keyword::kDel});
constexpr KeywordSet kMutateKeywords = kGuardedWrite | kCellChanges | keywords({Keyword::kDel});
constexpr KeywordSet kDelKeywords = keywords({Keyword::kUrl, Keyword::kIf, Keyword::kAll}) | kColumns | kWriteTime;
constexpr KeywordSet kPersist = keywords({Keyword::kPersist});
constexpr KeywordSet kExpireKeywords = kGuardedWrite | kColumns | kPersist;

// A command on one row: its fixed arguments, and then its clauses.
struct RowCommand {
  // The third fixed argument, if there is one, is a column. It fills this in, since returning it would cost a CGET 5%.
  Status parse(Session& session, Arguments& args, size_t fixed_count, KeywordSet allowed) {
    const Arguments::List fixed = args.next(fixed_count);
    request = &TableRequest::of(session.worker());
    row = {fixed[0], fixed[1]};
    operand = fixed.back();
    CELLAR_TRY(request->parse(args, allowed));
    if (request->has(Keyword::kUrl)) row.key = CELLAR_TRY(request->key_of_url(row.key));
    if (fixed_count > 2) column = CELLAR_TRY(request->query.use(fixed[2]));
    return {};
  }

  TableRequest* request = nullptr;
  RowAddress row;
  std::string_view column;
  std::string_view operand;  // the last fixed argument
};

template <typename Integer>
void integer_or_null(Reply& reply, std::optional<Integer> value) {
  value ? reply.integer(*value) : reply.null();
}

CELLAR_FLATTEN Status cput(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 2, kPutKeywords));
  TableRequest& request = *command.request;
  if (request.put.names.empty()) return error("CPUT needs a column and its value; CDEL only deletes");
  integer_or_null(reply, CELLAR_TRY(put_row(session.context(), command.row, request.query, request.put)));
  return {};
}

// Returns false, having written nothing, if the row is too large to read in one slice.
Result<bool> write_row(Session& session, const RowAddress& row, const TableRequest& request, CellWriter& writer) {
  size_t cells = 0;
  CELLAR_TRY(read_row(session.context(), row, request.query, [&](const RowView& view) -> Status {
    cells = writer.write(view);
    return {};
  }));
  return cells != CellWriter::kLarge;
}

struct Written {
  size_t rows = 0;
  bool next_is_large = false;
};

// Writes some of the rows as they are at one moment: as many as can be read at once, unless they are large.
Result<Written> write_rows(Session& session, std::string_view table, Arguments::List rows, TableRequest& request,
                           Reply& reply, Budget& budget) {
  thread_local std::vector<std::string_view> keys;
  keys.clear();
  for (const std::string_view row : rows.first(std::min(rows.size(), kMostRowsReadAtOnce))) {
    keys.push_back(CELLAR_TRY(request.key(row)));
  }
  CellWriter writer(session, request, reply);
  Written written;
  size_t cost = 0;
  CELLAR_TRY(read_rows(session.context(), table, keys, request.query, [&](const RowView& view) {
    const size_t before = reply.bytes().size();
    written.next_is_large = writer.write(view) == CellWriter::kLarge;
    if (written.next_is_large) return false;
    ++written.rows;
    cost += view.cost() + reply.bytes().size() - before;
    return cost < RowView::kMostRead;
  }));
  CELLAR_TRY(session.check_reply_size(reply));
  budget.spend(Budget::kUnknown + cost);
  return written;
}

// The rows of a CGET or a CMGET that its first slice left. `is_large` says that the first of them was found too large.
class RemainingRows {
 public:
  [[gnu::noinline]] static Status write(Session& session, std::string_view table, Arguments::List rows, bool is_large,
                                        Reply& reply, size_t reply_start) {
    const auto job = std::make_shared<RemainingRows>(
        SlicedRead(table, TableRequest::of(session.worker()), reply, reply_start), rows, is_large);
    return run_in_slices(session, reply, [job](Session& own, Reply& to) { return job->run_slice(own, to); });
  }

  RemainingRows(SlicedRead read, Arguments::List rows, bool is_large) : read_(std::move(read)), is_large_(is_large) {
    for (const std::string_view row : rows) rows_.push_back(arena_.copy(row));
  }

 private:
  Result<bool> run_slice(Session& session, Reply& to) {
    for (Budget budget; next_ < rows_.size();) {
      if (budget.is_spent()) return false;
      if (!is_large_) {
        const Arguments::List rest = Arguments::List(rows_).subspan(next_);
        const Written written = CELLAR_TRY(write_rows(session, read_.table, rest, read_.request, read_.reply, budget));
        next_ += written.rows;
        is_large_ = written.next_is_large;
        continue;
      }
      if (!large_) {
        const std::string_view key = CELLAR_TRY(read_.request.key(rows_[next_]));
        large_.emplace(session, read_.request, RowAddress{read_.table, key}, read_.reply);
      }
      if (!CELLAR_TRY(large_->run_slice(session.context(), budget))) return false;
      large_.reset();
      if (rows_.size() > 1) CELLAR_TRY(session.check_reply_size(read_.reply));
      is_large_ = false;
      ++next_;
    }
    read_.deliver(to);
    return true;
  }

  SlicedRead read_;
  Arena arena_;
  std::vector<std::string_view> rows_;
  size_t next_ = 0;
  bool is_large_;                        // the next row
  std::optional<LargeRowWriter> large_;  // for that row
};

CELLAR_FLATTEN Status cget(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 2, kRead));
  CellWriter writer(session, *command.request, reply);
  if (CELLAR_TRY(write_row(session, command.row, *command.request, writer))) return {};
  return RemainingRows::write(session, command.row.table, {&command.operand, 1}, true, reply, reply.bytes().size());
}

Status cmget(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  const Arguments::List rows = CELLAR_TRY(parse_cmget(args, request));
  const size_t count = rows.size();

  const size_t start = reply.bytes().size();
  reply.array(count);
  Budget budget;
  const Written written = CELLAR_TRY(write_rows(session, table, rows, request, reply, budget));
  if (written.rows == count) return {};
  return RemainingRows::write(session, table, rows.subspan(written.rows), written.next_is_large, reply, start);
}

Status cval(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 3, kUrl | keywords({Keyword::kAt})));
  const Query& query = command.request->query;
  return read_row(session.context(), command.row, query, [&](const RowView& view) {
    const auto newest = view.newest(command.column, query.window.until);
    newest ? reply.bulk(newest->version.value()) : reply.null();
    return Status();
  });
}

Status cttl(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 3, kUrl));
  return read_row(session.context(), command.row, command.request->query, [&](const RowView& view) {
    const auto newest = view.newest(command.column);
    if (!newest || newest->deadline == kNever) {
      reply.integer(newest ? -1 : -2);
    } else {
      reply.integer((newest->deadline - view.now() / kMicrosPerMilli + 500) / 1000);
    }
    return Status();
  });
}

// An empty count means that a test failed.
Status reply_with_count(Session& session, Reply& reply, std::optional<RowCount> count) {
  if (!count || count->is_final()) {
    integer_or_null(reply, count ? std::optional(count->total) : std::nullopt);
    return {};
  }
  return reply_in_slices(session, reply, [count = *std::move(count)](Session& own, Reply& to) mutable {
    if (!count.finish(own.context())) return false;
    to.integer(count.total);
    return true;
  });
}

Status cdel(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 2, kDelKeywords));
  if (command.request->has(Keyword::kAll) == command.request->has_any(kSelectors)) {
    return error("CDEL needs either the columns to delete or ALL, for the whole row");
  }
  return reply_with_count(session, reply,
                          CELLAR_TRY(erase_cells(session.context(), command.row, command.request->query)));
}

Status cexpire(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 2, kExpireKeywords));
  const TableRequest& request = *command.request;
  if (!request.has_any(kExpiry | kPersist)) return error("CEXPIRE needs EX, PX, PXAT or PERSIST");
  return reply_with_count(
      session, reply, CELLAR_TRY(expire_columns(session.context(), command.row, request.query, request.put.expiry)));
}

Result<std::optional<Timestamp>> mutate(Session& session, const RowCommand& command, std::span<CellChange> changes) {
  TableRequest& request = *command.request;
  return mutate_row(session.context(), command.row, request.query, changes, request.put.expiry,
                    session.config().max_bulk);
}

// For a change other than a put, once it has been made.
void write_outcome(const CellChange& change, Reply& reply) {
  if (change.kind == CellChange::kIncrementFloat) return reply.bulk(change.value);
  reply.integer(change.kind == CellChange::kAppend ? std::ssize(change.value) : change.sum);
}

// CINCRBY, CINCRBYFLOAT and CAPPEND.
template <CellChange::Kind kKind>
Status change_cell(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 4, kGuardedWrite));
  CellChange change = CELLAR_TRY(CellChange::make(kKind, command.column, command.operand));
  CELLAR_TRY(mutate(session, command, {&change, 1})) ? write_outcome(change, reply) : reply.null();
  return {};
}

Status cmutate(Session& session, Arguments& args, Reply& reply) {
  RowCommand command;
  CELLAR_TRY(command.parse(session, args, 2, kMutateKeywords));
  std::vector<CellChange>& changes = command.request->changes;
  if (changes.empty()) return error("CMUTATE needs a PUT, INCRBY, INCRBYFLOAT or APPEND; CDEL only deletes");
  const std::optional<Timestamp> timestamp = CELLAR_TRY(mutate(session, command, changes));
  if (!timestamp) {
    reply.null();
    return {};
  }
  std::erase_if(changes, [](const CellChange& change) { return change.kind == CellChange::kPut; });
  reply.array(1 + changes.size());
  reply.integer(*timestamp);
  for (const CellChange& change : changes) write_outcome(change, reply);
  return {};
}

// Pieces of syntax that several commands share.
#define EXPIRY "EX seconds|PX milliseconds|PXAT unix-milliseconds"
#define TESTS " [IF test]... [URL]"

constexpr uint32_t kReads = kReadOnly | kFast | kOneRow;
constexpr uint32_t kWrites = kWrite | kFast | kOneRow;

constexpr CommandSpec kRowCommands[] = {
    {"cput", -5, kWrites | kDenyOom, acl::kTable, kFirstKey.read_if(tells_of_data<2, kPutKeywords>), cput,
     "table row (column value)... [TS timestamp] [" EXPIRY "|KEEPTTL] [DEL selector]..." TESTS,
     "Writes values to a row's columns under one timestamp, and returns it."},
    {"cget", -3, kReads, acl::kTable, kFirstKey, cget,
     "table row " CELLAR_COLUMNS CELLAR_READ_TIME CELLAR_SHAPE "[URL]",
     "Returns a row's cells, each as its column, timestamp and value."},
    {"cmget", -4, kReadOnly, acl::kTable, kFirstKey, cmget,
     "table count row... " CELLAR_COLUMNS CELLAR_READ_TIME CELLAR_SHAPE "[URL]", "Returns the cells of several rows."},
    {"cval", -4, kReads, acl::kTable, kFirstKey, cval, "table row column [AT timestamp] [URL]",
     "Returns a column's newest value."},
    {"cdel", -3, kWrites, acl::kTable, kFirstKey.read_if(tells_of_data<2, kDelKeywords>), cdel,
     "table row [ALL] " CELLAR_COLUMNS CELLAR_WRITE_TIME TESTS,
     "Removes versions from the selected columns of a row, or from ALL."},
    {"cincrby", -5, kWrites | kDenyOom, acl::kTable, kFirstKey.with(kRevealing), change_cell<CellChange::kIncrement>,
     "table row column delta [" EXPIRY "]" TESTS, "Adds an integer to a column's value, as a new version."},
    {"cincrbyfloat", -5, kWrites | kDenyOom, acl::kTable, kFirstKey.with(kRevealing),
     change_cell<CellChange::kIncrementFloat>, "table row column delta [" EXPIRY "]" TESTS,
     "Adds a floating-point number to a column's value, as a new version."},
    {"cappend", -5, kWrites | kDenyOom, acl::kTable, kFirstKey.read_if(tells_of_data<4, kGuardedWrite>),
     change_cell<CellChange::kAppend>, "table row column bytes [" EXPIRY "]" TESTS,
     "Appends to a column's value, as a new version."},
    {"cmutate", -4, kWrites | kDenyOom, acl::kTable, kFirstKey.read_if(tells_of_data<2, kMutateKeywords>), cmutate,
     "table row (PUT column value|INCRBY column delta|INCRBYFLOAT column delta|APPEND column bytes|DEL selector)... "
     "[" EXPIRY "]" TESTS,
     "Makes several changes to a row, all or none, under one timestamp."},
    {"cexpire", -4, kWrites, acl::kTable, kFirstKey.read_if(tells_of_data<2, kExpireKeywords>), cexpire,
     "table row " CELLAR_COLUMNS "(" EXPIRY "|PERSIST)" TESTS, "Sets or removes the deadline of a row's columns."},
    {"cttl", -4, kReads, acl::kTable, kFirstKey, cttl, "table row column [URL]",
     "Returns the seconds left until a column's deadline."},
};

}  // namespace

Result<std::string_view> row_key_in(const Command& command, Arguments::List all, TableRequest& request) {
  // Any other command takes some of CEXPIRE's and a read's keywords, and a column where those would select it.
  const std::string_view name = command.name;
  const bool has_operand = name == "cincrby" || name == "cincrbyfloat" || name == "cappend";
  const KeywordSet others = kExpireKeywords | kDelKeywords | kRead;
  Arguments args(all, command.first_argument() + (has_operand ? 4 : 2));
  CELLAR_TRY(request.parse(args, name == "cput" ? kPutKeywords : (name == "cmutate" ? kMutateKeywords : others)));
  if (has_operand) CELLAR_TRY(request.query.use(all[command.first_argument() + 2]));
  return request.key(all[command.first_argument() + 1]);
}

Result<Arguments::List> parse_cmget(Arguments& args, TableRequest& request) {
  const auto count = static_cast<size_t>(CELLAR_TRY(args.integer_of("the number of rows", 1)));
  if (count > args.remaining()) return error("CMGET was told of {} rows, and only {} follow", count, args.remaining());
  const Arguments::List rows = args.next(count);
  CELLAR_TRY(request.parse(args, kRead));
  return rows;
}

CommandSpecs row_commands() { return kRowCommands; }

}  // namespace cellar

#include "engine/tables/column_census.h"
#include "engine/tables/index_entries.h"
#include "engine/tables/scan.h"
#include "server/commands/groups.h"
#include "server/commands/tables/aggregate_reply.h"
#include "server/commands/tables/cell_writer.h"
#include "server/commands/tables/scan_cursor.h"
#include "server/dispatch/slices.h"

namespace cellar {
namespace {

constexpr KeywordSet kRange = kRows | kColumns | keywords({Keyword::kWhere});
constexpr KeywordSet kCountedCells = kReadTime | keywords({Keyword::kVersions, Keyword::kValue});

// Reads the rest of the running command into the worker's request.
Result<TableRequest*> read_range(const Session& session, Arguments& args) {
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(parse_range(*session.command, args, request));
  if (session.slots) request.query.keep_slots(session.slots);
  return &request;
}

// One page of a CSCAN.
class PageWriter {
 public:
  // The page's rows go into `reply`, from its present end on.
  PageWriter(std::string_view table, const TableRequest& request, Reply& reply)
      : table_(table),
        request_(&request),
        reply_(&reply),
        start_(reply.bytes().size()),
        count_(page_size_of(request)) {}

  // For a shard's part of a cluster's page, in place of seek().
  void confine(size_t count, std::string_view after) {
    count_ = count;
    position_.after = after;
  }

  Status seek() {
    if (request_->has(Keyword::kCursor)) position_.after = CELLAR_TRY(scope().decode(request_->text(Keyword::kCursor)));
    return {};
  }

  // Does a slice. After the last, it puts the cursor and the number of rows in front of the rows.
  Result<bool> run_slice(Session& session) {
    if (!CELLAR_TRY(large_key_.empty() ? scan(session) : write_large_row(session))) return false;
    Reply front;
    front.array(2);
    front.bulk(position_.done ? "0" : scope().encode(position_.after));
    front.array(is_partial() ? 2 * rows_ : rows_);
    reply_->bytes().replace(start_, 0, front.bytes().view());
    return true;
  }

  // Goes on with the copies of what it borrows.
  void move_to(SlicedRead& read) {
    table_ = read.table;
    request_ = &read.request;
    reply_ = &read.reply;
    start_ = 0;
  }

 private:
  CursorScope scope() const { return CursorScope::of(table_, *request_); }
  // A shard's part of a cluster's page has each row's position before the row, for merging.
  bool is_partial() const { return request_->query.slots != nullptr; }

  // Writes the rows of one slice to the page as RESP.
  struct RespSink final : RowSink {
    RespSink(PageWriter& writer, Session& session)
        : page(writer), cells(session, *writer.request_, *writer.reply_), context(session.context()) {}

    Taken take(const RowView& row) override {
      if (const std::string_view by = page.is_partial() ? page.scope().index : ""; !by.empty()) {
        make_index_entry(*context.find(page.table_)->index_on(by), row.newest(by).value().version.value(), row.key(),
                         page.entry_);
      }
      page.start_row(row.key());
      const size_t found = page.request_->has(Keyword::kKeysOnly) ? page.count_any(row) : cells.write(row);
      if (found != CellWriter::kLarge) {
        budget.spend(page.reply_->bytes().size() - page.row_start_);
        return page.end_row(found > 0 || page.keeps_empty(row));
      }
      page.reply_->bytes().truncate(page.row_start_);
      page.large_key_ = row.key();
      return Taken::kLater;
    }

    PageWriter& page;
    CellWriter cells;
    Context& context;
    Budget budget;
  };

  // This and write_large_row() do a slice, and return whether the page has ended.
  Result<bool> scan(Session& session) {
    RespSink sink(*this, session);
    const CursorScope order = scope();
    return scan_page(session.context(), table_, request_->query, {order.reversed, order.index}, position_, sink.budget,
                     sink);
  }

  Result<bool> write_large_row(Session& session) {
    if (!large_) {
      start_row(large_key_);
      large_ = std::make_unique<LargeRowWriter>(session, *request_, RowAddress{table_, large_key_}, *reply_);
    }
    Budget budget;
    const std::optional<size_t> found = CELLAR_TRY(large_->run_slice(session.context(), budget));
    if (!found) return false;
    bool is_kept = *found > 0;
    if (!is_kept && request_->has(Keyword::kWithEmpty)) {
      CELLAR_TRY(read_row(session.context(), {table_, large_key_}, request_->query, [&](const RowView& row) {
        is_kept = keeps_empty(row);
        return Status();
      }));
    }
    const Taken taken = end_row(is_kept);
    position_.pass_over(large_->skipped(), taken);
    large_.reset();
    large_key_.clear();
    return taken == Taken::kYesAndFull;
  }

  size_t count_any(const RowView& row) const {
    const std::optional<bool> any = row.has_any_briefly(request_->query);
    return any ? static_cast<size_t>(*any) : CellWriter::kLarge;
  }

  void start_row(std::string_view key) {
    row_start_ = reply_->bytes().size();
    if (is_partial()) reply_->bulk(request_->has(Keyword::kBy) ? entry_ : key);
    if (!request_->has(Keyword::kKeysOnly)) reply_->array(2);
    reply_->bulk(key);
  }

  bool keeps_empty(const RowView& row) const {
    return request_->has(Keyword::kWithEmpty) && row.has_any(all_columns(), {});
  }

  Taken end_row(bool is_kept) {
    if (!is_kept) {
      reply_->bytes().truncate(row_start_);
      return Taken::kNo;
    }
    return ++rows_ == count_ || reply_->bytes().size() - start_ > limits::kPageBytes ? Taken::kYesAndFull : Taken::kYes;
  }

  std::string_view table_;
  const TableRequest* request_;
  Reply* reply_;
  size_t start_;
  size_t count_;
  ScanPosition position_;
  size_t rows_ = 0;
  size_t row_start_ = 0;
  std::string entry_;      // the last row's in the BY index, if the page is partial
  std::string large_key_;  // of a row that takes slices of its own, which come next
  std::unique_ptr<LargeRowWriter> large_;
};

Status cscan(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  const bool is_part = session.slots && args.remaining() >= 3 && args.take("PAGE");
  const int64_t count = is_part ? CELLAR_TRY(args.integer_of("PAGE", 1)) : 0;
  const std::string_view after = is_part ? args.next() : "";
  TableRequest& request = *CELLAR_TRY(read_range(session, args));
  const size_t start = reply.bytes().size();
  PageWriter first(table, request, reply);
  is_part ? first.confine(static_cast<size_t>(count), after) : CELLAR_TRY(first.seek());
  if (CELLAR_TRY(first.run_slice(session))) return {};

  const auto read = std::make_shared<SlicedRead>(table, request, reply, start);
  const auto page = std::make_shared<PageWriter>(std::move(first));
  page->move_to(*read);
  return run_in_slices(session, reply, [read, page](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(page->run_slice(own))) return false;
    read->deliver(to);
    return true;
  });
}

// CCOUNT and CDELRANGE.
template <RangeJob::Kind kKind>
Status run_job(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = *CELLAR_TRY(read_range(session, args));
  auto job = std::make_shared<RangeJob>(kKind, table, std::exchange(request.query, {}));
  return run_in_slices(session, reply, [job](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(job->run_slice(own.context()))) return false;
    to.integer(job->rows());
    return true;
  });
}

Status cagg(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  const auto job = std::make_shared<AggregateReply>(session, table, *CELLAR_TRY(read_range(session, args)));
  return run_in_slices(session, reply, [job](Session& own, Reply& to) { return job->run_slice(own, to); });
}

// Moves a slice's worth of columns to the reply, and returns whether none is left.
bool write_tallies(ColumnCensus::Tallies& tallies, bool is_partial, Reply& reply) {
  for (Budget budget; !tallies.empty() && !budget.is_spent(); tallies.erase(tallies.begin())) {
    const auto& [name, tally] = *tallies.begin();
    reply.array(3);
    reply.bulk(written_name(name));
    reply.integer(tally.rows);
    is_partial ? reply.integer(tally.values.state()) : reply.bulk(name_of(tally.values.type()));
    budget.spend(Budget::kVisit + name.size());
  }
  return tallies.empty();
}

Status table_columns(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = *CELLAR_TRY(read_range(session, args));
  const size_t most =
      request.has(Keyword::kCount) ? static_cast<size_t>(request.number(Keyword::kCount)) : ColumnCensus::kDefaultCount;
  const auto read = std::make_shared<SlicedRead>(table, request, reply, reply.bytes().size());
  const auto census = std::make_shared<ColumnCensus>(table, std::move(read->request.query), most);
  return run_in_slices(session, reply, [read, census](Session& own, Reply& to) -> Result<bool> {
    if (read->reply.bytes().empty()) {
      if (!CELLAR_TRY(census->run_slice(own.context()))) return false;
      read->reply.array(census->tallies().size());
    }
    if (!write_tallies(census->tallies(), own.slots != nullptr, read->reply)) return false;
    read->deliver(to);
    return true;
  });
}

constexpr CommandSpec kRangeCommands[] = {
    {"cscan", -2, kReadOnly, acl::kTable, kFirstKey, cscan,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_READ_TIME CELLAR_SHAPE
     "[WHERE test]... [REV] [BY column] [KEYSONLY] [WITHEMPTY] [COUNT count] [CURSOR cursor]",
     "Returns a page of rows in key order, and the cursor for the next."},
    {"ccount", -2, kReadOnly, acl::kTable, kFirstKey, run_job<RangeJob::kCount>,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_READ_TIME "[VERSIONS (count|ALL)] [WHERE test]... [VALUE test]...",
     "Counts the rows that CSCAN would return."},
    {"cagg", -2, kReadOnly, acl::kTable, kFirstKey, cagg,
     "table " CELLAR_ROWS CELLAR_READ_TIME "[VERSIONS (count|ALL)] [WHERE test]... [VALUE test]... "
     "[GROUPBY (column|KEY|PREFIX bytes|FIELDS count delimiters|TIME microseconds)]... "
     "(ROWS|COUNT column|DISTINCT column|SUM column|AVG column|MIN column|MAX column|FIRST column|LAST column)... "
     "[ORDERBY aggregate [DESC]] [LIMIT count]",
     "Returns counts, sums and other aggregates of a range of rows, for each group."},
    {"cdelrange", -2, kWrite, acl::kTable, kFirstKey.read_if(tells_of_data<1, kRange | kWriteTime>),
     run_job<RangeJob::kErase>, "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_WRITE_TIME "[WHERE test]...",
     "Removes rows, or their selected versions, and returns how many rows changed."},
    {"ctable|columns",
     -3,
     kReadOnly,
     acl::kTable,
     {2, 2, 1},
     table_columns,
     "table " CELLAR_ROWS CELLAR_COLUMNS "[COUNT count]",
     "Returns a table's columns, each with its number of rows and the type of its values."},
};

}  // namespace

Status parse_range(const Command& command, Arguments& args, TableRequest& request) {
  if (command.name == "cscan") {
    return request.parse(args, kRange | kReadTime | kShape |
                                   keywords({Keyword::kRev, Keyword::kBy, Keyword::kKeysOnly, Keyword::kWithEmpty,
                                             Keyword::kCount, Keyword::kCursor}));
  }
  if (command.name == "ccount") return request.parse(args, kRange | kCountedCells);
  if (command.name == "cdelrange") {
    CELLAR_TRY(request.parse(args, kRange | kWriteTime));
    return request.check_erases_part();
  }
  if (command.name == "cagg") {
    CELLAR_TRY(request.parse(args, kRows | kCountedCells | kAggregation | keywords({Keyword::kWhere})));
    return request.aggregation.check();
  }
  return request.parse(args, kRows | kColumns | keywords({Keyword::kCount}));
}

CommandSpecs range_commands() { return kRangeCommands; }

}  // namespace cellar

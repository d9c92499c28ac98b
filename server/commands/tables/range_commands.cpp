#include "engine/tables/aggregate_job.h"
#include "engine/tables/column_census.h"
#include "engine/tables/scan.h"
#include "server/commands/groups.h"
#include "server/commands/tables/cell_writer.h"
#include "server/commands/tables/scan_cursor.h"
#include "server/dispatch/slices.h"

namespace cellar {
namespace {

constexpr KeywordSet kRange = kRows | kColumns | keywords({Keyword::kWhere});
constexpr KeywordSet kCountedCells = kReadTime | keywords({Keyword::kVersions, Keyword::kValue});
constexpr size_t kDefaultCount = 100;

// One page of a CSCAN.
class PageWriter {
 public:
  // The page's rows go into `reply`, from its present end on.
  PageWriter(std::string_view table, const TableRequest& request, Reply& reply)
      : table_(table),
        request_(&request),
        reply_(&reply),
        start_(reply.bytes().size()),
        count_(request.has(Keyword::kCount) ? static_cast<size_t>(request.number(Keyword::kCount)) : kDefaultCount) {}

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
    front.array(rows_);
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
  CursorScope scope() const {
    return {table_, request_->has(Keyword::kRev), request_->has(Keyword::kBy) ? request_->text(Keyword::kBy) : ""};
  }

  // Writes the rows of one slice to the page as RESP.
  struct RespSink final : RowSink {
    RespSink(PageWriter& writer, Session& session) : page(writer), cells(session, *writer.request_, *writer.reply_) {}

    Taken take(const RowView& row) override {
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
  std::string large_key_;  // of a row that takes slices of its own, which come next
  std::unique_ptr<LargeRowWriter> large_;
};

Status cscan(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(request.parse(args, kRange | kReadTime | kShape |
                                     keywords({Keyword::kRev, Keyword::kBy, Keyword::kKeysOnly, Keyword::kWithEmpty,
                                               Keyword::kCount, Keyword::kCursor})));
  const size_t start = reply.bytes().size();
  PageWriter first(table, request, reply);
  CELLAR_TRY(first.seek());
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

Status run_job(Session& session, RangeJob::Kind kind, std::string_view table, TableRequest& request, Reply& reply) {
  auto job = std::make_shared<RangeJob>(kind, table, std::exchange(request.query, {}));
  return run_in_slices(session, reply, [job](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(job->run_slice(own.context()))) return false;
    to.integer(job->rows());
    return true;
  });
}

Status ccount(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(request.parse(args, kRange | kCountedCells));
  return run_job(session, RangeJob::kCount, table, request, reply);
}

Status cdelrange(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(request.parse(args, kRange | kWriteTime));
  CELLAR_TRY(request.check_erases_part());
  return run_job(session, RangeJob::kErase, table, request, reply);
}

void write_group(std::span<const GroupField> fields, Reply& reply) {
  reply.array(fields.size());
  for (const GroupField& field : fields) {
    if (const auto* integer = std::get_if<int64_t>(&field)) {
      reply.integer(*integer);
    } else if (const auto* bytes = std::get_if<std::string_view>(&field)) {
      reply.bulk(*bytes);
    } else {
      reply.null();
    }
  }
}

Status cagg(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(request.parse(args, kRows | kCountedCells | kAggregation | keywords({Keyword::kWhere})));
  CELLAR_TRY(request.aggregation.check());
  const auto read = std::make_shared<SlicedRead>(table, request, reply, reply.bytes().size());
  const auto job = std::make_shared<AggregateJob>(session.engine(), table, std::move(read->request.query),
                                                  std::move(read->request.aggregation));
  return run_in_slices(session, reply, [read, job](Session& own, Reply& to) -> Result<bool> {
    Reply& groups = read->reply;
    const auto write = [&](std::span<const GroupField> fields) {
      if (groups.bytes().empty()) groups.array(job->size());
      write_group(fields, groups);
    };
    const bool is_done = CELLAR_TRY(job->run_slice(own.context(), write));
    CELLAR_TRY(own.check_reply_size(groups));
    if (is_done) groups.bytes().empty() ? to.array(0) : read->deliver(to);
    return is_done;
  });
}

// Moves a slice's worth of columns to the reply, and returns whether none is left.
bool write_tallies(ColumnCensus::Tallies& tallies, Reply& reply) {
  for (Budget budget; !tallies.empty() && !budget.is_spent(); tallies.erase(tallies.begin())) {
    const auto& [name, tally] = *tallies.begin();
    reply.array(3);
    reply.bulk(written_name(name));
    reply.integer(tally.rows);
    reply.bulk(name_of(tally.values.type()));
    budget.spend(Budget::kVisit + name.size());
  }
  return tallies.empty();
}

Status table_columns(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = TableRequest::of(session.worker());
  CELLAR_TRY(request.parse(args, kRows | kColumns | keywords({Keyword::kCount})));
  const size_t most =
      request.has(Keyword::kCount) ? static_cast<size_t>(request.number(Keyword::kCount)) : ColumnCensus::kDefaultCount;
  const auto read = std::make_shared<SlicedRead>(table, request, reply, reply.bytes().size());
  const auto census = std::make_shared<ColumnCensus>(table, std::move(read->request.query), most);
  return run_in_slices(session, reply, [read, census](Session& own, Reply& to) -> Result<bool> {
    if (read->reply.bytes().empty()) {
      if (!CELLAR_TRY(census->run_slice(own.context()))) return false;
      read->reply.array(census->tallies().size());
    }
    if (!write_tallies(census->tallies(), read->reply)) return false;
    read->deliver(to);
    return true;
  });
}

constexpr CommandSpec kRangeCommands[] = {
    {"cscan", -2, kReadOnly, acl::kTable, kFirstKey, cscan,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_READ_TIME CELLAR_SHAPE
     "[WHERE test]... [REV] [BY column] [KEYSONLY] [WITHEMPTY] [COUNT count] [CURSOR cursor]",
     "Returns a page of rows in key order, and the cursor for the next."},
    {"ccount", -2, kReadOnly, acl::kTable, kFirstKey, ccount,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_READ_TIME "[VERSIONS (count|ALL)] [WHERE test]... [VALUE test]...",
     "Counts the rows that CSCAN would return."},
    {"cagg", -2, kReadOnly, acl::kTable, kFirstKey, cagg,
     "table " CELLAR_ROWS CELLAR_READ_TIME "[VERSIONS (count|ALL)] [WHERE test]... [VALUE test]... "
     "[GROUPBY (column|KEY|PREFIX bytes|FIELDS count delimiters|TIME microseconds)]... "
     "(ROWS|COUNT column|DISTINCT column|SUM column|AVG column|MIN column|MAX column|FIRST column|LAST column)... "
     "[ORDERBY aggregate [DESC]] [LIMIT count]",
     "Returns counts, sums and other aggregates of a range of rows, for each group."},
    {"cdelrange", -2, kWrite, acl::kTable, kFirstKey.read_if(tells_of_data<1, kRange | kWriteTime>), cdelrange,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_WRITE_TIME "[WHERE test]...",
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

CommandSpecs range_commands() { return kRangeCommands; }

}  // namespace cellar

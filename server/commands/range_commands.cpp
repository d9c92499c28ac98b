#include "engine/cells/scan.h"
#include "server/commands/cell_writer.h"
#include "server/commands/groups.h"
#include "server/commands/scan_cursor.h"

namespace cellar {
namespace {

constexpr WordSet kRange = kRows | kColumns | words({Word::kWhere});
constexpr size_t kDefaultCount = 100;

// One page of a CSCAN.
class PageWriter {
 public:
  // The page's rows go into `reply`, from its present end on.
  PageWriter(std::string_view table, const TableRequest& request, Reply& reply)
      : table_(table), request_(&request), reply_(&reply), start_(reply.bytes().size()) {}

  Status seek() {
    if (request_->has(Word::kCursor)) position_.after = CELLAR_TRY(scope().decode(request_->text(Word::kCursor)));
    return {};
  }

  // Does a slice. After the last, it puts the cursor and the number of rows in front of the rows.
  Result<bool> step(Session& session) {
    const CursorScope cursors = scope();
    const auto count =
        request_->has(Word::kCount) ? static_cast<size_t>(request_->number(Word::kCount)) : kDefaultCount;
    CellWriter cells(session, *request_, *reply_);
    Budget budget;
    const auto take = [&](const RowView& row) {
      const size_t before = reply_->bytes().size();
      if (!write(row, cells)) return failure_ ? Taken::kNo : Taken::kYesAndFull;
      const size_t after = reply_->bytes().size();
      budget.spend(after - before);
      return ++rows_ == count || after - start_ > limits::kPageBytes ? Taken::kYesAndFull : Taken::kYes;
    };
    const ScanOrder order{cursors.reversed, cursors.index};
    if (!CELLAR_TRY(scan_page(session.context(), table_, request_->query, order, position_, budget, take)))
      return false;
    CELLAR_TRY(std::move(failure_));
    Reply front;
    front.array(2);
    front.bulk(position_.done ? "0" : cursors.encode(position_.after));
    front.array(rows_);
    reply_->bytes().replace(start_, 0, front.bytes().view());
    return true;
  }

  // Goes on with other copies of what it borrows, and moves the rows so far to `reply`, which is empty.
  void move_to(std::string_view table, const TableRequest& request, Reply& reply) {
    reply.set_resp3(reply_->resp3());
    reply.bytes().append(reply_->bytes().view().substr(start_));
    reply_->bytes().truncate(std::exchange(start_, 0));
    table_ = table;
    request_ = &request;
    reply_ = &reply;
  }

 private:
  CursorScope scope() const {
    return {table_, request_->has(Word::kRev), request_->has(Word::kBy) ? request_->text(Word::kBy) : ""};
  }

  // Returns whether it wrote the row.
  bool write(const RowView& row, CellWriter& cells) {
    if (request_->has(Word::kKeysOnly)) {
      if (!row.has_any(request_->query.columns, request_->query.window)) return false;
      reply_->bulk(row.key());
      return true;
    }
    const size_t row_start = reply_->bytes().size();
    reply_->array(2);
    reply_->bulk(row.key());
    Result<size_t> written = cells.write(row);
    if (written && *written > 0) return true;
    failure_ = std::move(written).status();
    reply_->bytes().truncate(row_start);
    return false;
  }

  std::string_view table_;
  const TableRequest* request_;
  Reply* reply_;
  size_t start_;
  ScanPosition position_;
  size_t rows_ = 0;
  Status failure_;
};

// A page that takes more than one slice. Meanwhile the worker parses other requests, and sends the session's output.
struct LongPage {
  LongPage(std::string_view table_name, TableRequest& parsed, PageWriter started)
      : table(table_name), request(std::exchange(parsed, {})), writer(std::move(started)) {
    writer.move_to(table, request, reply);
  }

  std::string table;
  TableRequest request;
  Reply reply;
  PageWriter writer;
};

Status cscan(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = session.worker().table_request();
  CELLAR_TRY(request.parse(args, kRange | kReadTime | kShape |
                                     words({Word::kRev, Word::kBy, Word::kKeysOnly, Word::kCount, Word::kCursor})));
  PageWriter writer(table, request, reply);
  CELLAR_TRY(writer.seek());
  if (CELLAR_TRY(writer.step(session))) return {};

  const auto page = std::make_shared<LongPage>(table, request, std::move(writer));
  return session.run_in_slices(reply, [page](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(page->writer.step(own))) return false;
    to.bytes().append(page->reply.bytes().view());
    return true;
  });
}

Status run_job(Session& session, RangeJob::Kind kind, std::string_view table, TableRequest& request, Reply& reply) {
  auto job = std::make_shared<RangeJob>(kind, table, std::exchange(request.query, {}));
  return session.run_in_slices(reply, [job](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(job->step(own.context()))) return false;
    to.integer(job->rows());
    return true;
  });
}

Status ccount(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = session.worker().table_request();
  CELLAR_TRY(request.parse(args, kRange | kReadTime));
  return run_job(session, RangeJob::kCount, table, request, reply);
}

Status cdelrange(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = session.worker().table_request();
  CELLAR_TRY(request.parse(args, kRange | kWriteTime));
  CELLAR_TRY(request.check_erases_part());
  return run_job(session, RangeJob::kErase, table, request, reply);
}

constexpr CommandSpec kRangeCommands[] = {
    {"cscan", -2, kReadOnly, acl::kTable, kFirstKey, cscan,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_READ_TIME CELLAR_SHAPE
     "[WHERE test]... [REV] [BY column] [KEYSONLY] [COUNT count] [CURSOR cursor]",
     "Returns a page of rows in key order, and the cursor for the next."},
    {"ccount", -2, kReadOnly, acl::kTable, kFirstKey, ccount,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_READ_TIME "[WHERE test]...",
     "Counts the rows that CSCAN would return."},
    {"cdelrange", -2, kWrite, acl::kTable, kFirstKey.read_if(has_tests<1, kRange | kWriteTime>), cdelrange,
     "table " CELLAR_ROWS CELLAR_COLUMNS CELLAR_WRITE_TIME "[WHERE test]...",
     "Removes rows, or their selected versions, and returns how many rows changed."},
};

}  // namespace

CommandSpecs range_commands() { return kRangeCommands; }

}  // namespace cellar

#include "engine/cells/scan.h"
#include "server/commands/cell_writer.h"
#include "server/commands/groups.h"
#include "server/commands/scan_cursor.h"

namespace cellar {
namespace {

constexpr WordSet kRange = kRows | kColumns | words({Word::kWhere});
constexpr size_t kDefaultCount = 100;

// Writes one page's rows.
class PageWriter {
 public:
  PageWriter(const Session& session, const TableRequest& request, Reply& reply)
      : request_(request),
        reply_(reply),
        cells_(session, request, reply),
        count_(request.has(Word::kCount) ? static_cast<size_t>(request.number(Word::kCount)) : kDefaultCount),
        start_(reply.bytes().size()) {}

  Taken take(const RowView& row) {
    if (request_.has(Word::kKeysOnly)) {
      if (!row.has_any(request_.query.columns, request_.query.window)) return Taken::kNo;
      reply_.bulk(row.key());
    } else {
      const size_t row_start = reply_.bytes().size();
      reply_.array(2);
      reply_.bulk(row.key());
      Result<size_t> cells = cells_.write(row);
      if (!cells) {
        failure_ = std::move(cells).status();
        return Taken::kYesAndFull;
      }
      if (*cells == 0) {
        reply_.bytes().truncate(row_start);
        return Taken::kNo;
      }
    }
    return ++rows_ == count_ || reply_.bytes().size() - start_ > limits::kPageBytes ? Taken::kYesAndFull : Taken::kYes;
  }

  // Puts the cursor and the number of rows in front of them.
  Status finish(std::string_view cursor) {
    Reply front;
    front.array(2);
    front.bulk(cursor);
    front.array(rows_);
    reply_.bytes().replace(start_, 0, front.bytes().view());
    return std::move(failure_);
  }

 private:
  const TableRequest& request_;
  Reply& reply_;
  CellWriter cells_;
  size_t count_;
  size_t start_;
  size_t rows_ = 0;
  Status failure_;
};

Status cscan(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  TableRequest& request = session.worker().table_request();
  CELLAR_TRY(request.parse(args, kRange | kReadTime | kShape |
                                     words({Word::kRev, Word::kBy, Word::kKeysOnly, Word::kCount, Word::kCursor})));
  const ScanOrder order{request.has(Word::kRev), request.has(Word::kBy) ? request.text(Word::kBy) : ""};
  const CursorScope scope{table, order.reversed, order.by};
  ScanPosition position;
  if (request.has(Word::kCursor)) position.after = CELLAR_TRY(scope.decode(request.text(Word::kCursor)));

  PageWriter page(session, request, reply);
  const auto take = [&](const RowView& row) { return page.take(row); };
  CELLAR_TRY(scan_page(session.context(), table, request.query, order, position, take));
  return page.finish(position.done ? "0" : scope.encode(position.after));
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

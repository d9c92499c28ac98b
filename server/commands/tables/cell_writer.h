#pragma once

#include <deque>

#include "engine/tables/long_read.h"
#include "server/commands/tables/table_request.h"
#include "server/core/session.h"

namespace cellar {

// Writes rows' cells as a request shapes them.
class CellWriter {
 public:
  CellWriter(const Session& session, const TableRequest& request, Reply& reply)
      : query_(request.query),
        with_expiry_(request.has(Keyword::kWithExpiry)),
        wants_newest_(!request.has_any(kColumns | kReadTime | kShape)),
        limit_(session.config().max_bulk),
        reply_(reply) {}

  // Writes one row's array of cells, and returns their number. For a row that needs a LargeRowWriter it writes nothing
  // and returns kLarge.
  [[gnu::noinline]] size_t write(const RowView& row);
  static constexpr size_t kLarge = SIZE_MAX;

 private:
  friend class LargeRowWriter;

  [[gnu::noinline]] size_t write_selected(const RowView& row);
  char* put_cell(char* to, std::string_view name, Timestamp timestamp, std::string_view value, bool with_expiry);
  void add(std::string_view name, Deadline deadline, Timestamp timestamp, std::string_view value);

  const Query& query_;
  bool with_expiry_;
  bool wants_newest_;  // of every column, which is the usual request
  size_t limit_;
  Reply& reply_;
  // Cells that were written together share a timestamp, which is formatted once.
  Timestamp timestamp_ = -1;
  char timestamp_text_[resp::kMaxHeader] = {};
  size_t timestamp_size_ = 0;
};

// Writes one large row's array of cells in slices, or with KEYSONLY just finds whether it has one. Nothing else may use
// the reply meanwhile.
//
// It gathers the cells in chunks first, since a buffer that grew to hold them all would be copied whole as it did so.
class LargeRowWriter final : LongRead::Consumer {
 public:
  LargeRowWriter(const Session& session, const TableRequest& request, RowAddress row, Reply& reply)
      : reply_(reply),
        writer_(session, request, chunk_),
        read_(std::make_shared<LongRead>(row.table, row.key)),
        keys_only_(request.has(Keyword::kKeysOnly)) {}

  // Does a slice, and after the last returns the number of cells.
  Result<std::optional<size_t>> run_slice(Context& context, Budget& budget);
  size_t skipped() const { return read_->skipped(); }

 private:
  void start() override;
  bool take(const LongRead::Cell& cell) override;
  void end_chunk();

  Reply& reply_;
  Reply chunk_;
  CellWriter writer_;
  std::deque<Buffer> chunks_;
  std::shared_ptr<LongRead> read_;
  bool keys_only_;
  bool has_read_ = false;
  // Of the row so far.
  size_t cells_ = 0;
  size_t bytes_ = 0;
  bool fits_ = true;
};

// What a read keeps once it turns out to need more slices, since meanwhile the worker parses other requests and sends
// the session's output.
struct SlicedRead {
  // Takes over the parsed request, and what has been written to `begun` from `start` on.
  SlicedRead(std::string_view table_name, TableRequest& parsed, Reply& begun, size_t start);
  // Adds the finished reply to the session's.
  void deliver(Reply& to);

  const std::string table;
  TableRequest request;
  Reply reply;
};

}  // namespace cellar

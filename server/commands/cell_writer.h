#pragma once

#include "server/commands/table_request.h"
#include "server/session/session.h"

namespace cellar {

// Writes rows' cells as a request shapes them.
class CellWriter {
 public:
  CellWriter(const Session& session, const TableRequest& request, Reply& reply)
      : query_(request.query),
        with_expiry_(request.has(Word::kWithExpiry)),
        limit_(session.config().max_bulk),
        reply_(reply) {}

  // Writes one row's array of cells, and returns their number.
  [[gnu::noinline]] Result<size_t> write(const RowView& row);

 private:
  void write_cell(const Column& column, Timestamp timestamp, std::string_view value);

  const Query& query_;
  bool with_expiry_;
  size_t limit_;
  Reply& reply_;
  // Cells that were written together share a timestamp, which is formatted once.
  Timestamp timestamp_ = -1;
  char timestamp_text_[resp::kMaxHeader] = {};
  size_t timestamp_size_ = 0;
};

}  // namespace cellar

#pragma once

#include "base/function_ref.h"
#include "tools/web/ingest/warc.h"

namespace cellar::tools::web {

// Joins the segments of a record that its writer split, usually across files. They must come in order.
class SegmentJoiner {
 public:
  // Given each whole record, and the start of one whose other segments never came, which is marked as truncated.
  using Taker = FunctionRef<Status(const WarcRecord&)>;

  // Of a block, it keeps at most `most_bytes`.
  explicit SegmentJoiner(size_t most_bytes) : most_bytes_(most_bytes) {}

  // Whether the record is a later segment, of something other than what is being joined.
  bool is_stray(const WarcRecord& record) const;
  // Takes any record that is not stray.
  Status add(const WarcRecord& record, Taker take);
  // Gives up waiting for more segments.
  Status flush(Taker take);

 private:
  size_t most_bytes_;
  std::optional<WarcRecord> first_;
  std::string block_;
  uint64_t segments_ = 0;
};

}  // namespace cellar::tools::web

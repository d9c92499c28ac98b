#include "tools/web/ingest/segments.h"

#include <utility>

namespace cellar::tools::web {
namespace {

bool is_continuation(const WarcRecord& record) { return record.headers.get("WARC-Type") == "continuation"; }

}  // namespace

bool SegmentJoiner::is_stray(const WarcRecord& record) const {
  return is_continuation(record) &&
         (!first_ || record.headers.get("WARC-Segment-Origin-ID") != first_->headers.get("WARC-Record-ID") ||
          record.headers.get("WARC-Segment-Number") != std::to_string(segments_ + 1));
}

Status SegmentJoiner::add(const WarcRecord& record, Taker take) {
  if (!is_continuation(record)) {
    if (record.headers.get("WARC-Segment-Number").empty()) return take(record);
    CELLAR_TRY(flush(take));
    first_ = record;
    block_.clear();
    segments_ = 0;
  }
  ++segments_;
  first_->oversized |= record.oversized || record.block.size() > most_bytes_ - block_.size();
  block_ += record.block.substr(0, most_bytes_ - block_.size());
  first_->block = block_;
  first_->truncated = record.truncated;
  // Only the last segment has the total.
  return record.headers.get("WARC-Segment-Total-Length").empty() ? Status()
                                                                 : take(*std::exchange(first_, std::nullopt));
}

Status SegmentJoiner::flush(Taker take) {
  if (!first_) return {};
  first_->truncated = true;
  return take(*std::exchange(first_, std::nullopt));
}

}  // namespace cellar::tools::web

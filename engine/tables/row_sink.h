#pragma once

#include <cstdint>

namespace cellar {

class RowView;

// What a RowSink did with a row.
enum class Taken : uint8_t {
  kNo,          // it found nothing to keep there, so the row counts as skipped
  kYes,         // and it wants more
  kYesAndFull,  // the page ends after this row
  kLater,       // it will read the row with a LongRead before the next slice, so this slice must end
};

// Where a scan's rows go. The scan picks the rows; the sink picks their cells, and decides what form they take.
class RowSink {
 public:
  virtual ~RowSink() = default;

  // Is called in the scan's order, once for each row that is in range and passes the predicates. The scan's buckets are
  // locked meanwhile, so it must not wait, do I/O or call into the engine, and it must copy whatever it keeps of `row`.
  // It should spend what it copies from the slice's Budget. On an error, it keeps that and returns kYesAndFull.
  virtual Taken take(const RowView& row) = 0;
};

}  // namespace cellar

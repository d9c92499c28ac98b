#include "engine/tables/packing.h"

#include "engine/core/reclaimer.h"
#include "engine/tables/row_save.h"

namespace cellar {

WideRow::~WideRow() {
  Column column;
  for (auto at = columns.first(); at; at.next()) {
    prefetch(at.ahead(8));
    at->unpack(column);
    column.release_apart();
    std::free(at.get());
  }
}

std::shared_ptr<WideRow> take_wide(Bucket& bucket, const Row& row) {
  std::shared_ptr<WideRow> wide(&WideRow::of(row));
  bucket.usage.bytes -= wide->bytes;
  bucket.usage.cells -= wide->cells;
  if (wide->save != nullptr) wide->save->adopt(wide, wide->bytes);
  return wide;
}

void release_columns(Bucket& bucket, const Row& row) {
  if (row.kind == Row::kWide) {
    std::shared_ptr<WideRow> wide = take_wide(bucket, row);
    if (wide->bytes > Reclaimer::kLargestCollection && bucket.reclaimer != nullptr) {
      bucket.reclaimer->discard(std::move(wide));
    }
    return;
  }
  Column column;
  for (PackedReader reader(bucket.names, row); !reader.done();) {
    reader.next(column);
    column.erase({}, bucket);
  }
}

}  // namespace cellar

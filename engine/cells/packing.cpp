#include "engine/cells/packing.h"

namespace cellar {

void release_columns(Bucket& bucket, const Row& row) {
  Column column;
  if (row.kind == Row::kPacked) {
    for (PackedReader reader(bucket.names, row); !reader.done();) {
      reader.next(column);
      column.erase({}, bucket);
    }
    return;
  }
  const std::unique_ptr<WideRow> wide(&WideRow::of(row));
  for (auto at = wide->columns.first(); at; at.next()) {
    at->unpack(column);
    column.erase({}, bucket);
    bucket.usage.bytes -= at->bytes();
    std::free(at.get());
  }
  bucket.usage.bytes -= size_class(sizeof(WideRow)) + wide->columns.bytes();
}

}  // namespace cellar

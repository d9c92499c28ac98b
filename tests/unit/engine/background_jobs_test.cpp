#include "engine/catalog/background_jobs.h"

#include "engine/catalog/definitions.h"
#include "engine/core/column_index.h"
#include "engine/tables/row_operations.h"
#include "tests/support/test.h"

namespace cellar::test {

TEST_CASE("background work leaves an index to whoever waits for it, and finishes it once they have gone") {
  constexpr size_t kRows = 3000;
  Engine engine;
  Context context(engine);
  context.hold(GlobalLock::kExclusive);
  for (size_t row = 0; row < kRows; ++row) {
    Query query;
    PutRequest request;
    request.add(*query.use("f:n"), "1");
    REQUIRE(put_row(context, {"t", std::to_string(row)}, query, request));
  }
  const Table& table = *engine.find("t");
  const auto entries = [&] {
    size_t count = 0;
    for (uint32_t bucket = 0; bucket < table.bucket_count(); ++bucket) {
      count += table.indexes().front()->part(bucket).entries.size();
    }
    return count;
  };
  {
    IndexJob job("t", "f:n", true);
    REQUIRE_FALSE(must(job.run_slice(context)));
    const size_t after_one_slice = entries();
    CHECK(build_indexes(context));
    CHECK(entries() == after_one_slice);
  }
  while (!build_indexes(context)) {
  }
  CHECK(table.indexes().front()->state == ColumnIndex::kReady);
  CHECK(entries() == kRows);
}

}  // namespace cellar::test

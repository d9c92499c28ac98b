#pragma once

#include <string>
#include <vector>

#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "engine/tables/row_operations.h"
#include "tests/support/test.h"

namespace cellar::test {

// An engine, held exclusively, that keeps the records of its changes.
struct RecordedEngine final : EffectSink {
  RecordedEngine() { context.hold(GlobalLock::kExclusive); }

  Status reserve(size_t /*bytes*/) override { return {}; }
  void append(std::string_view record) override { records.emplace_back(record); }

  void put(RowAddress row, std::string_view column, std::string_view value) {
    Query query;
    PutRequest request;
    request.add(must(query.use(column)), value);
    must(put_row(context, row, query, request));
    context.commit();
  }

  void erase(RowAddress row) {
    must(erase_cells(context, row, Query()));
    context.commit();
  }

  // Lets `use` read or change a Redis key.
  void with_key(size_t database, std::string_view name, FunctionRef<void(Key&)> use) {
    Table& table = engine.database(database);
    const RowKey at = table.locate(name);
    {
      const BucketLock lock(context, table.bucket(at));
      Key key(context, table, at, Key::kWrite);
      use(key);
    }
    context.commit();
  }

  void set(size_t database, std::string_view name, std::string_view value) {
    with_key(database, name, [&](Key& key) { key.set_string(value, kNever); });
  }

  std::vector<std::string> records;
  Engine engine;
  Context context{engine, this};
};

}  // namespace cellar::test

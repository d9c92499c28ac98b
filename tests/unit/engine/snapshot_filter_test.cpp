#include <map>

#include "engine/catalog/apply.h"
#include "engine/catalog/snapshot_iterator.h"
#include "tests/unit/engine/recorded_engine.h"

namespace cellar::test {
namespace {

// Each row's or key's value, by "table/key". A database goes by its number.
using Contents = std::map<std::string, std::string>;

Contents contents_of(RecordedEngine& data) {
  Contents contents;
  Query query;
  const std::string_view column = must(query.use("f:q"));
  for (const auto& [id, shared] : data.engine.everything()) {
    const Table& table = *shared;
    const std::string prefix = (table.is_database() ? std::to_string(table.database_number()) : table.name()) + "/";
    for (Bucket& bucket : table.buckets()) {
      bucket.index.for_each([&](const Row* row) {
        contents[prefix + std::string(row->key())] =
            table.is_database() ? string_of(*row)
                                : RowView(data.context, table, bucket, row).newest(column)->version.value();
      });
    }
  }
  return contents;
}

// Loads a snapshot into a new engine, calling `meanwhile` before each record is read out.
Contents load_while(SnapshotIterator& snapshot, size_t tables, FunctionRef<void()> meanwhile) {
  RecordedEngine copy;
  must(apply_record(copy.context, snapshot.header()));
  Buffer record;
  for (meanwhile(); snapshot.next(record); meanwhile()) must(apply_record(copy.context, record.view()));
  CHECK(copy.engine.tables().size() == tables);
  return contents_of(copy);
}

}  // namespace

TEST_CASE("a filtered snapshot holds just the wanted tables and rows as they were at the cut, while writes go on") {
  constexpr size_t kRows = 200;
  RecordedEngine source;
  const auto write = [&](const std::string& key, const std::string& value) {
    for (const char* table : {"wanted", "other"}) source.put({table, key}, "f:q", value);
    for (const size_t database : {size_t{0}, size_t{1}}) source.set(database, key, value);
  };
  Contents expected;
  for (size_t row = 0; row < kRows; ++row) {
    const std::string number = std::to_string(row);
    // The first rows are large enough to be saved in parts.
    const std::string value = row == 0 ? std::string(300 * limits::kKiB, 'v') : "old " + number;
    write("in" + number, value);
    write("out" + number, value);
    expected["wanted/in" + number] = expected["1/in" + number] = value;
  }

  SnapshotIterator filtered(
      source.context, {.wants_table =
                           [](const Table& table) {
                             return table.is_database() ? table.database_number() == 1 : table.name() == "wanted";
                           },
                       .wants_row = [](TableId /*table*/, std::string_view key) { return key.starts_with("in"); }});
  size_t rounds = 0;
  const Contents loaded = load_while(filtered, 1, [&] {
    if (++rounds > kRows / 4) return;
    for (const std::string prefix : {"in", "out"}) {
      write(prefix + std::to_string(rounds - 1), "changed");
      write(prefix + " new " + std::to_string(rounds), "added");
      source.erase({"wanted", prefix + std::to_string(kRows - rounds)});
    }
  });
  CHECK(rounds > 10);
  CHECK((loaded == expected));

  // What one snapshot left out must not count as already saved in the next.
  const Contents everything = contents_of(source);
  SnapshotIterator whole(source.context);
  CHECK((load_while(whole, 2, [] {}) == everything));
}

}  // namespace cellar::test

#include <set>

#include "engine/catalog/alterations.h"
#include "engine/catalog/background_jobs.h"
#include "tests/unit/server/large/copy.h"

namespace cellar::test {
namespace {

std::string cell(size_t number) { return fmt::format("{:0200}", number); }
std::string qualified(std::string_view family, size_t number) { return fmt::format("{}:{:06}", family, number); }

void create_table(Local& local) {
  local.run(split("CTABLE CREATE t FAMILY f VERSIONS ALL FAMILY g VERSIONS ALL FAMILY z VERSIONS ALL COMPRESS zstd"));
}

void add_columns(Local& local, const std::string& row, size_t count, std::string_view family = "f") {
  local.fill({"CPUT", "t", row}, count, [&](size_t i, Request& request) {
    request.insert(request.end(), {qualified(family, i), cell(i)});
  });
}

void add_versions(Local& local, const std::string& row, const std::string& column, size_t count) {
  for (size_t i = 0; i < count; ++i) local.run({"CPUT", "t", row, column, cell(i), "TS", std::to_string(2 * i + 1)});
}

// A row of about 200 bytes for each of `count`, in one of the ways in which a row can be large.
void make_row(Local& local, std::string_view shape, size_t count) {
  if (shape == "columns") add_columns(local, "r", count);
  if (shape == "versions") add_versions(local, "r", "f:h", count);
  const std::string value = shape.ends_with("value") ? Random(1).text(count * 200, "abcdefgh") : "";
  if (shape == "value") local.run({"CPUT", "t", "r", "f:h", value});
  if (shape == "compressed value") local.run({"CPUT", "t", "r", "z:h", value});
}

void sweep(Local& local) {
  Context context(local.engine());
  context.hold(GlobalLock::kShared);
  for (ActiveExpiry expiry; !sweep_tables(context) || !expiry.run_slice(context);) {
  }
}

Request change_to_row(Random& random, const std::string& row, size_t count, size_t large_percent) {
  const size_t chosen = random.below(count + count / 8);
  const std::string column = qualified("f", chosen);
  const std::string history = random.one_of({"g:0", "g:1"});
  const std::string stamp = std::to_string(random.below(2 * count));
  const std::string text = random.text(random.percent(3) ? 40'000 : random.one_of<size_t>({3, 300}), "xyz");
  if (random.percent(large_percent)) {
    return random.one_of<Request>(
        {{"CDEL", "t", row, "ALL"},
         {"CDEL", "t", row, history},
         {"CDEL", "t", row, history, "UNTIL", stamp},
         {"CDEL", "t", row, history, "SINCE", stamp},
         {"CDEL", "t", row, "FAMILY", random.one_of({"f", "z"})},
         {"CEXPIRE", "t", row, history, "PX", "5"},
         {"CDELRANGE", "t", "PREFIX", row},
         {"CTABLE", "ALTER", "t", "FAMILY", "g", "VERSIONS", std::to_string(chosen + 1)},
         {"CTABLE", "ALTER", "t", "FAMILY", "z", "COMPRESS", random.one_of({"none", "zstd"})}});
  }
  return random.one_of<Request>({{"CPUT", "t", row, column, text},
                                 {"CPUT", "t", row, column, text, "PX", random.one_of({"3", "100000"})},
                                 {"CDEL", "t", row, column},
                                 {"CPUT", "t", row, history, text},
                                 {"CPUT", "t", row, history, text, "TS", stamp},
                                 {"CDEL", "t", row, history, "TS", stamp},
                                 {"CPUT", "t", row, "z:page", text, "TS", "1"},
                                 {"CAPPEND", "t", row, "f:blob", "more"}});
}

TEST_CASE("a snapshot holds large rows as they were at its cut, whatever happens to them between its steps") {
  constexpr size_t kCount = 1200;
  const std::vector<std::string> rows = {"wide", "deep", "both", "packed"};
  for (uint64_t start = seed(1); start < seed(1) + 4; ++start) {
    CAPTURE(start);
    Random random(start);
    Local local;
    create_table(local);
    for (const std::string row : {"wide", "both"}) add_columns(local, row, kCount);
    for (const std::string row : {"deep", "both"}) {
      for (const std::string column : {"g:0", "g:1"}) add_versions(local, row, column, kCount);
      local.run({"CPUT", "t", row, "g:1", "temporary", "EX", "1000"});
    }
    for (const std::string row : {"both", "packed"}) {
      local.run({"CPUT", "t", row, "z:page", random.text(500'000, "abc"), "TS", "1", "EX", "1000"});
      local.run({"CPUT", "t", row, "f:blob", random.text(300'000, "abc")});
    }
    // The second snapshot shows that the first left nothing marked as saved.
    for (const size_t large_percent : {start % 2, uint64_t{8}}) {
      const Contents at_cut = contents_of(local.client);
      SteppedSnapshot snapshot(local.client);
      for (size_t steps = 0; steps == 0 || snapshot.step(); ++steps) {
        for (size_t changes = random.below(steps < 60 ? 20 : 3); changes > 0; --changes) {
          local.run(change_to_row(random, rows[random.below(rows.size())], kCount, large_percent));
        }
        local.time.advance(1000);
        if (random.percent(10)) sweep(local);
        local.engine().reclaimer().free_discarded();
      }
      require_loads_to(snapshot, at_cut, random);
      CHECK(local.engine().reclaimer().lent_besides_largest() == 0);
    }

    // The running totals that let a large row go at once must have kept up with all of that.
    for (const std::string& row : rows) {
      const size_t live = local.run({"CGET", "t", row, "VERSIONS", "ALL"}).elements.size();
      CHECK(local.run({"CDEL", "t", row, "ALL"}).integer() == static_cast<int64_t>(live));
    }
    for (const Bucket& bucket : local.engine().find("t")->buckets())
      REQUIRE(bucket.usage.bytes + bucket.usage.cells == 0);
  }
}

TEST_CASE("a large row is saved in small records, and a write or a removal does not copy the rest of it") {
  const std::string shape = GENERATE("columns", "versions", "value", "compressed value");
  const std::string removal = GENERATE("CDEL t r ALL", "CDEL t r f:h z:h SINCE 100");
  CAPTURE(shape, removal);
  Random random(seed(1));
  Local local;
  create_table(local);
  // Larger than the 2 MiB that a snapshot may hold, so that copying it would make writers wait.
  make_row(local, shape, shape == "compressed value" ? 40'000 : 14'000);
  const Contents at_cut = contents_of(local.client);
  SteppedSnapshot snapshot(local.client);
  for (const std::string& command : {std::string("CPUT t r f:h new f:013000 new"), removal}) {
    local.run(split(command));
    CHECK_FALSE(snapshot.snapshot().is_behind());
    REQUIRE(snapshot.step());
  }
  require_loads_to(snapshot, at_cut, random);
  CHECK(snapshot.bytes() > 2 * limits::kMiB);
  CHECK(snapshot.largest_record() < 2 * SnapshotIterator::kRecordBytes);
}

TEST_CASE("a snapshot that breaks off gives no part of a large row or key") {
  Random random(seed(1));
  Local local;
  create_table(local);
  add_columns(local, "wide", 2000);
  local.run({"CPUT", "t", "packed", "f:small", "1", "f:large", std::string(400'000, 'v')});
  local.run({"SET", "string", std::string(400'000, 'v')});
  const Contents whole = contents_of(local.client);
  std::set<size_t> sizes;
  for (SteppedSnapshot snapshot(local.client); snapshot.step();) {
    Local copy;
    snapshot.load_into(copy.client, random);
    const Contents found = contents_of(copy.client);
    for (const auto& [name, value] : found) CHECK((value == whole.at(name)));
    sizes.insert(found.size());
  }
  CHECK(sizes.size() == 4);
}

TEST_CASE("a large row is freed in the background, whatever removed it") {
  const std::string shape = GENERATE("columns", "versions", "value");
  const std::string removal = GENERATE("CDEL t r ALL", "CDELRANGE t PREFIX r", "CONFIG SET maxmemory 100000");
  CAPTURE(shape, removal);
  Local local;
  create_table(local);
  local.run(split("CTABLE ALTER t CACHE yes"));
  local.run(split("CONFIG SET maxmemory-policy allkeys-random"));
  make_row(local, shape, shape == "value" ? 25'000 : 1000);
  local.run(split(removal));
  local.run(split("SET another v"));
  CHECK(local.engine().memory() < 20'000);
  CHECK(local.engine().reclaimer().free_discarded() == 1);
}

TEST_CASE("CDEL ALL takes a large row at once, and then counts only the versions that were live") {
  constexpr size_t kColumns = 40'000;
  Local local;
  create_table(local);
  add_columns(local, "r", kColumns);
  add_versions(local, "r", "g:h", 100);
  local.run(split("CEXPIRE t r f:000007 g:h PX 1"));
  local.run(split("CEXPIRE t r f:039999 PX 10"));
  local.time.advance(2000);

  REQUIRE_FALSE(local.client.start(split("CDEL t r ALL")));
  CHECK(BucketStats::of(*local.engine().find("t")).rows == 0);
  // Neither of these came before the deletion.
  local.time.advance(kMicrosPerSecond);
  {
    Context context(local.engine());
    context.hold(GlobalLock::kExclusive);
    Table& table = *local.engine().find("t");
    alter_table(context, table, must(SchemaChange{.dropped = {"f"}}.applied_to(table.schema())));
  }
  while (!local.client.run_slice()) {
  }
  CHECK(local.client.take_reply().integer() == kColumns - 1);
}

}  // namespace
}  // namespace cellar::test

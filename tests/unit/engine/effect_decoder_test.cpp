#include "engine/core/effect_decoder.h"

#include <random>
#include <set>

#include "engine/catalog/alterations.h"
#include "engine/catalog/definitions.h"
#include "engine/catalog/snapshot_iterator.h"
#include "engine/redis/list.h"
#include "tests/unit/engine/recorded_engine.h"

namespace cellar::test {
namespace {

struct EffectList final : EffectHandler {
  Status on_effect(const EffectHead& head, EffectFields& fields) override {
    heads.push_back(head);
    if (wants_fields) payloads.push_back(fields.bytes().value_or("malformed"));
    return {};
  }

  bool wants_fields = true;
  std::vector<EffectHead> heads;
  std::vector<std::string_view> payloads;
};

// The log and a snapshot of an engine that has made every kind of effect that is still written.
std::vector<std::string> records_of_every_kind() {
  RecordedEngine source;
  Engine& engine = source.engine;
  Context& context = source.context;
  const Expiry later = {.milliseconds = 3600000, .relative = true};
  source.put({"t", "a"}, "f:x", "1");
  source.put({"t", "b"}, "f:x", "2");
  source.put({"t", "large"}, "f:x", std::string(limits::kMiB, 'v'));
  Query query;
  PutRequest temporary;
  temporary.add(must(query.use("f:y")), "3");
  temporary.expiry = later;
  must(put_row(context, {"t", "a"}, query, temporary));
  must(expire_columns(context, {"t", "large"}, Query(), later));
  source.erase({"t", "b"});
  for (IndexJob job("t", "f:y", false); !must(job.run_slice(context));) {
  }
  source.set(0, "s", "text");
  source.with_key(0, "s", [](Key& key) { key.write_string(2, "more"); });
  source.with_key(0, "s", [&](Key& key) { key.set_deadline(context.now() + kMicrosPerSecond); });
  source.with_key(0, "s", [](Key& key) { key.erase(); });
  source.with_key(0, "list", [](Key& key) {
    key.change<List>([](List& list, Buffer* changes) { list.push(List::kFront, "item", changes); });
  });
  source.with_key(0, "list",
                  [&](Key& key) { source.with_key(1, "moved", [&](Key& target) { target.move_from(key); }); });
  {
    SnapshotIterator snapshot(context);
    source.append(snapshot.header());
    for (Buffer record; snapshot.next(record);) source.append(record.view());
  }
  engine.swap_databases(context, 0, 1);
  engine.drop_index(context, *engine.find("t"), must(query.use("f:y")));
  engine.truncate(context, *engine.find("t"));
  engine.drop(context, *engine.find("t"));
  return_clock(context, context.now() - 1);
  context.commit();
  return source.records;
}

}  // namespace

TEST_CASE("the decoder gives each effect's kind, table, row and fields") {
  RecordedEngine source;
  {
    const Context::AtomicScope transaction(source.context);
    source.put({"t", "row"}, "f:q", "value");
    source.set(3, "key", "text");
  }
  source.context.commit();
  REQUIRE(source.records.size() == 1);
  const Table& table = *source.engine.find("t");

  EffectList list;
  must(decode_record(source.records[0], list));
  REQUIRE(list.heads.size() == 3);
  CHECK(list.heads[0].kind == Effect::kDefineTable);
  CHECK(list.heads[0].table == table.id());
  CHECK(ByteReader(list.payloads[0]).string() == "t");
  CHECK(list.heads[1].kind == Effect::kPut);
  CHECK(list.heads[1].table == table.id());
  CHECK(list.heads[1].bucket == table.locate("row").bucket);
  CHECK(list.heads[1].key == "row");
  CHECK(list.payloads[1].ends_with(std::string_view("\1\3f\0q\5value", 11)));
  CHECK(list.heads[2].kind == Effect::kSetString);
  CHECK(list.heads[2].table == source.engine.database(3).id());
  CHECK(list.heads[2].key == "key");
  CHECK(list.payloads[2] == std::string_view("\0\4text", 6));
}

TEST_CASE("the decoder finds the end of every kind of effect") {
  std::set<int> kinds;
  for (const std::string& record : records_of_every_kind()) {
    EffectList once;
    must(decode_record(record, once));
    for (const EffectHead& head : once.heads) kinds.insert(static_cast<int>(head.kind));
    // With the effects repeated, reading too much of the last one would show as well as reading too little.
    EffectList twice;
    twice.wants_fields = false;
    must(decode_record(record + record.substr(RecordHeader::kSize), twice));
    CHECK(twice.heads.size() == 2 * once.heads.size());
  }
  CHECK(kinds == std::set{1, 2, 3, 4, 5, 6, 7, 8, 16, 17, 18, 20, 21, 24, 25, 26, 32, 33, 34, 35, 36});
}

TEST_CASE("the decoder knows that a column restored by format 1 has only one deadline") {
  Buffer fields;
  fields.put_varint(1);
  fields.put_string(std::string_view("f\0q", 3));
  put_deadline(fields, 1000);
  fields.put_varint(1);
  fields.put_signed(-5);
  fields.put_string("value");
  Buffer record;
  record.put_fixed(Timestamp{10});
  record.put_fixed(Scope::kBucket);
  put_row_effect(record, Effect::kRestoreCellsFormat1, 16, 0, "row");
  record.append(fields.view());

  EffectList list;
  must(decode_record(record.view(), list));
  CHECK(list.payloads == std::vector{fields.view()});
}

TEST_CASE("the decoder takes any bytes, and refuses an effect that is cut short or unknown") {
  const uint64_t random_seed = seed(14);
  CAPTURE(random_seed);
  std::mt19937_64 random(random_seed);
  for (const std::string& record : records_of_every_kind()) {
    EffectList list;
    CHECK_FALSE(decode_record(record.substr(0, record.size() - 1), list));
    CHECK(decode_record(record + std::string("\xff\0\0\0", 4), list).message() ==
          "a change of kind 255 is malformed or unknown");
    for (int round = 0; round < 50; ++round) {
      std::string damaged = record.substr(0, 200);
      damaged[random() % damaged.size()] = static_cast<char>(random());
      EffectList seen;
      if (!decode_record(damaged, seen) || seen.heads.empty()) continue;
      CHECK(seen.payloads.back().end() == std::string_view(damaged).end());
    }
  }
}

}  // namespace cellar::test

#include "engine/core/bucket_lock.h"
#include "persistence/rdb/file_reader.h"
#include "persistence/rdb/value_reader.h"
#include "persistence/rdb/value_writer.h"
#include "tests/support/manual_time.h"

namespace {

using namespace cellar;

// Whatever was accepted must also load from Cellar's own log, and from the payload that DUMP would give.
void check_round_trips(const Key& key) {
  if (key.type() != Type::kString) {
    const std::unique_ptr<Object> copy = make_object(key.type());
    key.object()->save([&](std::string_view changes) {
      ByteReader in(changes);
      copy->apply(in, nullptr);
      CELLAR_ASSERT(in.ok());
    });
  }
  for (const rdb::Target target : {rdb::Target::kAuto, rdb::Target::kValkey}) {
    rdb::Output out({.rdb_target = target});
    CELLAR_ASSERT(rdb::write_value(out, key, false));
    rdb::Input in(out.bytes().view());
    const rdb::Value value = rdb::Value::read(in, in.fixed<rdb::Tag>(), out.version());
    CELLAR_ASSERT(in.ok() && in.done() && !value.is_empty());
    CELLAR_ASSERT(key.type() == Type::kString ? value.string == key.string() : value.object->type() == key.type());
  }
}

}  // namespace

// The input is a file. Its values are read as RESTORE reads a payload's.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  test::ManualTime time;
  Engine engine(time);
  rdb::Input in({reinterpret_cast<const char*>(data), size});
  static_cast<void>(rdb::read_file(in, &engine, {.verifies_checksum = false}, [] { return Status(); }));

  // The keys before a fault are there too.
  Context context(engine);
  context.defer_expiry();
  context.hold(GlobalLock::kExclusive);
  for (const auto& [id, database] : engine.everything()) {
    for (Bucket& bucket : database->buckets()) {
      const BucketLock lock(context, bucket);
      Table& table = *database;
      bucket.index.for_each(
          [&](const Row* row) { check_round_trips(Key(context, table, table.locate(row->key()), Key::kPeek)); });
    }
  }
  return 0;
}

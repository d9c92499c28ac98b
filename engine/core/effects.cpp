#include "engine/core/effects.h"

#include "base/limits.h"
#include "engine/core/context.h"
#include "engine/redis/key.h"
#include "engine/tables/row_writer.h"

namespace cellar {
namespace {

struct NamedRow {
  Table* table;
  RowKey at;
};

Result<NamedRow> take_row(const Context& context, ByteReader& in) {
  const TableId id = in.varint();
  const uint8_t bucket = in.byte();
  const std::string_view key = in.string();
  Table* table = context.engine().table_by_id(id);
  if (!in.ok() || table == nullptr || bucket >= table->bucket_count()) {
    return error("a change names table {} or its bucket {}, which does not exist", id, bucket);
  }
  return NamedRow{table, {key, hash_key(key), bucket}};
}

Status apply_move(Context& context, const NamedRow& from, ByteReader& in) {
  const NamedRow to = CELLAR_TRY(take_row(context, in));
  Bucket* buckets[] = {&from.table->bucket(from.at), &to.table->bucket(to.at)};
  const bool one_bucket = buckets[0] == buckets[1];
  if (!from.table->is_database() || !to.table->is_database() || (one_bucket && from.at.key == to.at.key)) {
    in.fail();
    return {};
  }
  if (std::less<>()(buckets[1], buckets[0])) std::swap(buckets[0], buckets[1]);
  const BucketLock lock(context, std::span(buckets, one_bucket ? 1 : 2));
  Key source(context, *from.table, from.at, Key::kWrite);
  if (!source.exists() || source.object() == nullptr) in.fail();
  if (in.ok()) Key(context, *to.table, to.at, Key::kWrite).take_object_of(source);
  return {};
}

Status apply_to_row(Context& context, Effect effect, ByteReader& in) {
  const auto [table, at] = CELLAR_TRY(take_row(context, in));
  if (effect == Effect::kMoveObject) return apply_move(context, {table, at}, in);
  if (effect == Effect::kBeginParts || effect == Effect::kEndParts) {
    context.engine().partial_loads().count(*table, at, effect == Effect::kBeginParts ? 1 : -1);
    return {};
  }
  const BucketLock lock(context, table->bucket(at));
  if (table->is_database()) return Key(context, *table, at, Key::kWrite).apply(effect, in);
  CELLAR_TRY(check_row_key(at.key));
  return RowWriter(context, *table, at).apply(effect, in);
}

}  // namespace

Result<RecordHeader> RecordHeader::of(std::string_view record) {
  ByteReader in(record);
  RecordHeader header{in.fixed<Timestamp>(), static_cast<Scope>(in.varint(1)), 0};
  if (!in.ok() || header.time < 0 || header.time > limits::kTimestamp) return error("a record's header is malformed");
  in.byte();
  in.varint();
  header.bucket = in.byte();
  return header;
}

Status apply_record(Context& context, std::string_view record) {
  const RecordHeader header = CELLAR_TRY(RecordHeader::of(record));
  const Context::Replay replay(context, header.time);
  for (ByteReader in(record.substr(RecordHeader::kSize)); !in.done();) {
    const auto effect = static_cast<Effect>(in.byte());
    if (effect >= Effect::kPut) {
      CELLAR_TRY(apply_to_row(context, effect, in));
    } else if (header.scope == Scope::kEngine) {
      CELLAR_TRY(context.engine().apply(context, effect, in));
    } else {
      in.fail();
    }
    if (!in.ok()) return error("a change of kind {} is malformed or unknown", static_cast<int>(effect));
  }
  return {};
}

}  // namespace cellar

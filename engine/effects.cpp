#include "engine/effects.h"

#include "base/limits.h"
#include "engine/cells/row_writer.h"
#include "engine/context.h"
#include "engine/types/key.h"

namespace cellar {
namespace {

Status apply_to_row(Context& context, Effect effect, ByteReader& in) {
  const TableId id = in.varint();
  const uint8_t bucket = in.byte();
  const std::string_view key = in.string();
  Table* table = context.engine().table_by_id(id);
  if (!in.ok() || table == nullptr || bucket >= table->buckets().size()) {
    return error("a change names table {} or its bucket {}, which does not exist", id, bucket);
  }
  const RowKey at{key, hash_key(key), bucket};
  const BucketLock lock(context, table->bucket(at));
  if (table->is_database()) return Key(context, *table, at, Key::kWrite).apply(effect, in);
  CELLAR_TRY(check_row_key(key));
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

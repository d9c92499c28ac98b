#include "engine/locate_ahead.h"

#include "engine/keys/md5.h"

namespace cellar {
namespace {

void prefetch_rows(std::span<const Upcoming> batch) {
  // A bucket that is busy is passed over: waiting would cost more than the prefetch saves.
  const auto each_index = [&](auto visit) {
    for (const auto& [table, hint] : batch) {
      if (table == nullptr) continue;
      Bucket& bucket = table->bucket(hint.at);
      if (!bucket.lock.try_lock()) continue;
      visit(bucket, hint.at.hash);
      bucket.lock.unlock();
    }
  };
  each_index([](const Bucket& bucket, uint64_t hash) { bucket.index.prefetch_slot(hash); });
  each_index([](const Bucket& bucket, uint64_t hash) {
    const size_t usual_size = bucket.usage.bytes / std::max<size_t>(bucket.index.size(), 1);
    bucket.index.prefetch_item(hash, std::min(usual_size + kCacheLine / 2, 6 * kCacheLine));
  });
}

}  // namespace

void locate_ahead(std::span<Upcoming> batch) {
  std::string_view sources[kMostUpcoming];
  uint16_t heads[kMostUpcoming];
  size_t salted = 0;
  for (const auto& [table, hint] : batch) {
    if (table != nullptr && !table->is_database()) sources[salted++] = table->schema().salt.source(hint.at.key);
  }
  if (salted > 0) md5_heads({sources, salted}, heads);

  salted = 0;
  for (auto& [table, hint] : batch) {
    if (table == nullptr) continue;
    const std::string_view key = hint.at.key;
    hint = {table->id(), table->is_database()
                             ? table->locate(key)
                             : RowKey{key, hash_key(key), bucket_of(heads[salted++], table->schema().buckets)}};
  }
  prefetch_rows(batch);
}

void prefetch_records(const Engine& engine, std::span<const std::string_view> records) {
  Upcoming batch[kMostUpcoming];
  size_t size = 0;
  for (const std::string_view record : records) {
    ByteReader in(record);
    in.bytes(RecordHeader::kSize);
    if (in.fixed<Effect>() < Effect::kPut) continue;
    const Table* table = engine.table_by_id(in.varint());
    const uint8_t bucket = in.byte();
    const std::string_view key = in.string();
    if (!in.ok() || table == nullptr || bucket >= table->buckets().size()) continue;
    batch[size++] = {table, {table->id(), {key, hash_key(key), bucket}}};
  }
  prefetch_rows({batch, size});
}

}  // namespace cellar

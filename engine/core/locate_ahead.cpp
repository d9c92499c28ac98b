#include "engine/core/locate_ahead.h"

#include "engine/core/effect_decoder.h"
#include "engine/keys/md5.h"

namespace cellar {
namespace {

constexpr size_t kMostPrefetched = 24 * kCacheLine;

void prefetch_rows(std::span<const Upcoming> batch) {
  // A bucket that is busy is passed over: waiting would cost more than the prefetch saves.
  const auto each_bucket = [&](auto visit) {
    for (const auto& [table, hint] : batch) {
      Bucket* bucket = table != nullptr ? table->find_bucket(hint.at.bucket) : nullptr;
      if (bucket == nullptr || !bucket->lock.try_lock()) continue;
      visit(table, *bucket, hint.at.hash);
      bucket->lock.unlock();
    }
  };
  each_bucket([](const Table* /*table*/, const Bucket& bucket, uint64_t hash) { bucket.index.prefetch_slot(hash); });

  std::pair<const char*, size_t> rows[kMostUpcoming];
  size_t found = 0;
  const Table* sized = nullptr;
  size_t usual_size = 0;
  each_bucket([&](const Table* table, const Bucket& bucket, uint64_t hash) {
    if (std::exchange(sized, table) != table) usual_size = std::min(bucket.usual_row_size(), kMostPrefetched);
    const auto* row = static_cast<const char*>(bucket.index.likely_item(hash));
    rows[found++] = {row, reinterpret_cast<uintptr_t>(row) % kCacheLine + usual_size};
  });
  // With nothing between them, the processor translates several addresses at once. Spreading them among the commands
  // is slower.
  for (const auto& [row, size] : std::span(rows, found)) prefetch(row, size);
}

}  // namespace

void locate_ahead(std::span<Upcoming> batch) {
  std::string_view sources[kMostUpcoming];
  uint16_t heads[kMostUpcoming];
  size_t salted = 0;
  for (Upcoming& upcoming : batch) {
    // Its rows may move before their commands come.
    if (upcoming.table != nullptr && upcoming.table->move() != nullptr) upcoming.table = nullptr;
    const Table* table = upcoming.table;
    if (table != nullptr && !table->is_database())
      sources[salted++] = table->schema().salt.source(upcoming.hint.at.key);
  }
  if (salted > 0) md5_heads({sources, salted}, heads);

  salted = 0;
  for (Upcoming& upcoming : batch) {
    const Table* table = upcoming.table;
    if (table == nullptr) continue;
    RowKey& at = upcoming.hint.at;
    upcoming.hint.table = table->layout();
    at.hash = hash_key(at.key);
    at.bucket = bucket_of(table->is_database() ? database_head(at.key) : heads[salted++], table->schema().buckets);
  }
  prefetch_rows(batch);
}

void prefetch_records(const Engine& engine, std::span<const std::string_view> records) {
  Upcoming batch[kMostUpcoming];
  size_t size = 0;
  for (const std::string_view record : records) {
    const std::optional<EffectHead> head = first_effect(record);
    if (!head || !head->has_row()) continue;
    const Table* table = engine.table_by_id(head->table);
    if (table == nullptr || head->bucket >= table->bucket_count()) continue;
    batch[size++] = {table, {table->id(), {head->key, hash_key(head->key), head->bucket}}};
  }
  prefetch_rows({batch, size});
}

}  // namespace cellar

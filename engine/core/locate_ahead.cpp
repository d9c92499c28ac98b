#include "engine/core/locate_ahead.h"

#include "engine/core/effect_decoder.h"
#include "engine/keys/md5.h"

namespace cellar {

RowsAhead::RowsAhead(std::span<const Upcoming> batch) : size_(batch.size()) {
  constexpr size_t kMostPrefetched = 12 * kCacheLine;
  // A bucket that is busy is passed over: waiting would cost more than the prefetch saves.
  const auto each_bucket = [&](auto visit) {
    for (size_t place = 0; place < size_; ++place) {
      const auto& [table, hint] = batch[place];
      Bucket* bucket = table != nullptr ? table->find_bucket(hint.at.bucket) : nullptr;
      if (bucket == nullptr || !bucket->lock.try_lock()) continue;
      visit(place, *bucket, hint.at.hash);
      bucket->lock.unlock();
    }
  };
  each_bucket([](size_t /*place*/, const Bucket& bucket, uint64_t hash) { bucket.index.prefetch_slot(hash); });

  std::fill_n(rows_, size_, Extent{});
  const Table* sized = nullptr;
  size_t usual_size = 0;
  each_bucket([&](size_t place, const Bucket& bucket, uint64_t hash) {
    if (std::exchange(sized, batch[place].table) != batch[place].table)
      usual_size = std::min(bucket.usual_row_size(), kMostPrefetched);
    const auto* row = static_cast<const char*>(bucket.index.likely_item(hash));
    rows_[place] = {row, reinterpret_cast<uintptr_t>(row) % kCacheLine + usual_size};
  });
  for (size_t place = 0; place < std::min(kLead, size_); ++place) prefetch(rows_[place].start, rows_[place].size);
  // This has every row's address translated at once. Their lines come later, a few commands ahead of each.
  for (size_t place = kLead; place < size_; ++place) prefetch(rows_[place].start);
}

RowsAhead locate_ahead(std::span<Upcoming> batch) {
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
  return RowsAhead(batch);
}

RowsAhead prefetch_records(const Engine& engine, std::span<const std::string_view> records) {
  Upcoming batch[kMostUpcoming];
  for (size_t place = 0; place < records.size(); ++place) {
    const std::optional<EffectHead> head = first_effect(records[place]);
    if (!head || !head->has_row()) continue;
    const Table* table = engine.table_by_id(head->table);
    if (table == nullptr || head->bucket >= table->bucket_count()) continue;
    batch[place] = {table, {table->id(), {head->key, hash_key(head->key), head->bucket}}};
  }
  return RowsAhead({batch, records.size()});
}

}  // namespace cellar

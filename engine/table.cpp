#include "engine/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "engine/cells/column_index.h"
#include "engine/keys/md5.h"

namespace cellar {
namespace {

std::atomic<uint64_t> tables_made = 0;

}  // namespace

Table::Table(TableId id, std::string name, Schema schema, Timestamp stamp_floor)
    : id_(id),
      serial_(++tables_made),
      name_(std::move(name)),
      bucket_count_(schema.buckets),
      buckets_(std::make_unique<Bucket[]>(schema.buckets)) {
  redefine(std::move(schema), 0);
  for (Bucket& bucket : buckets()) {
    bucket.ordered = !is_database();
    bucket.stamps.fill(stamp_floor);
  }
}

CELLAR_FLATTEN uint16_t database_head(std::string_view key) {
  return static_cast<uint16_t>(XXH3_64bits(key.data(), key.size()) >> 48);
}

RowKey Table::locate(std::string_view key) const {
  const uint16_t head = is_database() ? database_head(key) : md5_head(schema_.salt.source(key));
  return {key, hash_key(key), bucket_of(head, schema_.buckets)};
}

ColumnIndex* Table::index_on(std::string_view column) const {
  const auto found =
      std::partition_point(indexes_.begin(), indexes_.end(), [&](const auto& index) { return index->column < column; });
  return found != indexes_.end() && (*found)->column == column ? found->get() : nullptr;
}

bool Table::changes_limits(const Schema& schema) const {
  return std::any_of(schema_.families.begin(), schema_.families.end(), [&](const Family& old) {
    const Family* now = schema.find(old.name);
    return now == nullptr || now->versions != old.versions || now->min_versions != old.min_versions ||
           now->ttl_seconds != old.ttl_seconds || now->compress != old.compress;
  });
}

void Table::redefine(Schema schema, Timestamp now) {
  if (changes_limits(schema)) {
    CELLAR_ASSERT(buckets_to_sweep == 0);
    former_schema_ = schema_;
    // A dropped family must stay dropped in rows not yet swept, even if a write then adds one of the same name.
    std::erase_if(former_schema_.families, [&](const Family& old) { return schema.find(old.name) == nullptr; });
    altered_at_ = now;
    rules_mark_ = !rules_mark_;
    ++alterations_;
    for (Bucket& bucket : buckets()) bucket.sweep_cursor = 0;
    buckets_to_sweep = buckets().size();
  }
  schema_ = std::move(schema);
  ages_ = std::any_of(schema_.families.begin(), schema_.families.end(),
                      [](const Family& family) { return family.ttl_seconds > 0; });
}

BucketStats BucketStats::of(Bucket& bucket) {
  bucket.lock.lock();
  const BucketStats stats{bucket.index.size(), bucket.usage.cells, bucket.usage.deadlines,
                          bucket.bytes(),      bucket.reads,       bucket.writes};
  bucket.lock.unlock();
  return stats;
}

BucketStats BucketStats::of(const Table& table) {
  BucketStats total;
  for (Bucket& bucket : table.buckets()) {
    const BucketStats stats = of(bucket);
    total.rows += stats.rows;
    total.cells += stats.cells;
    total.deadlines += stats.deadlines;
    total.bytes += stats.bytes;
    total.reads += stats.reads;
    total.writes += stats.writes;
  }
  return total;
}

}  // namespace cellar

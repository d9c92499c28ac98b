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

std::unique_ptr<const Table> Table::copy_rules() const {
  auto copy = std::make_unique<Table>(id_, name_, schema_, 0);
  copy->alterations_ = alterations_;
  copy->unswept_ = unswept_;
  return copy;
}

std::span<const Table::Alteration> Table::alterations_since(uint8_t mark) const {
  return std::span(unswept_).last((alterations_ - mark) % kRulesMarks);
}

bool Table::had_passed(Deadline deadline, uint8_t mark) const {
  const auto missed = alterations_since(mark);
  return std::any_of(missed.begin(), missed.end(), [&](const Alteration& one) { return has_passed(deadline, one.at); });
}

bool Table::recodes(const Family& family) const {
  return std::any_of(unswept_.begin(), unswept_.end(), [&](const Alteration& alteration) {
    const Family* former = alteration.before.find(family.name);
    return former != nullptr && former->compress != family.compress;
  });
}

void Table::start_sweep(const Schema& after, Timestamp now) {
  CELLAR_ASSERT(can_start_sweep());
  if (buckets_to_sweep == 0) unswept_.clear();
  Schema& before = unswept_.emplace_back(Alteration{schema_, now}).before;
  // A dropped family must stay dropped in rows not yet swept, even if a write then adds one of the same name.
  std::erase_if(before.families, [&](const Family& old) { return after.find(old.name) == nullptr; });
  ++alterations_;
  recodes_ =
      std::any_of(after.families.begin(), after.families.end(), [&](const Family& family) { return recodes(family); });
  sweep_positions.assign(buckets().size(), SweepPosition());
  buckets_to_sweep = buckets().size();
}

void Table::redefine(Schema schema, Timestamp now) {
  if (changes_limits(schema)) start_sweep(schema, now);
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

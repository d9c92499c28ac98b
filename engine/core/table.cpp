#include "engine/core/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "engine/core/column_index.h"
#include "engine/keys/md5.h"

namespace cellar {
namespace {

constexpr uintptr_t kNoReads = 1;
// A bucket itself, and its batch of changes to its order.
constexpr int64_t kBucketBytes = size_class(sizeof(Bucket)) + SkipListCore::kMostChanges * sizeof(SkipListCore::Change);
// A table's entries in the engine's maps.
constexpr size_t kListingBytes = 192;

std::atomic<uint64_t> tables_made = 0;

size_t schema_bytes(const Schema& schema) {
  size_t bytes = schema.families.capacity() * sizeof(Family);
  for (const Family& family : schema.families) bytes += family.name.size();
  return bytes;
}

}  // namespace

Table::Table(TableId id, std::string name, Schema schema, Timestamp stamp_floor)
    : id_(id),
      serial_(++tables_made),
      layout_(serial_),
      name_(std::move(name)),
      is_database_(name_.empty()),
      stamp_floor_(stamp_floor) {
  grow_to(schema.buckets);
  redefine(std::move(schema), 0);
  for (uint32_t number = 0; is_database() && number < bucket_count_; ++number) make_bucket(number);
}

void Table::grow_to(uint32_t buckets) {
  if (buckets <= bucket_count_) return;
  Slot* grown = slot_arrays_.emplace_back(std::make_unique<Slot[]>(buckets)).get();
  for (uint32_t number = 0; number < buckets; ++number)
    grown[number] = number < bucket_count_ ? slot(number).load() : kNoReads;
  slots_ = grown;
  bucket_count_ = buckets;
  if (!sweep_positions.empty()) sweep_positions.resize(buckets);
  for (const auto& index : indexes_) index->grow_to(buckets);
}

void Table::start_move(const Schema& after, std::string last) {
  CELLAR_ASSERT(move_ == nullptr);
  layout_ = ++tables_made;
  grow_to(after.buckets);
  if (!last.empty()) move_ = std::make_unique<Move>(Move{schema_.salt, schema_.buckets, {}, std::move(last)});
}

Table::~Table() {
  for (const Bucket& bucket : buckets()) delete &bucket;
}

Bucket& Table::make_bucket(uint32_t number) const {
  auto made = std::make_unique<Bucket>();
  made->number = number;
  made->ordered = !is_database();
  made->stamps.fill(stamp_floor_);
  made->reclaimer = reclaimer_;
  made->next_expiry.set_parent(next_expiry);
  for (uintptr_t held = slot(number);;) {
    if (Bucket* other = bucket_in(held)) return *other;
    made->reads = held / 2;
    if (slot(number).compare_exchange_weak(held, reinterpret_cast<uintptr_t>(made.get()))) break;
  }
  count(kBucketBytes);
  return *made.release();
}

Bucket* Table::count_read(uint32_t number) const {
  uintptr_t held = slot(number);
  while (bucket_in(held) == nullptr && !slot(number).compare_exchange_weak(held, held + 2)) {
  }
  return bucket_in(held);
}

void Table::join(Reclaimer& reclaimer, Alarm& engine_expiry, std::atomic<int64_t>& memory) {
  reclaimer_ = &reclaimer;
  for (Bucket& bucket : buckets()) bucket.reclaimer = &reclaimer;
  next_expiry.set_parent(engine_expiry);
  if (is_database()) return;
  memory_ = &memory;
  memory += overhead_;
}

void Table::leave() {
  if (memory_ != nullptr) *std::exchange(memory_, nullptr) -= overhead_;
}

void Table::count(int64_t bytes) const {
  overhead_ += bytes;
  if (memory_ != nullptr) *memory_ += bytes;
}

void Table::count_definition() {
  size_t bytes =
      sizeof(Table) + kListingBytes + 2 * name_.size() + schema_bytes(schema_) + bucket_count_ * sizeof(Slot);
  for (const Alteration& alteration : unswept_) bytes += sizeof alteration + schema_bytes(alteration.before);
  bytes += sweep_positions.capacity() * sizeof sweep_positions[0];
  for (const auto& index : indexes_) {
    bytes += sizeof(ColumnIndex) + index->column.size() +
             bucket_count_ * (sizeof(void*) + size_class(sizeof(ColumnIndex::Part)));
  }
  count(static_cast<int64_t>(bytes - std::exchange(definition_bytes_, bytes)));
}

ColumnIndex& Table::add_index(std::string_view column, bool numeric) {
  const auto place =
      std::find_if(indexes_.begin(), indexes_.end(), [&](const auto& other) { return other->column > column; });
  ColumnIndex& index = **indexes_.insert(place, std::make_shared<ColumnIndex>(column, numeric, bucket_count()));
  // A build ends when it finishes its last bucket, so there must be one. Any that are made later start out indexed.
  bucket(0);
  for (uint32_t number = 0; number < bucket_count_; ++number) {
    if (find_bucket(number) != nullptr) continue;
    index.part(number).build_cursor.reset();
    --index.parts_to_build;
  }
  count_definition();
  return index;
}

CELLAR_FLATTEN uint16_t database_head(std::string_view key) {
  return static_cast<uint16_t>(XXH3_64bits(key.data(), key.size()) >> 48);
}

RowKey Table::locate(std::string_view key) const {
  if (move_ != nullptr && key >= move_->first && key <= move_->last) [[unlikely]] {
    return {key, hash_key(key), bucket_of(md5_head(move_->salt.source(key)), move_->buckets)};
  }
  return {key, hash_key(key), final_bucket(key)};
}

uint32_t Table::final_bucket(std::string_view key) const {
  return bucket_of(is_database() ? database_head(key) : md5_head(schema_.salt.source(key)), schema_.buckets);
}

ColumnIndex* Table::index_on(std::string_view column) const {
  const auto is_before = [&](const auto& index) { return compare_bytes(index->column, column) < 0; };
  const auto found = std::partition_point(indexes_.begin(), indexes_.end(), is_before);
  return found != indexes_.end() && same_bytes((*found)->column, column) ? found->get() : nullptr;
}

const ColumnIndex* Table::working_index_on(std::string_view column) const {
  const ColumnIndex* index = index_on(column);
  return index != nullptr && index->state != ColumnIndex::kFailed ? index : nullptr;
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
  buckets_to_sweep = 0;
  for (const Bucket& bucket : buckets()) {
    sweep_positions.resize(bucket_count_);
    sweep_positions[bucket.number].emplace();
    ++buckets_to_sweep;
  }
  count_definition();
}

void Table::redefine(Schema schema, Timestamp now) {
  if (changes_limits(schema)) start_sweep(schema, now);
  schema_ = std::move(schema);
  ages_ = std::any_of(schema_.families.begin(), schema_.families.end(),
                      [](const Family& family) { return family.ttl_seconds > 0; });
  count_definition();
}

BucketStats BucketStats::of(const Table& table, uint32_t number) {
  const uintptr_t slot = table.slot(number).load(std::memory_order_acquire);
  if (Table::bucket_in(slot) == nullptr) return {.reads = slot / 2};
  Bucket& bucket = *Table::bucket_in(slot);
  bucket.lock.lock();
  const BucketStats stats{bucket.index.size(), bucket.usage.cells, bucket.usage.deadlines, bucket.bytes(),
                          bucket.reads,        bucket.writes,      bucket.expiring_hashes};
  bucket.lock.unlock();
  return stats;
}

BucketStats BucketStats::of(const Table& table) {
  BucketStats total;
  for (uint32_t number = 0; number < table.bucket_count(); ++number) {
    const BucketStats stats = of(table, number);
    total.rows += stats.rows;
    total.cells += stats.cells;
    total.deadlines += stats.deadlines;
    total.bytes += stats.bytes;
    total.reads += stats.reads;
    total.writes += stats.writes;
    total.expiring_hashes += stats.expiring_hashes;
  }
  return total;
}

}  // namespace cellar

#include "engine/catalog/snapshot_iterator.h"

#include "engine/catalog/background_jobs.h"
#include "engine/catalog/row_moves.h"
#include "engine/containers/merge.h"
#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "engine/tables/row_save.h"

namespace cellar {
namespace {

constexpr size_t kRowsInRecord = 2048;
constexpr size_t kRowsInStep = 8;
// Partial saves take turns of this many records, so that a huge one does not keep what others hold from being freed.
constexpr size_t kStepsInTurn = 32;
// A snapshot may hold a twentieth as much memory as the data.
constexpr size_t kHeldShare = 20;
constexpr size_t kLeastHeld = 2 * limits::kMiB;

}  // namespace

SnapshotIterator::SnapshotIterator(Context& context, SnapshotFilter filter)
    : RunningSnapshot(context.engine(), context.now()), filter_(std::move(filter)), memory_at_cut_(engine().memory()) {
  CELLAR_ASSERT(context.is_exclusive());
  while (!sweep_tables(context) || !move_rows(context)) {
  }
  header_.put_fixed(time());
  header_.put_fixed(Scope::kEngine);
  const auto wanted = [&](const Table& table) { return !filter_.wants_table || filter_.wants_table(table); };
  engine().describe(header_, wanted, filter_.is_one_table);
  engine().snapshot = this;
  for (const auto& [id, table] : context.engine().everything()) {
    if (!wanted(*table)) continue;
    if (filter_.is_live_only) rules_ = table->copy_rules();
    for (Bucket& bucket : table->buckets()) {
      if (bucket.index.empty()) continue;
      // Rows that join the order later are new, or were saved before they moved.
      const BucketLock lock(context, bucket);
      bucket.update_order();
      bucket.snapshot_mark = !bucket.snapshot_mark;
      if (walks_.empty() || !filter_.is_in_key_order) walks_.push_back({table});
      walks_.back().buckets.push_back(&bucket);
    }
  }
}

SnapshotIterator::~SnapshotIterator() {
  Buffer discarded;
  while (next(discarded)) {
  }
  if (engine().snapshot == this) engine().snapshot = nullptr;
}

bool SnapshotIterator::is_behind() const {
  size_t held = queued_.load(std::memory_order_relaxed);
  // What has been removed but is still to be saved costs nothing more until new data has taken its place.
  if (const size_t lent = engine().reclaimer().lent_besides_largest(); lent > 0) {
    held += lent - std::min(lent, memory_at_cut_ - std::min(memory_at_cut_, engine().memory()));
  }
  return held > std::max(memory_at_cut_ / kHeldShare, kLeastHeld);
}

void SnapshotIterator::start_record(Buffer& record, size_t bytes) const {
  record.clear();
  record.reserve(bytes + bytes / 8);
  record.put_fixed(time());
  record.put_fixed(Scope::kEngine);
}

void SnapshotIterator::save(Table& table, Bucket& bucket, uint32_t number, Row& row, Buffer& out) {
  if (row.snapshot_mark == bucket.snapshot_mark) return;
  row.snapshot_mark = bucket.snapshot_mark;
  if (filter_.wants_row && !filter_.wants_row(table.id(), row.key())) return;
  const SavedRow saved{*this, table, number, row.key()};
  table.is_database() ? save_key(saved, row, out) : save_cells(saved, row, out);
}

void SnapshotIterator::save_in_parts(const SavedRow& row, std::unique_ptr<PartialSave> save, Buffer& out) {
  put_row_effect(out, Effect::kBeginParts, row.table.id(), row.bucket, row.key);
  const ScopedLock lock(saves_lock_);
  saves_.push_back(std::move(save));
}

void SnapshotIterator::preserve(Table& table, uint32_t number, Row& row) {
  const ScopedLock lock(queue_lock_);
  if (queue_.empty() || !last_takes_rows_ || queue_.back().size() >= kRecordBytes) {
    // Between parts, such a record may end up with only a row or two.
    start_record(queue_.emplace_back(), last_takes_rows_ ? kRecordBytes : 0);
    queued_ += queue_.back().size();
    last_takes_rows_ = true;
  }
  Buffer& record = queue_.back();
  const size_t before = record.size();
  save(table, table.bucket(number), number, row, record);
  queued_ += record.size() - before;
}

void SnapshotIterator::queue_part(Buffer record) {
  const ScopedLock lock(queue_lock_);
  queued_ += record.size();
  queue_.push_back(std::move(record));
  last_takes_rows_ = false;
}

bool SnapshotIterator::take_queued(Buffer& record) {
  const ScopedLock lock(queue_lock_);
  if (queue_.empty()) return false;
  record = std::move(queue_.front());
  queue_.pop_front();
  queued_ -= record.size();
  return true;
}

// Saves more of a bucket's rows, and returns whether any are left.
bool SnapshotIterator::advance(Walk& walk, Buffer& record) {
  if (walk.buckets.size() > 1) return advance_in_order(walk, record);
  Bucket& bucket = *walk.buckets[0];
  size_t rows = 0;
  const auto has_room = [&] { return rows < kRowsInRecord && record.size() < kRecordBytes; };
  bool more = true;
  while (more && has_room()) {
    bucket.lock.let_waiters_pass();
    const ScopedLock lock(bucket.lock);
    // A client's requests go to every bucket, so it would be stopped for as long as any one is held.
    const auto saves_more = [&, least = rows + kRowsInStep](size_t saved) {
      rows += saved;
      return has_room() && (rows < least || !bucket.lock.is_awaited());
    };
    more = bucket.ordered ? save_rows(walk, record, saves_more) : save_keys(walk, record, saves_more);
  }
  return more;
}

bool SnapshotIterator::save_rows(Walk& walk, Buffer& record, FunctionRef<bool(size_t)> saves_more) {
  Bucket& bucket = *walk.buckets[0];
  const size_t fetched = std::min(bucket.usual_row_size(), 8 * kCacheLine) + kCacheLine / 2;
  auto at = bucket.order.lower_bound(walk.from);
  for (bool goes_on = true; at && goes_on; at.next(), goes_on = saves_more(1)) {
    at.prefetch_ahead(fetched);
    save(*walk.table, bucket, bucket.number, *at.get(), record);
  }
  if (at) walk.from = at->key();
  return static_cast<bool>(at);
}

bool SnapshotIterator::save_keys(Walk& walk, Buffer& record, FunctionRef<bool(size_t)> saves_more) {
  Bucket& bucket = *walk.buckets[0];
  std::vector<Row*> keys;
  do {
    // A collection is three allocations, each found through the last. In steps, several keys' cache misses overlap.
    keys.clear();
    walk.cursor = bucket.index.scan(walk.cursor, kRowsInStep, [&](Row* row) {
      keys.push_back(row);
      prefetch(row->kind == Row::kObject ? static_cast<const void*>(object_of(*row)) : row->body(), 2 * kCacheLine);
    });
    for (const Row* row : keys) {
      if (const Object* object = object_of(*row)) object->prefetch_contents();
    }
    for (Row* row : keys) save(*walk.table, bucket, bucket.number, *row, record);
  } while (walk.cursor != 0 && saves_more(kRowsInStep));
  return walk.cursor != 0;
}

bool SnapshotIterator::advance_in_order(Walk& walk, Buffer& record) {
  // Every writer of the table waits meanwhile.
  constexpr size_t kRowsAtOnce = 256;
  std::vector<const SkipList<Row>*> lists;
  for (const Bucket* bucket : walk.buckets) bucket->lock.let_waiters_pass();
  for (Bucket* bucket : walk.buckets) {
    bucket->lock.lock();
    lists.push_back(&bucket->order);
  }
  Merge<Row> merge;
  merge.seek(lists, walk.from, false);
  for (size_t rows = 0; merge && rows < kRowsAtOnce && record.size() < kRecordBytes; merge.next(), ++rows) {
    Bucket& bucket = *walk.buckets[merge.source()];
    save(*walk.table, bucket, bucket.number, *merge.get(), record);
  }
  const bool more = static_cast<bool>(merge);
  if (more) walk.from = merge.key();
  for (Bucket* bucket : walk.buckets) bucket->lock.unlock();
  return more;
}

// Queues another part of something large. Returns false if there is no such thing.
bool SnapshotIterator::advance_partial_save() {
  if (current_save_ == nullptr || steps_left_ == 0) {
    const ScopedLock lock(saves_lock_);
    if (current_save_ != nullptr) saves_.push_back(std::move(current_save_));
    if (saves_.empty()) return false;
    current_save_ = std::move(saves_.front());
    saves_.pop_front();
    steps_left_ = kStepsInTurn;
  }
  --steps_left_;
  if (!current_save_->run_slice()) current_save_.reset();
  return true;
}

bool SnapshotIterator::next(Buffer& record) {
  // The queue and the saving take turns: draining the one frees memory, and only the other brings the end nearer.
  for (;;) {
    if (queue_turn_ > 0 && take_queued(record)) {
      queue_turn_ -= std::min(queue_turn_, record.size());
      return true;
    }
    queue_turn_ = kRecordBytes;
    if (const size_t before = queued_; advance_partial_save()) {
      // Its parts pass through the queue too, which keeps them in order with those that writers save.
      queue_turn_ += std::max(before, queued_.load()) - before;
      continue;
    }
    if (walks_.empty()) return take_queued(record);
    // Buckets take turns too, so that threads loading neighbouring records do not wait for each other.
    Walk walk = std::move(walks_.front());
    walks_.pop_front();
    start_record(record, kRecordBytes);
    if (advance(walk, record)) walks_.push_back(std::move(walk));
    if (record.size() > RecordHeader::kSize) return true;
  }
}

}  // namespace cellar

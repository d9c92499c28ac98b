#include "engine/capture.h"

#include "engine/cells/row_writer.h"
#include "engine/types/key.h"
#include "engine/upkeep.h"

namespace cellar {
namespace {

constexpr size_t kRecordBytes = 128 * limits::kKiB;
constexpr size_t kRowsPerLock = 2048;

}  // namespace

Capture::Capture(Context& context) : time_(context.now()) {
  CELLAR_ASSERT(context.is_exclusive());
  while (!sweep_tables(context)) {
  }
  header_.put_fixed(time_);
  header_.put_fixed(Scope::kEngine);
  context.engine().describe(header_);
  for (const auto& [id, table] : context.engine().everything()) {
    for (uint32_t number = 0; number < table->buckets().size(); ++number) {
      Bucket& bucket = table->buckets()[number];
      if (bucket.index.empty()) continue;
      CELLAR_ASSERT(bucket.capture == nullptr);
      // Rows that join the order later are new, or were saved before they moved.
      const BucketLock lock(context, bucket);
      bucket.update_order();
      bucket.capture = this;
      bucket.capture_mark = !bucket.capture_mark;
      walks_.push_back({table, &bucket, number});
    }
  }
}

Capture::~Capture() {
  Buffer discarded;
  while (next(discarded)) {
  }
}

void Capture::start_record(Buffer& record) const {
  record.clear();
  record.reserve(kRecordBytes + kRecordBytes / 8);
  record.put_fixed(time_);
  record.put_fixed(Scope::kEngine);
}

void Capture::save(const Table& table, Bucket& bucket, uint32_t number, Row& row, Buffer& out) const {
  if (row.capture_mark == bucket.capture_mark) return;
  row.capture_mark = bucket.capture_mark;
  table.is_database() ? save_key(table, number, row, out) : save_cells(table, number, row, time_, out);
}

void Capture::preserve(const Table& table, uint32_t number, Row& row) {
  queue_lock_.lock();
  if (queue_.empty() || queue_.back().size() >= kRecordBytes) {
    start_record(queue_.emplace_back());
    queued_ += queue_.back().size();
  }
  Buffer& record = queue_.back();
  const size_t before = record.size();
  save(table, table.buckets()[number], number, row, record);
  queued_ += record.size() - before;
  queue_lock_.unlock();
}

bool Capture::take_queued(Buffer& record) {
  queue_lock_.lock();
  const bool found = !queue_.empty();
  if (found) {
    record = std::move(queue_.front());
    queue_.pop_front();
    queued_ -= record.size();
  }
  queue_lock_.unlock();
  return found;
}

// Saves more of a bucket's rows, and returns whether any are left.
bool Capture::advance(Walk& walk, Buffer& record) {
  Bucket& bucket = *walk.bucket;
  const auto visit = [&](Row* row) { save(*walk.table, bucket, walk.number, *row, record); };
  bool more = false;
  bucket.lock.let_waiters_pass();
  bucket.lock.lock();
  size_t rows = 0;
  const auto has_room = [&] { return rows < kRowsPerLock && record.size() < kRecordBytes; };
  if (bucket.ordered) {
    auto at = bucket.order.lower_bound(walk.from);
    for (; at && has_room(); at.next(), ++rows) {
      prefetch(at.ahead(8), 2 * kCacheLine);
      visit(at.get());
    }
    more = static_cast<bool>(at);
    if (more) walk.from = at->key();
  } else {
    constexpr size_t kAtOnce = 32;
    for (more = true; more && has_room(); rows += kAtOnce) {
      walk.cursor = bucket.index.scan(walk.cursor, kAtOnce, visit);
      more = walk.cursor != 0;
    }
  }
  if (!more) bucket.capture = nullptr;
  bucket.lock.unlock();
  return more;
}

bool Capture::next(Buffer& record) {
  // The queue and the walk take turns: draining the one frees memory, and only the other brings the end nearer.
  walk_next_ = !walk_next_;
  if (!walk_next_ && queued() > 0 && take_queued(record)) return true;
  start_record(record);
  while (!walks_.empty()) {
    // Buckets take turns too, so that threads loading neighbouring records do not wait for each other.
    Walk walk = std::move(walks_.front());
    walks_.pop_front();
    if (advance(walk, record)) walks_.push_back(std::move(walk));
    if (record.size() > RecordHeader::kSize) return true;
  }
  return take_queued(record);
}

}  // namespace cellar

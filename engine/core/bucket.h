#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/spin_lock.h"
#include "engine/containers/hash_index.h"
#include "engine/containers/name_dictionary.h"
#include "engine/containers/skip_list.h"
#include "engine/core/alarm.h"
#include "engine/core/row.h"

namespace cellar {

class LongRead;
class Reclaimer;

// What a bucket's rows hold.
struct Usage {
  size_t bytes = 0;
  size_t cells = 0;      // tables: versions
  size_t deadlines = 0;  // Redis databases: keys that have one
};

// One shard of a table, and the unit of locking. Nothing in it points into another. `lock` covers everything else.
// Readers that share it change only `now`, the counts of use and a row's `usage`, and those atomically.
class alignas(kApart) Bucket {
 public:
  // Frees what a row owns besides its own allocation. Only the data model that wrote the row's body knows what that is.
  using ReleaseContents = void (*)(Bucket& bucket, const Row& row);

  Bucket() = default;
  ~Bucket();

  Row* find(const RowKey& at) const {
    return index.find_if(at.hash, [&](const Row& row) {
      // A table's row spans several cache lines, which would otherwise be missed one after another.
      if (ordered) prefetch(reinterpret_cast<const char*>(&row) + kCacheLine, 2 * kCacheLine);
      return same_bytes(row.key(), at.key);
    });
  }
  // Adds a row whose body the caller then writes. Every row of one bucket comes with the same `release_contents`.
  Row* add(const RowKey& at, Row::Kind kind, size_t body_size, uint8_t rules_mark, ReleaseContents release_contents);
  // Gives a row a body of another size, keeping the first `keep` bytes of it. The row may move.
  Row* resize(const RowKey& at, Row* row, size_t body_size, size_t keep = 0) {
    const size_t old_bytes = size_class(row->size());
    row->body_size = static_cast<uint16_t>(body_size);
    return size_class(row->size()) == old_bytes ? row : move(at, row, old_bytes, keep);
  }
  // Frees a row and all that it owns. `at.key` may point into the row.
  void remove(const RowKey& at, Row* row);
  // The same for one that no longer owns what its body points to.
  void remove_emptied(const RowKey& at, Row* row);

  // `order` hears of new and moved rows in batches, which is far cheaper. Call this before reading it. Until then it
  // may hold a moved row's old copy, of which only the header and key are good.
  void update_order();
  bool is_order_updated() const { return unordered_.empty(); }

  void count_read() { std::atomic_ref(reads).fetch_add(1, std::memory_order_relaxed); }

  // Asks expiry to look at the row no later than `time`.
  void schedule_expiry(const RowKey& at, Timestamp time) {
    if (time == kNever) return;
    index.schedule_expiry(at.hash, time);
    next_expiry.lower(time);
    first_expiry = std::min(first_expiry, time);
  }
  // The last timestamp that the clock gave to this row, or to one that shares its slot. A slot for the whole bucket
  // would run ahead of real time at a million writes a second.
  Timestamp& last_stamp(const RowKey& at) { return stamps[at.hash % stamps.size()]; }
  // For when the clock has gone back to `time`. The bucket needs no lock under the exclusive lock.
  void return_to(Timestamp time);

  // The mean size of a row's own allocation.
  size_t usual_row_size() const { return row_bytes_ / std::max<size_t>(index.size(), 1); }
  size_t bytes() const { return usage.bytes + index.bytes() + order.bytes() + names.bytes(); }

  // What most accesses change has the first two cache lines, so that threads can go on sharing the others.
  SpinLock lock;
  uint16_t uses_until_sample = 1;  // these two are for HotRows
  uint16_t sample_weight = 1;
  Timestamp now = 0;  // the latest time that an access has seen; no later one sees less
  uint64_t reads = 0;
  uint64_t writes = 0;
  Usage usage;
  Timestamp highest_given = -1;  // no version whose timestamp did not come from `stamps` is newer
  std::array<Timestamp, 8> stamps = {};

  HashIndex<Row> index;
  bool ordered = true;  // false in Redis databases, which leave `order` empty
  bool snapshot_mark = false;
  uint32_t number = 0;  // in its table
  SkipList<Row> order;
  NameDictionary names;

  Reclaimer* reclaimer = nullptr;  // takes what is too large to free under the lock; null while it is destroyed
  std::vector<std::weak_ptr<LongRead>> long_reads;  // of its rows
  std::vector<std::string> deferred_rows;           // the keys of those that may have a DeferredChange
  size_t expiring_hashes = 0;                       // Redis hashes in which some field has a deadline
  Timestamp first_expiry = kNever;                  // nothing in it has ever been due earlier
  Alarm next_expiry;                                // may be read without the lock

 private:
  [[gnu::noinline]] Row* move(const RowKey& at, Row* row, size_t old_bytes, size_t keep);
  void unlink(const RowKey& at, Row* row);
  void release(Row* row);
  void free_row(Row* row);
  void note_for_order(Row* old, Row* row);

  size_t row_bytes_ = 0;  // without what the rows own
  ReleaseContents release_contents_ = nullptr;
  std::vector<SkipListCore::Change> unordered_;
};

}  // namespace cellar

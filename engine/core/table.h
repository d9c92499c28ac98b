#pragma once

#include <atomic>
#include <iterator>
#include <memory>
#include <span>
#include <string>

#include "engine/core/bucket.h"
#include "engine/core/cell_position.h"
#include "engine/core/effects.h"
#include "engine/core/hot_rows.h"
#include "engine/core/memory_limit.h"
#include "engine/core/schema.h"

namespace cellar {

class ColumnIndex;
class TtlTrial;

// Names a table for work that lets go of the global lock between slices. The id alone would not do, since a full sync
// brings ids from another history, where the same one may be a table of another shape.
struct TableHandle {
  bool operator==(const TableHandle&) const = default;

  TableId id = 0;
  uint64_t serial = 0;  // from 1, and different for each Table that the process makes
};

// A table, or one of Redis's databases: a table that has no name, keeps no order and salts with XXH3.
// Holding the global lock keeps it alive and its definition still; only Engine changes that, under the exclusive lock.
class Table : public std::enable_shared_from_this<Table> {
 public:
  Table(TableId id, std::string name, Schema schema, Timestamp stamp_floor);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  TableId id() const { return id_; }
  TableHandle handle() const { return {id_, serial_}; }
  const std::string& name() const { return name_; }
  bool is_database() const { return is_database_; }
  // A copy that is not whole yet has a name that users cannot give. See TableCopy.
  static constexpr char kUnpublished = '#';
  bool is_unpublished() const { return name_.starts_with(kUnpublished); }
  std::weak_ptr<void> maker;  // of such a copy, while that is at work
  // Which database it is now; SWAPDB changes that.
  size_t database_number() const { return database_number_; }
  const Schema& schema() const { return schema_; }

  // A table's bucket is made by the first write to it, and then lasts as long as the table. A database has all of its
  // own from the start. These need no lock. Once BUCKETS has been lowered, the count includes some that stay empty.
  uint32_t bucket_count() const { return bucket_count_.load(std::memory_order_acquire); }
  // Makes it, if need be.
  Bucket& bucket(uint32_t number) const {
    Bucket* found = find_bucket(number);
    return found != nullptr ? *found : make_bucket(number);
  }
  Bucket& bucket(const RowKey& at) const { return bucket(at.bucket); }
  // Null if it has not been made.
  Bucket* find_bucket(uint32_t number) const { return bucket_in(slot(number).load(std::memory_order_acquire)); }
  // The same, but it counts the read of one that has not been made.
  Bucket* bucket_to_read(uint32_t number) const {
    Bucket* found = find_bucket(number);
    return found != nullptr ? found : count_read(number);
  }
  // Those that have been made, in order.
  class Buckets;
  Buckets buckets() const;

  // Where the row is now.
  [[gnu::noinline]] RowKey locate(std::string_view key) const;
  // Different for each salt that each Table has had, so that a location worked out earlier can be checked.
  uint64_t layout() const { return layout_; }
  // Where a cluster keeps the row or the key.
  HashSlot slot_of_row(std::string_view key) const { return schema_.slot_of_row(key); }

  // A new SALT or BUCKETS is the definition at once, and the rows then follow, in key order. Until it has moved, a row
  // is where the former layout put it. Records always give the bucket that it will end in, so they do not depend on how
  // far any copy of the data has got. A snapshot's cut waits for the end. All this changes under the exclusive lock.
  struct Move {
    Salt salt;
    uint32_t buckets;
    // The keys that have yet to move. Rows beyond the last that there was go by the new layout, so it has an end.
    std::string first;
    std::string last;
  };
  // Null unless rows are moving.
  const Move* move() const { return move_.get(); }
  uint32_t final_bucket(std::string_view key) const;
  void pass_move_to(std::string_view moved) { move_->first.assign(moved).push_back('\0'); }
  void end_move() { move_.reset(); }

  mutable HotRows hot_rows;
  mutable std::atomic<uint64_t> scans = 0;  // pages of a scan, and jobs over a range
  Timestamp history_started = 0;            // or when this process learnt of it

  // In order of column, whatever their state.
  const std::vector<std::shared_ptr<ColumnIndex>>& indexes() const { return indexes_; }
  // Null when the column has none.
  [[gnu::noinline]] ColumnIndex* index_on(std::string_view column) const;
  // The same, unless its build has failed, so that writes no longer keep it up.
  const ColumnIndex* working_index_on(std::string_view column) const;

  // Whether any family has a TTL.
  bool ages() const { return ages_; }
  mutable Alarm next_expiry;

  // ALTER changes limits at once, and a sweep then brings the rows into line. Until it reaches a row, the former
  // limits, as they stood at that moment, bind the row too, so that raising one brings nothing back. A row's mark says
  // how many alterations it has met, so a replica can take the next one before its sweep has ended. A return of the
  // clock is an alteration too, which changes no limit; in a database it binds only the keys that have a deadline, or a
  // field with one.
  struct Alteration {
    Schema before;
    Timestamp at;
  };
  uint64_t alterations() const { return alterations_; }
  uint8_t rules_mark() const { return alterations_ % kRulesMarks; }
  bool is_swept(const Row& row) const { return row.rules_mark == rules_mark(); }
  // Those that a row or a column with this mark has yet to meet, oldest first.
  std::span<const Alteration> alterations_since(uint8_t mark) const;
  // Whether the deadline had passed at the time of any of those.
  [[gnu::noinline]] bool had_passed(Deadline deadline, uint8_t mark) const;
  // False when every mark is in use, until the sweep has ended.
  bool can_start_sweep() const { return buckets_to_sweep == 0 || unswept_.size() + 1 < kRulesMarks; }
  // Whether the sweep compresses or decompresses values: that family's, or any.
  bool recodes(const Family& family) const;
  bool recodes() const { return recodes_; }
  std::atomic<size_t> buckets_to_sweep = 0;
  // For each bucket, under its lock; empty once the sweep has finished there.
  struct SweepPosition {
    CellPosition cell;    // a table is walked by key
    uint64_t cursor = 0;  // and a database by hash
  };
  std::vector<std::optional<SweepPosition>> sweep_positions;
  std::atomic<size_t> deferred_rows = 0;  // in all the buckets' lists; the sweep finishes their changes too
  bool needs_sweep() const { return buckets_to_sweep > 0 || deferred_rows > 0; }
  // Whether it is certain that every cell stored in a locked bucket is live.
  bool is_all_live(const Bucket& bucket, Timestamp now) const {
    return !ages_ && now < bucket.first_expiry && !needs_sweep();
  }
  Reservation sweep_room;  // for the values that the sweep will decompress
  // Of the ALTERs that are checking a new TTL (tables/ttl_check.h). The list changes only under the exclusive lock.
  std::vector<std::weak_ptr<TtlTrial>> ttl_trials;
  // Whether that definition would need a sweep.
  bool changes_limits(const Schema& schema) const;
  // A table with no rows and this one's limits, which no later ALTER changes.
  std::unique_ptr<const Table> copy_rules() const;

 private:
  friend class Engine;
  friend struct BucketStats;

  static constexpr size_t kRulesMarks = 1 << Row::kRulesMarkBits;

  using Slot = std::atomic<uintptr_t>;
  Slot& slot(uint32_t number) const { return slots_.load(std::memory_order_acquire)[number]; }
  void grow_to(uint32_t buckets);
  // A slot holds a bucket's address or, until there is one, 1 + twice the number of reads that have found none.
  static Bucket* bucket_in(uintptr_t slot) { return slot % 2 == 0 ? reinterpret_cast<Bucket*>(slot) : nullptr; }
  [[gnu::noinline]] Bucket& make_bucket(uint32_t number) const;
  [[gnu::noinline]] Bucket* count_read(uint32_t number) const;

  // Between these two, `memory` counts what a table takes besides its rows. A database's own is not counted.
  void join(Reclaimer& reclaimer, Alarm& engine_expiry, std::atomic<int64_t>& memory);
  void leave();
  // Call after its definition has changed.
  void count_definition();
  void count(int64_t bytes) const;

  // Adds an index, which has yet to be built.
  ColumnIndex& add_index(std::string_view column, bool numeric);
  // If the limits change, this calls the next, which needs can_start_sweep().
  void redefine(Schema schema, Timestamp now);
  void start_sweep(const Schema& after, Timestamp now);
  // Comes before that, and needs there to be no move. `last` is the highest key, or empty if there are no rows.
  void start_move(const Schema& after, std::string last);

  TableId id_;
  uint64_t serial_;
  uint64_t layout_;
  std::string name_;
  const bool is_database_;
  size_t database_number_ = 0;
  Schema schema_;
  std::unique_ptr<Move> move_;
  // A snapshot reads these two without the global lock, so slots that have been outgrown are kept.
  std::atomic<uint32_t> bucket_count_ = 0;
  std::atomic<Slot*> slots_ = nullptr;
  std::vector<std::unique_ptr<Slot[]>> slot_arrays_;
  Timestamp stamp_floor_;  // for new buckets
  Reclaimer* reclaimer_ = nullptr;
  std::atomic<int64_t>* memory_ = nullptr;
  mutable std::atomic<int64_t> overhead_ = 0;  // its definition and its buckets' fixed parts
  size_t definition_bytes_ = 0;
  std::vector<std::shared_ptr<ColumnIndex>> indexes_;
  bool ages_ = false;
  bool recodes_ = false;
  uint64_t alterations_ = 0;
  std::vector<Alteration> unswept_;  // those since the last sweep that ended, until the next one starts
};

class Table::Buckets {
 public:
  class Iterator {
   public:
    explicit Iterator(const Table& table) : table_(table) { ++*this; }
    Bucket& operator*() const { return *bucket_; }
    Iterator& operator++() {
      for (bucket_ = nullptr; bucket_ == nullptr && next_ < table_.bucket_count();)
        bucket_ = table_.find_bucket(next_++);
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return bucket_ == nullptr; }

   private:
    const Table& table_;
    Bucket* bucket_ = nullptr;
    uint32_t next_ = 0;
  };

  explicit Buckets(const Table& table) : table_(table) {}
  Iterator begin() const { return Iterator(table_); }
  static std::default_sentinel_t end() { return {}; }

 private:
  const Table& table_;
};

inline Table::Buckets Table::buckets() const { return Buckets(*this); }

// What a database salts with, in place of md5_head(). The log names buckets, so it cannot be the index's hash, whose
// seed changes with each run.
uint16_t database_head(std::string_view key);

// Totals that are read bucket by bucket, so they need not be of one moment.
struct BucketStats {
  static BucketStats of(const Table& table, uint32_t number);
  static BucketStats of(const Table& table);

  size_t rows = 0;
  size_t cells = 0;
  size_t deadlines = 0;
  size_t bytes = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  size_t expiring_hashes = 0;
};

}  // namespace cellar

#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/function_ref.h"
#include "engine/core/change_events.h"
#include "engine/core/effects.h"
#include "engine/core/eviction_policy.h"
#include "engine/core/global_lock.h"
#include "engine/core/key_events.h"
#include "engine/core/libraries.h"
#include "engine/core/partial_loads.h"
#include "engine/core/reclaimer.h"
#include "engine/core/running_snapshot.h"
#include "engine/core/table.h"

namespace cellar {

class Context;

// All the data: the tables, and Redis's databases. It knows nothing of what rows hold, or of sockets, files or RESP.
// Threads reach it through a Context each. Lookups need the global lock; changes need it exclusively.
class Engine {
 public:
  // A record that gives a table a higher id is malformed.
  static constexpr TableId kHighestId = uint64_t{1} << 62;
  // A database beyond the 16th starts with this id plus its number. So it needs no record to make it, and servers with
  // different numbers of databases agree on the ids of their tables.
  static constexpr TableId kFurtherDatabaseIds = kHighestId - kMostDatabases;
  using Tables = std::map<std::string, std::shared_ptr<Table>, std::less<>>;

  explicit Engine(TimeSource& time = TimeSource::system());

  GlobalLock& global_lock() { return global_lock_; }
  Clock& clock() { return clock_; }
  ChangeListeners& listeners() { return listeners_; }
  KeyEvents& key_events() { return key_events_; }
  Reclaimer& reclaimer() { return reclaimer_; }
  PartialLoads& partial_loads() { return partial_loads_; }

  // Null when there is no such table.
  [[gnu::noinline]] Table* find(std::string_view name) const;
  // The same, but it may be an unpublished copy.
  Table* find_any(std::string_view name) const;
  Table* table_by_id(TableId id) const;
  Table* table(TableHandle handle) const;
  const Tables& tables() const { return tables_; }
  const Tables& unpublished() const { return unpublished_; }
  // Whether there is any table, key or library.
  bool has_data() const;
  // Any one of those that have HISTORY, or null.
  const Table* table_with_history() const;
  Table& database(size_t number) const { return *databases_[number]; }
  size_t database_count() const { return database_count_; }
  // Makes it at least that many. Nothing is logged.
  void add_databases(size_t count);
  // The count that there must be for this id to name something, or 0. It needs no lock.
  size_t databases_needed_by(TableId id) const {
    return id < kFurtherDatabaseIds + database_count() || id >= kHighestId ? 0 : id - kFurtherDatabaseIds + 1;
  }
  // The tables and the databases together, by id.
  const std::map<TableId, std::shared_ptr<Table>>& everything() const { return by_id_; }

  // A table that does not exist until it is given to add(), so that a write can be checked before it creates anything.
  Result<std::shared_ptr<Table>> draft(std::string_view name, Schema schema) const;
  Status check_room_for_table() const;
  // The same for a copy, which rename() will publish.
  std::shared_ptr<Table> draft_unpublished(Schema schema) const;
  // The same for a table that a cluster has agreed on, which is not held to max_tables.
  std::shared_ptr<Table> draft_agreed(std::string_view name, Schema schema) const {
    return draft_with_id(next_id_, name, std::move(schema));
  }
  // The same for a table that a record defines, which has its id already and is not held to max_tables.
  std::shared_ptr<Table> draft_with_id(TableId id, std::string_view name, Schema schema) const;
  void add(Context& context, std::shared_ptr<Table> table);
  // Replaces a table's definition. New limits bind at once, and a sweep then brings the stored rows into line. That is
  // enough to add a family; any other change goes through alter_table(), which first makes the table ready for it.
  void redefine(Context& context, Table& table, Schema schema);
  // No table may have the name. Its history does not come along; see rename_table().
  void rename(Context& context, Table& table, std::string_view name);
  void set_history(Context& context, Table& table, int64_t seconds, HistoryStart start);
  // These leave the old rows to the reclaimer, and `table` is no longer in use afterwards.
  void drop(Context& context, Table& table);
  void truncate(Context& context, Table& table);
  // As truncate(), for a record that names the new table's id. Nothing is logged.
  void replace_with_empty(Table& table, TableId id);
  // Drops every table and empties every database.
  void clear(Context& context);
  void swap_databases(Context& context, size_t a, size_t b);
  // Takes the clock back to `time`. What has expired stays expired, and a sweep then removes it.
  // Each table that has rows must be able to start a sweep, which return_clock() sees to.
  void rewind(Context& context, Timestamp time);
  // For a replica whose own clock is ahead of its primary's. It has removed nothing by that clock, so what it hid as
  // expired shows again, and nothing is logged.
  void correct_clock(Context& context, Timestamp time);

  const Libraries& libraries() const { return libraries_; }
  // An empty source deletes it.
  void set_library(Context& context, std::string_view name, std::string_view source);
  void drop_libraries(Context& context);

  // How far the data has followed a Redis, in bytes that only the server reads. Kept here, it changes in the same
  // record as the data.
  const std::string& redis_position() const { return redis_position_; }
  void set_redis_position(Context& context, std::string_view position);

  // Adds an index, in place of a failed one, that build_index() then fills.
  ColumnIndex& start_index(Context& context, Table& table, std::string_view column, bool numeric);
  // Returns whether there was one.
  bool drop_index(Context& context, Table& table, std::string_view column);

  // The effects that give any engine the databases and just the wanted tables, less their rows; and, unless
  // `only_tables`, the libraries and the position in a Redis.
  void describe(Buffer& out, FunctionRef<bool(const Table&)> wanted, bool only_tables = false) const;
  // Empties the engine, and takes its ids and times from the fields of a kStart effect. Malformed ones fail the reader.
  void start_over(Context& context, size_t databases, ByteReader& in);

  // The bytes that the tables and their buckets count. It may trail each Context by a few KiB while that holds the
  // global lock.
  size_t memory() const { return static_cast<size_t>(std::max<int64_t>(memory_.load(std::memory_order_relaxed), 0)); }
  // That, and what long jobs have reserved. This is what max_memory limits.
  size_t committed_memory() const { return memory() + reserved_memory_.load(std::memory_order_relaxed); }

  std::atomic<size_t> max_tables = 4096;
  // False on a replica, which hides what has expired and waits to be told to remove it.
  std::atomic<bool> removes_expired = true;
  // The same holds until this time, while writes are paused.
  std::atomic<Timestamp> paused_until = 0;
  bool is_paused(Timestamp now) const { return now < paused_until.load(std::memory_order_relaxed); }
  std::atomic<uint64_t> expired_keys = 0;
  std::atomic<uint64_t> expired_fields = 0;
  // Redis's maxmemory, which Evictor enforces. 0 is no limit.
  std::atomic<size_t> max_memory = 0;
  std::atomic<EvictionPolicy> eviction_policy = EvictionPolicy::kNoEviction;
  std::atomic<uint64_t> evicted_rows = 0;
  // These let background work see at a glance that no table needs it. A flag is raised under the exclusive lock, and
  // lowered by whoever finds nothing left.
  Alarm next_expiry;
  std::atomic<bool> may_have_sweeps = false;
  std::atomic<bool> may_have_index_builds = false;
  std::atomic<bool> may_have_moves = false;
  // Whether a table may be given HISTORY, which needs the log; and whether any has had it since the start.
  std::atomic<bool> can_keep_history = false;
  std::atomic<bool> has_had_history = false;
  // In a cluster, the slots whose rows are this node's to change; others may be on their way in or out. No write then
  // creates a table or a family by itself. It changes under the exclusive lock.
  std::optional<SlotSet> own_slots;
  bool owns(const Table& table, std::string_view key) const {
    return !own_slots || own_slots->has(table.slot_of_row(key));
  }
  // The latest snapshot, which may have ended. It changes under the exclusive lock.
  RunningSnapshot* snapshot = nullptr;

 private:
  friend class Context;
  friend class Reservation;

  static void encode_history(const Table& table, HistoryStart start, Buffer& out);
  Tables& listing_of(const Table& table) { return table.is_unpublished() ? unpublished_ : tables_; }
  void start_move(Context& context, Table& table, const Schema& schema);
  void install(std::shared_ptr<Table> table);
  void start_database(size_t number, TableId id);
  void retire(Table& table);
  void set_clock(Context& context, Timestamp time);
  Timestamp highest_stamp(const Table& table) const;

  GlobalLock global_lock_;
  Clock clock_;
  ChangeListeners listeners_;
  KeyEvents key_events_;
  std::atomic<size_t> reserved_memory_ = 0;  // it outlives the tables, whose reservations lower it
  Reclaimer reclaimer_;
  Libraries libraries_;
  std::string redis_position_;
  Tables tables_;
  Tables unpublished_;
  std::vector<std::shared_ptr<Table>> databases_;
  std::atomic<size_t> database_count_ = kDatabaseCount;
  std::map<TableId, std::shared_ptr<Table>> by_id_;
  TableId next_id_ = 0;
  Timestamp stamp_floor_ = 0;  // the highest timestamp that the clock gave to a table that has gone
  PartialLoads partial_loads_;
  alignas(kApart) std::atomic<int64_t> memory_ = 0;
  std::atomic<Timestamp> reported_time_ = 0;
};

}  // namespace cellar

#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "engine/core/bucket.h"
#include "engine/core/memory_limit.h"

namespace cellar {

// A row's place in an index. Its key follows: the value in a form that sorts as bytes, and then the row's key.
struct IndexEntry {
  uint32_t size;
  uint32_t value_size;

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  std::string_view row_key() const { return key().substr(value_size); }
};

// A table's rows in the order of one column's newest stored value. Each bucket indexes its own rows in a part of its
// own, under its own lock. Entries can outlive their column's expiry, so a reader checks the row.
//
// Only a finished index is logged, so after a crash one is whole or absent. Entries are never logged: a replica or a
// restart builds them again, in the background.
class ColumnIndex {
 public:
  enum State : uint8_t {
    kBuilding,
    kReady,
    kFailed,  // the build met a value that is too long; the index is no longer kept up
  };

  struct Part {
    ~Part();
    size_t bytes() const { return entry_bytes + entries.bytes(); }

    // As Bucket::order does, `entries` hears of changes in batches. Call this before reading it.
    void update(Usage& usage);
    bool is_updated() const { return waiting.empty(); }

    SkipList<IndexEntry> entries;
    std::vector<SkipListCore::Edit> waiting;   // their items are entries, which for an erasure are copies
    size_t entry_bytes = 0;                    // of those in `entries`
    std::optional<uint64_t> build_cursor = 0;  // where the build goes on in the bucket's hash index
  };

  ColumnIndex(std::string_view column_name, bool is_numeric, size_t buckets);

  Part& part(uint32_t bucket) const { return *parts_[bucket]; }
  // Adds parts for new buckets, which are empty and so need no building.
  void grow_to(size_t buckets);
  // Leaves a new, empty part in its place.
  std::unique_ptr<Part> take_part(uint32_t bucket) { return std::exchange(parts_[bucket], std::make_unique<Part>()); }

  // About how much memory an entry with that key takes, with its share of the skip list.
  static size_t memory_for(std::string_view entry);
  // Changes a row's entry. Either key may be empty, and during the build the old entry may be missing.
  void replace(const RowKey& at, std::string_view old_entry, std::string_view new_entry, Usage& usage) const;
  // Writes the fields of Effect::kCreateIndex that follow the table's id.
  void encode(Buffer& out) const;

  const std::string column;
  const bool numeric;
  std::atomic<State> state = kBuilding;
  std::atomic<size_t> parts_to_build;
  // The log has it, so it is part of the table's definition and cannot fail, even while its entries are being rebuilt.
  std::atomic<bool> is_logged = false;
  Reservation room;  // for the entries that the build has yet to add
  // Whoever waits for the index builds it. Background work takes over only if they leave, since both at once would keep
  // two processors from other clients.
  std::weak_ptr<void> awaited;

 private:
  std::vector<std::unique_ptr<Part>> parts_;
};

}  // namespace cellar

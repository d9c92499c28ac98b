#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace cellar {

// A key with what finds it: its bucket, and its hash in that bucket's index.
struct RowKey {
  std::string_view key;
  uint64_t hash = 0;
  uint32_t bucket = 0;
};

// The start of a row's one allocation; its key and then its body follow. Buckets make and free rows.
struct Row {
  // What the body holds.
  enum Kind : uint8_t {
    kPacked,  // a table's columns (tables/packing.h)
    kWide,    // a pointer to a WideRow
    kString,  // a short Redis string (redis/key_row.h)
    kObject,  // a pointer to an Object
  };

  static constexpr int kRulesMarkBits = 3;

  Kind kind : 2;
  bool snapshot_mark : 1;               // differs from its bucket's while a snapshot has yet to save the row
  uint8_t rules_mark : kRulesMarkBits;  // differs from its table's while an ALTER has yet to reach all of the row
  bool has_deadline : 1;                // Redis keys only
  uint8_t usage;                        // uses since it was made, less what eviction has aged
  uint16_t body_size;
  uint32_t key_size;

  // Of two readers that do this at once, one may go uncounted.
  void count_use() {
    const std::atomic_ref shared(usage);
    const uint8_t uses = shared.load(std::memory_order_relaxed);
    if (uses < UINT8_MAX) shared.store(uses + 1, std::memory_order_relaxed);
  }
  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
  const char* body() const { return key().end(); }
  char* body() { return reinterpret_cast<char*>(this + 1) + key_size; }
  size_t size() const { return sizeof(Row) + key_size + body_size; }
};

static_assert(sizeof(Row) == 8);

}  // namespace cellar

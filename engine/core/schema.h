#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/status.h"
#include "engine/keys/salt.h"
#include "engine/keys/slot.h"

namespace cellar {

struct Family {
  static constexpr uint64_t kAllVersions = 0;
  static constexpr uint64_t kUsualVersions = 3;

  bool operator==(const Family&) const = default;

  std::string name;
  uint64_t versions = kUsualVersions;
  uint64_t min_versions = 0;
  int64_t ttl_seconds = 0;  // 0: none
  bool compress = false;
};

// A table's definition.
struct Schema {
  bool operator==(const Schema&) const = default;

  // Null when there is no such family.
  const Family* find(std::string_view name) const;
  // The family that a write, or FAMILY without VERSIONS, would add. It is for history if the write gives its own
  // timestamp, or if FAMILY gives a TTL, and then keeps every version.
  Family default_family(std::string_view name, bool for_history = false) const {
    if (cache) return {std::string(name), 1};
    return {std::string(name), for_history ? Family::kAllVersions : Family::kUsualVersions};
  }
  // Adds a family, or replaces the one with its name.
  void set(Family family);
  Status check() const;
  // Whether it puts rows in the same buckets.
  bool has_layout_of(const Schema& other) const { return buckets == other.buckets && salt == other.salt; }
  // Where a cluster keeps the row.
  HashSlot slot_of_row(std::string_view key) const { return home_slot ? *home_slot : slot_of(salt.source(key)); }
  // Whether it drops any version that `before` keeps, now or later.
  bool keeps_less_than(const Schema& before) const;

  // These leave out `history_seconds`, which has an effect of its own.
  void encode(Buffer& out) const;
  static Result<Schema> decode(ByteReader& in);

  uint32_t buckets = 16;
  Salt salt;
  bool strict = false;
  bool cache = false;
  std::vector<Family> families;  // sorted by name
  int64_t history_seconds = 0;
  std::optional<HashSlot> home_slot;  // of all its rows, under SPREAD no
  // How a cluster's nodes know a table, whatever its name and its id on each. Truncating it changes the second. Both
  // are 0 for a table that no cluster has had.
  uint64_t identity = 0;
  uint64_t contents = 0;
};

// What CREATE or ALTER asks for. Whatever is not named stays as it is.
struct SchemaChange {
  struct FamilyChange {
    std::string name;
    std::optional<uint64_t> versions;
    std::optional<uint64_t> min_versions;
    std::optional<int64_t> ttl_seconds;
    std::optional<bool> compress;
  };

  Result<Schema> applied_to(Schema schema) const;

  std::optional<bool> strict;
  std::optional<bool> cache;
  std::vector<FamilyChange> families;
  std::vector<std::string> dropped;
  std::optional<uint32_t> buckets;
  std::optional<Salt> salt;
  std::optional<int64_t> history_seconds;
  std::optional<bool> spreads;
  HashSlot home_slot = 0;  // if it stops spreading
};

[[gnu::noinline]] Status check_table_name(std::string_view name);
bool is_family_name(std::string_view name);
Status check_family_name(std::string_view name);
Status check_row_key(std::string_view key);

}  // namespace cellar

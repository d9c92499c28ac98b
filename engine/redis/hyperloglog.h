#pragma once

#include <array>
#include <optional>
#include <span>

#include "engine/redis/key.h"

namespace cellar {

// A string that estimates how many different elements it has been given, in Redis's bytes.
//
// The header is "HYLL", a byte that is 1 for the sparse form, three zeros, and the last count (8 bytes, little-endian,
// with the top bit set once it is stale). Then come 16,384 registers. The dense form packs them in 6 bits each, lowest
// first. The sparse form has runs: 00llllll or 01llllll llllllll for l + 1 zeros, and 1vvvvvll for l + 1 times v + 1.
//
// Clients can store any bytes, so functions that read a sparse form fail if its runs do not add up.
class HyperLogLog {
 public:
  static constexpr size_t kRegisters = 16384;
  static constexpr size_t kDenseSize = 16 + kRegisters * 6 / 8;
  using Registers = std::array<uint8_t, kRegisters>;
  class Editor;

  struct Run {
    uint8_t value;
    size_t length;
    size_t bytes;  // that it takes
  };

  // Whether the header and the size are right.
  static bool is_valid(std::string_view text);
  static uint64_t count_of(const Registers& registers);
  // It has the first one's header, with the count marked as stale. An empty string is an empty sketch. Nothing if one
  // is invalid or damaged.
  static std::optional<Buffer> dense_union(std::span<const std::string_view> sketches);

  // The text must be valid.
  explicit HyperLogLog(std::string_view text) : text_(text) {}

  bool is_dense() const;
  // Whether its runs add up.
  bool is_whole() const;
  std::optional<uint64_t> cached_count() const;
  std::optional<uint64_t> count() const;
  // Raises each of the registers to this one's.
  bool merge_into(Registers& registers) const;
  // It must be sparse. All the runs are visited, whatever they add up to.
  void for_each_run(FunctionRef<void(Run)> visit) const;

 private:
  std::string_view text_;
};

// Changes a valid HyperLogLog, or makes one of an empty string. Its sparse bytes depend on the order of the changes,
// and are those that Redis would have.
class HyperLogLog::Editor {
 public:
  // It becomes dense rather than grow past `most_sparse` bytes.
  Editor(Key::StringEditor& string, size_t most_sparse);

  // These return false if the runs are damaged, and may have made some of their changes by then.
  bool add(std::span<const std::string_view> elements);
  // None of the registers may be below its own.
  bool raise_to(const Registers& registers);
  bool make_dense();

  void cache_count(uint64_t count);

 private:
  enum Outcome : uint8_t { kSame, kRaised, kDamaged };

  Outcome raise(size_t index, uint8_t value);
  Outcome raise_sparse(size_t index, uint8_t value);
  void store_dense(const Registers& registers);
  void mark_stale();

  Key::StringEditor& string_;
  size_t most_sparse_;
  // Where a run starts, in bytes and in registers, so that raising registers in order need not search from the first.
  size_t known_at_ = 0;
  size_t known_first_ = 0;
};

}  // namespace cellar

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/arena.h"

namespace cellar {

// A string that sorts after every row key and every column name.
std::string_view end_of_keys();
// Whether `end` is that very string, which is too long to compare by its bytes.
inline bool is_end_of_keys(std::string_view end) { return end.data() == end_of_keys().data(); }

// The byte strings from `from` up to but not including `before`.
struct KeyRange {
  bool ends_before(const KeyRange& other) const {
    return !(is_end_of_keys(before) && is_end_of_keys(other.before)) && before < other.before;
  }

  std::string_view from;
  std::string_view before = end_of_keys();
};

// Range ends, which are kept in `arena`: the first string after `key`, and the first after all that start with
// `prefix`.
std::string_view just_after(std::string_view key, Arena& arena);
std::string_view after_prefix(std::string_view prefix, Arena& arena);

// A selection of rows, or of columns. It borrows its ranges' ends.
class RangeSet {
 public:
  RangeSet() { select_all(); }

  void select_all() {
    if (!all_) reset();
  }
  // The first call after select_all() replaces everything, and later ones add to it. Then call normalize().
  void select(KeyRange range);
  void normalize();
  void select_none() {
    all_ = false;
    ranges_.clear();
  }
  // Keeps only what is also in one of `ranges`, which are in order and apart.
  void intersect(std::span<const KeyRange> ranges);
  void intersect(KeyRange range) { intersect({&range, 1}); }

  // The same selection, with its ends kept in `arena`.
  RangeSet copy(Arena& arena) const;

  // True until select() or intersect() is called.
  bool is_all() const { return all_; }
  bool contains(std::string_view key) const { return all_ || search(key); }
  // In order, apart, and none empty.
  std::span<const KeyRange> ranges() const { return ranges_; }

 private:
  [[gnu::noinline]] void reset();
  bool search(std::string_view key) const;

  std::vector<KeyRange> ranges_;
  bool all_ = false;
};

}  // namespace cellar

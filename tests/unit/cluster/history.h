#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace cellar::test::simulation {

constexpr size_t kSlots = 2;

// Each slot holds a list, to which every write appends something unique. All the lists that there ever were form a
// tree, and a list is known by its place in that.
using List = size_t;

// Checks that each slot's operations are linearizable, which also means that no acknowledged write is lost.
class History {
 public:
  List appended_to(List list) {
    tree_.push_back({list, tree_[list].length + 1});
    return tree_.size() - 1;
  }

  // What an operation that begins now must see, at least.
  List known(size_t slot) const { return known_[slot]; }

  // An operation that began when `floor` was known has told its client that the slot holds `list`.
  void complete(size_t slot, List floor, List list) {
    if (starts_with(list, known_[slot])) {
      known_[slot] = list;
    } else if (!starts_with(known_[slot], list) || !starts_with(list, floor)) {
      is_violated_ = true;
    }
  }

  bool is_violated() const { return is_violated_; }

 private:
  struct Branch {
    List parent;
    size_t length;
  };

  bool starts_with(List list, List start) const {
    while (tree_[list].length > tree_[start].length) list = tree_[list].parent;
    return list == start;
  }

  std::vector<Branch> tree_ = {{0, 0}};
  std::array<List, kSlots> known_ = {};
  bool is_violated_ = false;
};

}  // namespace cellar::test::simulation

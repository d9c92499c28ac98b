#pragma once

#include "engine/containers/skip_list.h"

// How a key is found in a skip list's nodes. Only the list's own source files include this.
namespace cellar {
namespace skip_list_nodes {

using Node = SkipListCore::Node;
constexpr int kWidth = SkipListCore::kWidth;
constexpr int kFewest = 8;  // a node with fewer entries is rebalanced with its neighbour
constexpr int kMaxLevels = 24;
constexpr uint64_t kNoHead = ~uint64_t{0};

struct UpperNode : Node {
  Node* down[kWidth];
  uint32_t weights[kWidth];  // the number of items under each entry
};

inline UpperNode& upper(Node& node) { return static_cast<UpperNode&>(node); }
inline const UpperNode& upper(const Node& node) { return static_cast<const UpperNode&>(node); }

// How many of the node's heads are less than `limit`. They are sorted and padded with kNoHead, so this finds a group of
// them and then the place in it, without a branch. The first step asks for all of their cache lines at once.
CELLAR_INLINE int heads_below(const Node& node, uint64_t limit) {
  constexpr int kGroup = 5;
  static_assert(kWidth % kGroup == 0);
  const int first = kGroup * count_below<kWidth / kGroup - 1, kGroup>(node.heads + kGroup - 1, limit);
  return first + count_below<kGroup>(node.heads + first, limit);
}

// A separator is a length and then that many bytes.
inline std::string_view separator_key(const void* separator) {
  const char* bytes = static_cast<const char*>(separator);
  return {bytes + sizeof(uint32_t), load<uint32_t>(bytes)};
}

}  // namespace skip_list_nodes

// The separators on either side of a node: every key that reaches it lies between them. Null at the list's ends.
struct SkipListCore::Fences {
  const void* low = nullptr;
  const void* high = nullptr;
};

struct SkipListCore::Ties {
  int middle() const { return (low + high) / 2; }

  int low;
  int high;
};

struct SkipListCore::Search {
  // Once no ties are left. On level 0, the first entry that is not less than the key; above it, the entry that the key
  // lies under.
  int index() const { return ties.low - (node->level > 0 ? 1 : 0); }

  const Node* node;
  std::string_view key;
  Ties ties;
};

struct SkipListCore::Path {
  struct {
    Node* node;
    int index;
  } steps[skip_list_nodes::kMaxLevels];
  int bottom;

  void add_weight(int change) {
    for (int i = 0; i < bottom; ++i)
      skip_list_nodes::upper(*steps[i].node).weights[steps[i].index] += static_cast<uint32_t>(change);
  }

  // The fences of the nodes at `depth` that hang from `width` adjacent entries, starting with the one on the path.
  Fences fences(int depth, int width) const {
    Fences found;
    for (int i = depth - 1; i >= 0; --i, width = 1) {
      const auto [node, index] = steps[i];
      if (found.low == nullptr && index > 0) found.low = node->items[index];
      if (found.high == nullptr && index + width < node->count) found.high = node->items[index + width];
    }
    return found;
  }
};

inline std::string_view SkipListCore::key_at(int level, const void* item) const {
  return level == 0 ? key_of_(item) : skip_list_nodes::separator_key(item);
}

// The entries whose heads equal the key's, which only their keys can tell apart.
inline SkipListCore::Ties SkipListCore::ties_with(const Node& node, std::string_view key) {
  const uint64_t head = key_head(key, node.prefix);
  const int low = std::max(skip_list_nodes::heads_below(node, head), node.level > 0 ? 1 : 0);
  if (low >= node.count || node.heads[low] != head) return {low, low};
  return {low, head == skip_list_nodes::kNoHead ? node.count : skip_list_nodes::heads_below(node, head + 1)};
}

inline void SkipListCore::halve(const Node& node, std::string_view key, Ties& ties) const {
  const int middle = ties.middle();
  const std::string_view other = key_at(node.level, node.items[middle]).substr(node.prefix);
  const bool is_before = compare_bytes(other, key.substr(node.prefix)) < (node.level > 0 ? 1 : 0);
  ties = {is_before ? middle + 1 : ties.low, is_before ? ties.high : middle};
}

}  // namespace cellar

#include "engine/containers/skip_list.h"

#include <algorithm>
#include <numeric>

#include "base/bytes.h"
#include "base/memory.h"
#include "engine/containers/skip_list_search.h"

namespace cellar {
namespace {

using namespace skip_list_nodes;

size_t node_bytes(int level) { return size_class(level == 0 ? sizeof(Node) : sizeof(UpperNode)); }

size_t separator_bytes(const void* separator) { return size_class(sizeof(uint32_t) + separator_key(separator).size()); }

uint32_t weight_before(const Node& node, int index) {
  if (node.level == 0) return static_cast<uint32_t>(index);
  return std::accumulate(upper(node).weights, upper(node).weights + index, uint32_t{0});
}

// Moves the entries from `from` on so that they start at `to`.
void shift(Node& node, int from, int to) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some of the arrays hold pointers
  const auto move = [&](auto* array) { std::memmove(array + to, array + from, (node.count - from) * sizeof *array); };
  move(node.heads);
  move(node.items);
  if (node.level > 0) {
    move(upper(node).down);
    move(upper(node).weights);
  }
  node.count = static_cast<uint8_t>(node.count + to - from);
  if (to < from) node.heads[node.count] = kNoHead;
}

}  // namespace

struct SkipListCore::Entry {
  void* item;
  Node* down = nullptr;
  uint32_t weight = 1;
  uint32_t prefix = UINT32_MAX;  // the prefix that `head` follows, so that it is computed again only if that changes
  uint64_t head = 0;

  static int gather(const Node& node, Entry* out) {
    for (int i = 0; i < node.count; ++i) {
      out[i] = {node.items[i], nullptr, 1, node.prefix, node.heads[i]};
      if (node.level > 0) {
        out[i].down = upper(node).down[i];
        out[i].weight = upper(node).weights[i];
      }
    }
    return node.count;
  }

  void put(Node& node, int index, uint64_t new_head) const {
    node.heads[index] = new_head;
    node.items[index] = item;
    if (node.level > 0) {
      upper(node).down[index] = down;
      upper(node).weights[index] = weight;
    }
  }
};

// Returns Search::index().
int SkipListCore::search(const Node& node, std::string_view key) const {
  Search one{&node, key, ties_with(node, key)};
  for (int i = one.ties.low; i < one.ties.high; ++i) prefetch(node.items[i]);
  while (one.ties.low < one.ties.high) halve(node, key, one.ties);
  return one.index();
}

SkipListCore::Position SkipListCore::position_of(std::string_view key) const {
  const Node* node = top_;
  if (node == nullptr) return {};
  while (node->level > 0) {
    node = upper(*node).down[search(*node, key)];
    prefetch(node, sizeof(Node));
  }
  const int index = search(*node, key);
  return index < node->count ? Position{node, index} : Position{node->next, 0};
}

SkipListCore::Position SkipListCore::position_at(size_t rank) const {
  if (rank >= size_) return {};
  const Node* node = top_;
  while (node->level > 0) {
    int index = 0;
    while (rank >= upper(*node).weights[index]) rank -= upper(*node).weights[index++];
    node = upper(*node).down[index];
  }
  return {node, static_cast<int>(rank)};
}

size_t SkipListCore::rank(std::string_view key) const {
  size_t before = 0;
  for (const Node* node = top_; node != nullptr;) {
    const int index = search(*node, key);
    before += weight_before(*node, index);
    node = node->level > 0 ? upper(*node).down[index] : nullptr;
  }
  return before;
}

void SkipListCore::find_path(std::string_view key, Path& path) {
  if (top_ == nullptr) top_ = new_node(0);
  Node* node = top_;
  for (path.bottom = 0;; ++path.bottom) {
    const int index = search(*node, key);
    path.steps[path.bottom] = {node, index};
    if (node->level == 0) return;
    prefetch(&upper(*node).weights[index]);
    node = upper(*node).down[index];
    prefetch(node, sizeof(Node));
  }
}

void SkipListCore::insert_at(Path& path, void* item) {
  path.add_weight(1);
  insert_entry(path, path.bottom, path.steps[path.bottom].index, {item});
  ++size_;
}

void SkipListCore::insert_item(void* item) {
  Path path;
  find_path(key_of_(item), path);
  insert_at(path, item);
}

void SkipListCore::edit_at(Path& path, Edit& wanted) {
  const std::string_view key = key_of_(wanted.item);
  const auto [node, index] = path.steps[path.bottom];
  if (index < node->count && node->heads[index] == key_head(key, node->prefix) && key_of_(node->items[index]) == key) {
    wanted.removed = wanted.erases ? erase_at(path) : std::exchange(node->items[index], wanted.item);
  } else if (!wanted.erases) {
    insert_at(path, wanted.item);
  } else if (size_ == 0) {
    clear();  // the search made a node
  }
}

void* SkipListCore::replace_item(void* item) {
  Path path;
  find_path(key_of_(item), path);
  Edit wanted{item, false};
  edit_at(path, wanted);
  return wanted.removed;
}

void* SkipListCore::erase_at(Path& path) {
  path.add_weight(-1);
  const auto [node, index] = path.steps[path.bottom];
  CELLAR_ASSERT(index < node->count);
  void* item = node->items[index];
  shift(*node, index + 1, index);
  --size_;
  rebalance(path, path.bottom);
  return item;
}

void* SkipListCore::erase_item(std::string_view key) {
  Path path;
  find_path(key, path);
  return erase_at(path);
}

void SkipListCore::move_some(size_t rank, size_t count, SkipListCore& to) {
  // It goes down to the middle of the run, as far as the first entry that has nothing else under it.
  const size_t middle = rank + count / 2;
  Path path;
  size_t start = 0;  // the rank of the first item under the entry
  Node* node = top_;
  for (path.bottom = 0; node->level > 0; ++path.bottom) {
    const uint32_t* weights = upper(*node).weights;
    int index = 0;
    while (start + weights[index] <= middle) start += weights[index++];
    path.steps[path.bottom] = {node, index};
    if (start >= rank && start + weights[index] <= rank + count) return move_branch(path, to);
    node = upper(*node).down[index];
  }
  to.insert_item(erase_item(key_of_(node->items[middle - start])));
}

// Moves all that is under the path's last entry.
void SkipListCore::move_branch(Path& path, SkipListCore& to) {
  UpperNode& parent = upper(*path.steps[path.bottom].node);
  const int index = path.steps[path.bottom].index;
  to.top_ = parent.down[index];
  to.size_ = parent.weights[index];
  for (Node *first = to.top_, *last = to.top_;;
       first = upper(*first).down[0], last = upper(*last).down[last->count - 1]) {
    if (first->previous != nullptr) first->previous->next = last->next;
    if (last->next != nullptr) last->next->previous = first->previous;
    first->previous = last->next = nullptr;
    if (first->level == 0) break;
    for (const Node* node = first; node != nullptr; node = node->next) {
      to.bytes_ += node->count * node_bytes(node->level - 1);
      for (int i = 1; i < node->count; ++i) prefetch(node->items[i]);
      for (int i = 1; i < node->count; ++i) to.bytes_ += separator_bytes(node->items[i]);
    }
  }
  to.bytes_ += node_bytes(to.top_->level);
  bytes_ -= to.bytes_;
  size_ -= to.size_;
  path.add_weight(-static_cast<int>(to.size_));

  const bool was_first = index == 0;
  free_separator(std::exchange(parent.items[was_first ? 1 : index], nullptr));
  shift(parent, index + 1, index);
  if (was_first) parent.heads[0] = 0;
  // A neighbour inherits the branch's keys, so the nodes down that side of it have a shorter prefix now.
  const int depth = path.bottom;
  Path edge = path;
  edge.steps[depth].index = was_first ? 0 : index - 1;
  for (int at = depth + 1; edge.steps[at - 1].node->level > 0; ++at) {
    Node& node = *upper(*edge.steps[at - 1].node).down[edge.steps[at - 1].index];
    edge.steps[at] = {&node, was_first ? 0 : node.count - 1};
    Entry entries[kWidth];
    fill(node, entries, Entry::gather(node, entries), edge.fences(at, 1));
  }
  rebalance(path, depth);
}

void SkipListCore::insert_entry(Path& path, int depth, int index, const Entry& entry) {
  Node& node = *path.steps[depth].node;
  if (node.count < kWidth) {
    shift(node, index, index + 1);
    entry.put(node, index, key_head(key_at(node.level, entry.item), node.prefix));
    return;
  }

  if (node.level == 0 && depth > 0 && share_with_neighbour(path, entry)) return;

  Entry entries[kWidth + 1];
  Entry::gather(node, entries);
  std::copy_backward(entries + index, entries + kWidth, entries + kWidth + 1);
  entries[index] = entry;
  // Keys that arrive in order would leave every node half empty if it were cut in the middle.
  int cut = kWidth / 2;
  if (node.next == nullptr && index == kWidth) cut = kWidth - 2;
  if (node.previous == nullptr && index <= 1) cut = 3;

  Node& right = *new_node(node.level);
  right.previous = &node;
  right.next = std::exchange(node.next, &right);
  if (right.next != nullptr) right.next->previous = &right;
  const Entry promoted = divide(node, right, entries, kWidth + 1, cut, path.fences(depth, 1));

  if (depth == 0) {
    CELLAR_ASSERT(node.level + 1 < kMaxLevels);
    const Entry both[] = {{nullptr, &node, weight_before(node, node.count)}, promoted};
    top_ = new_node(node.level + 1);
    fill(*top_, both, 2, {});
    return;
  }
  const auto [parent, parent_index] = path.steps[depth - 1];
  upper(*parent).weights[parent_index] -= promoted.weight;
  insert_entry(path, depth - 1, parent_index + 1, promoted);
}

// Inserts into a full node of level 0 by passing some of its entries to a neighbour, if one has room enough. Splitting
// alone would leave nodes two thirds full.
bool SkipListCore::share_with_neighbour(Path& path, const Entry& entry) {
  constexpr int kLeastRoom = 5;
  const auto [node, index] = path.steps[path.bottom];
  UpperNode& parent = upper(*path.steps[path.bottom - 1].node);
  int& first = path.steps[path.bottom - 1].index;
  const auto has_room = [&](int at) {
    return at >= 0 && at < parent.count && parent.weights[at] <= kWidth - kLeastRoom;
  };
  if (has_room(first - 1)) {
    --first;
  } else if (!has_room(first + 1)) {
    return false;
  }

  Node& left = *parent.down[first];
  Node& right = *parent.down[first + 1];
  Entry entries[2 * kWidth];
  const int seam = Entry::gather(left, entries);
  const int count = seam + Entry::gather(right, entries + seam) + 1;
  Entry* const place = entries + index + (node == &right ? seam : 0);
  std::copy_backward(place, entries + count - 1, entries + count);
  *place = entry;
  free_separator(parent.items[first + 1]);
  redivide(parent, first, entries, count, path.fences(path.bottom, 2));
  return true;
}

void SkipListCore::rebalance(Path& path, int depth) {
  Node& node = *path.steps[depth].node;
  if (depth == 0) {
    if (node.count > (node.level > 0 ? 1 : 0)) return;
    top_ = node.level > 0 ? upper(node).down[0] : nullptr;
    free_node(&node);
    return;
  }
  if (node.count >= kFewest) return;

  UpperNode& parent = upper(*path.steps[depth - 1].node);
  int& index = path.steps[depth - 1].index;
  index = std::min(index, parent.count - 2);
  Node& left = *parent.down[index];
  Node& right = *parent.down[index + 1];
  const Fences fences = path.fences(depth, 2);

  Entry entries[2 * kWidth];
  const int seam = Entry::gather(left, entries);
  const int count = seam + Entry::gather(right, entries + seam);
  if (node.level == 0) {
    free_separator(parent.items[index + 1]);
  } else {
    entries[seam] = {parent.items[index + 1], entries[seam].down, entries[seam].weight};
  }

  if (count > kWidth - kFewest / 2) return redivide(parent, index, entries, count, fences);
  fill(left, entries, count, fences);
  left.next = right.next;
  if (left.next != nullptr) left.next->previous = &left;
  free_node(&right);
  parent.weights[index] += parent.weights[index + 1];
  shift(parent, index + 2, index + 1);
  rebalance(path, depth - 1);
}

// Shares `entries` evenly between the nodes under the parent's entry `index` and the next.
void SkipListCore::redivide(Node& parent, int index, Entry* entries, int count, const Fences& fences) {
  Node& left = *upper(parent).down[index];
  const Entry promoted = divide(left, *upper(parent).down[index + 1], entries, count, count / 2, fences);
  upper(parent).weights[index] = weight_before(left, left.count);
  promoted.put(parent, index + 1, key_head(separator_key(promoted.item), parent.prefix));
}

// Shares `entries` between two nodes, and returns the entry that leads to the right one.
SkipListCore::Entry SkipListCore::divide(Node& left, Node& right, Entry* entries, int count, int cut,
                                         const Fences& fences) {
  void* separator = nullptr;
  if (left.level > 0) {
    separator = std::exchange(entries[cut].item, nullptr);
  } else {
    prefetch(entries[cut - 1].item);
    const std::string_view first = key_of_(entries[cut].item);
    separator = new_separator(first.substr(0, common_prefix(key_of_(entries[cut - 1].item), first) + 1));
  }
  fill(left, entries, cut, {fences.low, separator});
  fill(right, entries + cut, count - cut, {separator, fences.high});
  return {separator, &right, weight_before(right, right.count)};
}

void SkipListCore::fill(Node& node, const Entry* entries, int count, const Fences& fences) const {
  const bool fenced = fences.low != nullptr && fences.high != nullptr;
  node.prefix =
      fenced ? static_cast<uint32_t>(common_prefix(separator_key(fences.low), separator_key(fences.high))) : 0;
  node.count = static_cast<uint8_t>(count);
  for (int i = 0; i < count; ++i) {
    if (entries[i].prefix != node.prefix) prefetch(entries[i].item);
  }
  for (int i = 0; i < count; ++i) {
    const Entry& entry = entries[i];
    if (entry.item == nullptr) {
      entry.put(node, i, 0);
    } else {
      entry.put(node, i,
                entry.prefix == node.prefix ? entry.head : key_head(key_at(node.level, entry.item), node.prefix));
    }
  }
  std::fill(node.heads + count, node.heads + kWidth, kNoHead);
}

SkipListCore::Node* SkipListCore::new_node(int level) {
  bytes_ += node_bytes(level);
  void* memory = allocate(node_bytes(level));
  Node* node = level == 0 ? new (memory) Node : new (memory) UpperNode;
  node->level = static_cast<uint8_t>(level);
  node->previous = node->next = nullptr;
  fill(*node, nullptr, 0, {});
  return node;
}

void SkipListCore::free_node(Node* node) {
  bytes_ -= node_bytes(node->level);
  std::free(node);
}

void* SkipListCore::new_separator(std::string_view key) {
  const size_t size = size_class(sizeof(uint32_t) + key.size());
  bytes_ += size;
  char* separator = static_cast<char*>(allocate(size));
  copy_bytes(store(separator, static_cast<uint32_t>(key.size())), key);
  return separator;
}

void SkipListCore::free_separator(void* separator) {
  bytes_ -= separator_bytes(separator);
  std::free(separator);
}

void SkipListCore::clear() {
  while (top_ != nullptr) {
    Node* node = std::exchange(top_, top_->level > 0 ? upper(*top_).down[0] : nullptr);
    while (node != nullptr) {
      for (int i = 1; node->level > 0 && i < node->count; ++i) free_separator(node->items[i]);
      free_node(std::exchange(node, node->next));
    }
  }
  size_ = 0;
}

}  // namespace cellar

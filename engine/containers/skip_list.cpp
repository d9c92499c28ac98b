#include "engine/containers/skip_list.h"

#include <algorithm>
#include <numeric>

#include "base/bytes.h"
#include "base/memory.h"

namespace cellar {
namespace {

using Node = SkipListCore::Node;
constexpr int kWidth = SkipListCore::kWidth;
constexpr int kFewest = 8;  // a node with fewer entries is rebalanced with its neighbour
constexpr int kMaxLevels = 24;
constexpr uint64_t kNoHead = ~uint64_t{0};

struct UpperNode : Node {
  Node* down[kWidth];
  uint32_t weights[kWidth];  // the number of items under each entry
};

UpperNode& upper(Node& node) { return static_cast<UpperNode&>(node); }
const UpperNode& upper(const Node& node) { return static_cast<const UpperNode&>(node); }

size_t node_bytes(int level) { return size_class(level == 0 ? sizeof(Node) : sizeof(UpperNode)); }

// A separator is a length and then that many bytes.
std::string_view separator_key(const void* separator) {
  const char* bytes = static_cast<const char*>(separator);
  return {bytes + sizeof(uint32_t), load<uint32_t>(bytes)};
}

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
  } steps[kMaxLevels];
  int bottom;

  void add_weight(int change) {
    for (int i = 0; i < bottom; ++i) upper(*steps[i].node).weights[steps[i].index] += static_cast<uint32_t>(change);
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

std::string_view SkipListCore::key_at(int level, const void* item) const {
  return level == 0 ? key_of_(item) : separator_key(item);
}

// The entries whose heads equal the key's, which only their keys can tell apart.
inline SkipListCore::Ties SkipListCore::ties_with(const Node& node, std::string_view key) {
  const uint64_t head = key_head(key, node.prefix);
  // Counting every head asks for all of their cache lines at once.
  const int low = std::max(count_below<kWidth>(node.heads, head), node.level > 0 ? 1 : 0);
  if (low >= node.count || node.heads[low] != head) return {low, low};
  return {low, head == kNoHead ? node.count : count_below<kWidth>(node.heads, head + 1)};
}

inline void SkipListCore::halve(const Node& node, std::string_view key, Ties& ties) const {
  const int middle = ties.middle();
  const std::string_view other = key_at(node.level, node.items[middle]).substr(node.prefix);
  const bool is_before = compare_bytes(other, key.substr(node.prefix)) < (node.level > 0 ? 1 : 0);
  ties = {is_before ? middle + 1 : ties.low, is_before ? ties.high : middle};
}

// Returns Search::index().
int SkipListCore::search(const Node& node, std::string_view key) const {
  Search one{&node, key, ties_with(node, key)};
  for (int i = one.ties.low; i < one.ties.high; ++i) prefetch(node.items[i]);
  while (one.ties.low < one.ties.high) halve(node, key, one.ties);
  return one.index();
}

void SkipListCore::prefetch_burst(Position at, int count, size_t bytes) {
  constexpr int kLead = 8;
  const Node* next = at.node->next;
  const void* items[kLead];
  for (int i = 0; i < count; ++i) {
    const int index = at.index + kLead + i;
    const int in_next = index - at.node->count;
    items[i] = in_next < 0 ? at.node->items[index]
                           : (next != nullptr && in_next < next->count ? next->items[in_next] : nullptr);
  }
  for (size_t offset = 0; offset < bytes; offset += kCacheLine) {
    for (int i = 0; i < count; ++i) prefetch(static_cast<const char*>(items[i]) + offset);
  }
  if (at.index == 0 && next != nullptr && next->next != nullptr) {
    prefetch(next->next);
    prefetch(next->next->items, sizeof next->items);
  }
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

// Inserts the item if its key is the highest, which takes no search.
bool SkipListCore::try_append(void* item) {
  Path path;
  Node* node = top_;
  for (path.bottom = 0; node->level > 0; node = upper(*node).down[node->count - 1]) {
    path.steps[path.bottom++] = {node, node->count - 1};
  }
  if (node->count > 0 && compare_bytes(key_of_(node->items[node->count - 1]), key_of_(item)) >= 0) return false;
  path.steps[path.bottom] = {node, node->count};
  insert_at(path, item);
  return true;
}

// Each is in one node, of this list or of another like it. They go in step, so that their waits for memory overlap.
void SkipListCore::search_together(std::span<Search> searches) const {
  for (const Search& each : searches) touch(each.node, each.node->level > 0 ? sizeof(UpperNode) : sizeof(Node));
  Search* tied[kMostChanges];
  size_t count = 0;
  const auto keep_if_tied = [&](Search& each) {
    tied[count] = &each;
    count += each.ties.low < each.ties.high ? 1 : 0;
  };
  for (Search& each : searches) {
    each.ties = ties_with(*each.node, each.key);
    keep_if_tied(each);
  }
  while (count > 0) {
    const std::span round(tied, std::exchange(count, 0));
    for (const Search* each : round) prefetch(each->node->items[each->ties.middle()]);
    // The key may well end in the next cache line.
    for (const Search* each : round) prefetch(static_cast<char*>(each->node->items[each->ties.middle()]) + 40);
    for (Search* each : round) {
      halve(*each->node, each->key, each->ties);
      keep_if_tied(*each);
    }
  }
}

void SkipListCore::lower_bounds(std::span<const SkipListCore* const> lists, std::string_view key, Position* found) {
  Search searches[kMostChanges];
  size_t owners[kMostChanges];
  size_t count = 0;
  for (size_t i = 0; i < lists.size(); ++i) {
    found[i] = {};
    owners[count] = i;
    if (lists[i]->top_ != nullptr) searches[count++] = {lists[i]->top_, key};
  }
  while (count > 0) {
    lists[0]->search_together({searches, count});
    for (size_t i = 0, round = std::exchange(count, 0); i < round; ++i) {
      const Node& node = *searches[i].node;
      const int index = searches[i].index();
      if (node.level == 0) {
        found[owners[i]] = index < node.count ? Position{&node, index} : Position{node.next, 0};
      } else {
        owners[count] = owners[i];
        searches[count++].node = upper(node).down[index];
      }
    }
  }
}

// Finds the path of each search's key, down to level 0, where it leaves the search ready to be made.
void SkipListCore::find_leaves(std::span<Search> searches, Path* paths) {
  const int bottom = top_->level;
  for (size_t i = 0; i < searches.size(); ++i) {
    paths[i].bottom = bottom;
    searches[i].node = paths[i].steps[0].node = top_;
  }
  for (int depth = 0; depth < bottom; ++depth) {
    search_together(searches);
    for (size_t i = 0; i < searches.size(); ++i) {
      auto& [node, index] = paths[i].steps[depth];
      index = searches[i].index();
      searches[i].node = paths[i].steps[depth + 1].node = upper(*node).down[index];
    }
  }
}

void SkipListCore::apply(std::span<const Change> changes) {
  if (top_ == nullptr) top_ = new_node(0);
  // A snapshot's rows come in order, as do many users'.
  while (!changes.empty() && changes[0].old == nullptr && try_append(changes[0].item)) changes = changes.subspan(1);
  Edit inserts[kMostChanges];
  size_t inserted = 0;
  Change moves[kMostChanges];
  Search searches[kMostChanges];
  size_t moved = 0;
  for (const Change& change : changes) {
    if (change.old == nullptr) {
      inserts[inserted++] = {change.item, false};
    } else {
      searches[moved].key = key_of_(change.item);
      moves[moved++] = change;
    }
  }
  Path paths[kMostChanges];
  find_leaves({searches, moved}, paths);
  for (const Search& each : std::span(searches, moved)) touch(each.node->items, sizeof each.node->items);
  for (size_t i = 0; i < moved; ++i) {
    Node& node = *paths[i].steps[paths[i].bottom].node;
    *std::find(node.items, node.items + node.count, moves[i].old) = moves[i].item;
  }
  edit({inserts, inserted});
}

void SkipListCore::edit(std::span<Edit> edits) {
  if (edits.empty()) return;
  if (top_ == nullptr) top_ = new_node(0);
  const int bottom = top_->level;
  Search searches[kMostChanges];
  Path paths[kMostChanges];
  for (size_t i = 0; i < edits.size(); ++i) searches[i].key = key_of_(edits[i].item);
  find_leaves({searches, edits.size()}, paths);
  search_together({searches, edits.size()});
  for (size_t i = 0; i < edits.size(); ++i) {
    const int index = paths[i].steps[bottom].index = searches[i].index();
    if (edits[i].erases && index < searches[i].node->count) prefetch(searches[i].node->items[index]);
  }

  // A path holds until its node changes, or any node splits or merges. So edits that would meet or cause either go
  // last, in their order, and search again.
  size_t later[kMostChanges];
  size_t postponed = 0;
  for (size_t i = 0; i < edits.size(); ++i) {
    const Node* node = paths[i].steps[bottom].node;
    const auto shares_node = [&](const Path& other) { return other.steps[bottom].node == node; };
    const bool reshapes = edits[i].erases ? node->count <= kFewest : node->count == kWidth;
    if (reshapes || std::any_of(paths, paths + i, shares_node)) {
      later[postponed++] = i;
    } else {
      edit_at(paths[i], edits[i]);
    }
  }
  for (const size_t i : std::span(later, postponed)) {
    find_path(searches[i].key, paths[i]);
    edit_at(paths[i], edits[i]);
  }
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

// A skip list's operations on several keys at once, whose waits for memory overlap.
#include <algorithm>
#include <cstddef>
#include <utility>

#include "engine/containers/skip_list_search.h"

namespace cellar {

using namespace skip_list_nodes;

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
  // Only the heads are needed whole. Of the rest of a node, each search prefetches the entry that it comes to.
  for (const Search& each : searches) prefetch(each.node);
  for (const Search& each : searches) touch(each.node, offsetof(Node, items));
  Search* tied[kMostChanges];
  size_t count = 0;
  const auto keep_if_tied = [&](Search& each) {
    tied[count] = &each;
    count += each.ties.low < each.ties.high ? 1 : 0;
  };
  for (Search& each : searches) {
    each.ties = ties_with(*each.node, each.key);
    prefetch(each.node->items + each.ties.middle());
    if (each.node->level > 0) prefetch(upper(*each.node).down + each.index());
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

}  // namespace cellar

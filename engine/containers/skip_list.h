#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/memory.h"

namespace cellar {

// The 8 bytes after a key's first `prefix`, as a number. Of keys that share those, one with a lower head is the lower.
inline uint64_t key_head(std::string_view key, size_t prefix) {
  const size_t rest = key.size() - prefix;
  if (rest >= 8) return __builtin_bswap64(load<uint64_t>(key.data() + prefix));
  char padded[8] = {};
  copy_bytes(padded, key.substr(prefix));
  return __builtin_bswap64(load<uint64_t>(padded));
}

inline size_t common_prefix(std::string_view a, std::string_view b) {
  return static_cast<size_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin());
}

// A blocked skip list of pointers, in the byte order of their keys. Use it through SkipList<T>.
//
// Each level is a list of nodes of up to 30 entries, and a node that splits promotes one entry to the level above.
// The keys that can reach a node share a prefix; beside each entry stand the 8 key bytes that follow it, so that a
// search seldom reads a key.
class SkipListCore {
 public:
  static constexpr int kWidth = 30;

  struct Node {
    uint8_t level;
    uint8_t count;
    uint32_t prefix;
    Node* previous;
    Node* next;
    uint64_t heads[kWidth];
    void* items[kWidth];  // above level 0: the lowest key that may lie under each entry, but for the first
  };

  struct Position {
    const Node* node = nullptr;  // null past either end
    int index = 0;
  };

  // Puts `item` in the place of `old`, which has the same key; or, if that is null, inserts it.
  struct Change {
    void* old;
    void* item;
  };
  static constexpr size_t kMostChanges = 16;

  using KeyOf = std::string_view (*)(const void* item);

  explicit SkipListCore(KeyOf key_of) : key_of_(key_of) {}
  SkipListCore(const SkipListCore&) = delete;
  SkipListCore& operator=(const SkipListCore&) = delete;
  ~SkipListCore() { clear(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // The memory of the list itself, without the items.
  size_t bytes() const { return bytes_; }
  // How many keys are less than `key`.
  size_t rank(std::string_view key) const;
  void clear();
  // Makes several changes, to different keys, in much less time than one by one: their searches wait for memory
  // together.
  void apply(std::span<const Change> changes);
  // Inserts `item`, in the place of any with its key; or only erases any with that key.
  struct Edit {
    void* item;
    bool erases;
    void* removed = nullptr;  // is set to the item that has left the list
  };
  // As apply(), and also of at most kMostChanges, but the same key may come again.
  void edit(std::span<Edit> edits);

  // Moves some of the `count` items from `rank` on, at least one, into `to`, which is empty. It takes whole branches,
  // so a few hundred calls remove any run. `to` may then be walked and cleared, but not searched.
  void move_some(size_t rank, size_t count, SkipListCore& to);

  // The first item that is not less than `key` in each of at most kMostChanges lists of one type, found together.
  static void lower_bounds(std::span<const SkipListCore* const> lists, std::string_view key, Position* found);

 protected:
  [[gnu::noinline]] Position position_of(std::string_view key) const;
  [[gnu::noinline]] Position position_at(size_t rank) const;
  void insert_item(void* item);
  void* replace_item(void* item);
  void* erase_item(std::string_view key);

 private:
  struct Entry;
  struct Path;
  struct Fences;
  struct Ties;
  struct Search;

  std::string_view key_at(int level, const void* item) const;
  static Ties ties_with(const Node& node, std::string_view key);
  void halve(const Node& node, std::string_view key, Ties& ties) const;
  int search(const Node& node, std::string_view key) const;
  void find_path(std::string_view key, Path& path);
  void find_leaves(std::span<Search> searches, Path* paths);
  void search_together(std::span<Search> searches) const;
  void insert_at(Path& path, void* item);
  void* erase_at(Path& path);
  void edit_at(Path& path, Edit& wanted);
  bool try_append(void* item);
  bool share_with_neighbour(Path& path, const Entry& entry);
  void insert_entry(Path& path, int depth, int index, const Entry& entry);
  void rebalance(Path& path, int depth);
  void move_branch(Path& path, SkipListCore& to);
  void redivide(Node& parent, int index, Entry* entries, int count, const Fences& fences);
  Entry divide(Node& left, Node& right, Entry* entries, int count, int cut, const Fences& fences);
  void fill(Node& node, const Entry* entries, int count, const Fences& fences) const;
  Node* new_node(int level);
  void free_node(Node* node);
  void* new_separator(std::string_view key);
  void free_separator(void* separator);

  KeyOf key_of_;
  Node* top_ = nullptr;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

// Items in the order of their key(), which is unique and does not change. It does not own them, and is not
// thread-safe. A cursor is invalid after any insert or erase, so long walks resume by key. All of it is O(log n).
template <typename T>
class SkipList : public SkipListCore {
 public:
  class Cursor {
   public:
    Cursor() = default;
    explicit Cursor(Position at) : at_(at) {}

    explicit operator bool() const { return at_.node != nullptr; }
    T* get() const { return static_cast<T*>(at_.node->items[at_.index]); }
    T* operator->() const { return get(); }

    void next() {
      if (++at_.index == at_.node->count) at_ = {at_.node->next, 0};
    }
    void previous() {
      if (--at_.index >= 0) return;
      const Node* node = at_.node->previous;
      at_ = {node, node != nullptr ? node->count - 1 : 0};
    }
    void step(bool backward) { backward ? previous() : next(); }
    // What to prefetch for the entry `distance` away: the item, or the node that holds it.
    const void* ahead(int distance) const {
      const int index = at_.index + distance;
      if (index < 0) return at_.node->previous;
      return index < at_.node->count ? at_.node->items[index] : at_.node->next;
    }
    // The same, but it reads the neighbouring node for an item that is there. Null past that.
    const void* item_ahead(int distance) const {
      int index = at_.index + distance;
      const Node* node = at_.node;
      if (index >= node->count) {
        index -= node->count;
        node = node->next;
      } else if (index < 0) {
        node = node->previous;
        if (node != nullptr) index += node->count;
      }
      return node != nullptr && index >= 0 && index < node->count ? node->items[index] : nullptr;
    }
    // The node that a walk will enter in exactly `steps`, if any.
    const Node* node_to_come(bool backward, int steps) const {
      if (backward) return at_.index + 1 == steps ? at_.node->previous : nullptr;
      return at_.index + steps == at_.node->count ? at_.node->next : nullptr;
    }

    // Call at each step of a long walk forward. It prefetches `bytes` of the items to come, several at a time.
    CELLAR_INLINE void prefetch_ahead(size_t bytes) const {
      if (bytes > 2 * kCacheLine) return prefetch_burst<4>(bytes);
      prefers_spread_prefetches() ? prefetch_burst<2>(bytes) : prefetch_burst<8>(bytes);
    }

   private:
    template <int Count>
    CELLAR_INLINE void prefetch_burst(size_t bytes) const {
      if (at_.index % Count != 0) return;
      constexpr int kLead = 8;
      const Node* node = at_.node;
      const Node* next = node->next;
      const void* across[Count];
      const void* const* items = across;
      if (const int first = at_.index + kLead; first + Count <= node->count) {
        items = node->items + first;
      } else {
        for (int i = 0; i < Count; ++i) across[i] = item_ahead(kLead + i);
      }
      for (size_t offset = 0; offset < bytes; offset += kCacheLine) {
#pragma GCC unroll 8
        for (int i = 0; i < Count; ++i) prefetch(static_cast<const char*>(items[i]) + offset);
      }
      if (at_.index == 0 && next != nullptr && next->next != nullptr) {
        prefetch(next->next);
        prefetch(next->next->items, sizeof next->items);
      }
    }

    Position at_;
  };

  SkipList() : SkipListCore([](const void* item) { return static_cast<const T*>(item)->key(); }) {}

  Cursor at(size_t rank) const { return Cursor(position_at(rank)); }
  Cursor first() const { return at(0); }
  Cursor last() const { return at(size() - 1); }
  // The first item that is not less than `key`.
  Cursor lower_bound(std::string_view key) const { return Cursor(position_of(key)); }
  // The last item that is less than `key`.
  Cursor last_before(std::string_view key) const { return before(lower_bound(key)); }
  // The item before a cursor, which may be past the end.
  Cursor before(Cursor cursor) const {
    if (!cursor) return last();
    cursor.previous();
    return cursor;
  }
  T* find(std::string_view key) const {
    const Cursor cursor = lower_bound(key);
    return cursor && cursor->key() == key ? cursor.get() : nullptr;
  }

  // No item may have the same key.
  void insert(T* item) { insert_item(item); }
  // Takes the place of the item with the same key, which must still be readable, and returns that; else inserts.
  T* insert_or_replace(T* item) { return static_cast<T*>(replace_item(item)); }
  // The key must be there. Returns its item.
  T* erase(std::string_view key) { return static_cast<T*>(erase_item(key)); }
};

}  // namespace cellar

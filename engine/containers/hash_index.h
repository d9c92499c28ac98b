#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/function_ref.h"
#include "base/memory.h"

namespace cellar {

// The hash for every HashIndex. Its seed is random for each process, so that nobody can choose keys that collide.
uint64_t hash_key(std::string_view key);

// A hash table of pointers that grows without a pause. Use it through HashIndex<T>.
//
// A hash's top bits choose a segment of at most 8 KiB, and segments grow and split one at a time. A slot holds a
// pointer and the hash's low bits, its tag. A segment's slots are sorted by tag, each at or after the place that the
// tag scales to, so a miss ends early and resizing reads no key.
class HashIndexCore {
 public:
  // Cursors are below 2^kCursorBits. At the start of a segment, their low kTagBits are 0.
  static constexpr int kCursorBits = 43;
  static constexpr int kTagBits = 19;

  // A search looks at this many slots at once, so each home is followed by enough for that.
  static constexpr size_t kWindow = 8;

  using KeyOf = std::string_view (*)(const void* item);

  explicit HashIndexCore(KeyOf key_of) : key_of_(key_of) {}
  HashIndexCore(const HashIndexCore&) = delete;
  HashIndexCore& operator=(const HashIndexCore&) = delete;
  ~HashIndexCore() { clear(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // The memory of the index itself, without the items.
  size_t bytes() const { return bytes_; }
  void clear();

  // A lookup in two steps, for batches. The second gives an address to prefetch, which may be any.
  void prefetch_slot(uint64_t hash) const {
    if (empty()) return;
    prefetch(home(hash));
    prefetch(home(hash) + kWindow - 1);
  }
  const void* likely_item(uint64_t hash) const { return empty() ? nullptr : item_of(*first_candidate(hash)); }

  // Each segment remembers the earliest time at which one of its items wants attention, which lets expiry skip the
  // rest at no cost in memory for each item. The item with `hash` must be there.
  void schedule_expiry(uint64_t hash, Timestamp time);
  // The time remembered by the segment at `cursor`, which the caller may replace.
  Timestamp& next_expiry(uint64_t cursor) { return link(hash_at(cursor)).segment->next_expiry; }
  // The cursor of the following segment, or 0 after the last.
  uint64_t next_segment(uint64_t cursor) const;

 protected:
  static constexpr int kTagShift = 64 - kTagBits;
  static constexpr uint64_t kEmpty = ~uint64_t{0};

  static uint64_t tag_of(uint64_t hash) { return hash & ((uint64_t{1} << kTagBits) - 1); }
  static void* item_of(uint64_t slot) { return reinterpret_cast<void*>(slot << kTagBits >> (kTagBits - 3)); }
  static bool has_tag(uint64_t slot, uint64_t hash) { return slot >> kTagShift == tag_of(hash) && slot != kEmpty; }

  uint64_t* first_candidate(uint64_t hash) const {
    // Whatever follows an empty slot has a higher tag, so the lower ones are all at the start.
    uint64_t* slot = home(hash);
    slot += count_below<kWindow>(slot, hash << kTagShift);
    while (*slot < hash << kTagShift) ++slot;
    return slot;
  }

  void insert_item(uint64_t hash, void* item);
  void replace_item(uint64_t hash, const void* old, void* item);
  void erase_item(uint64_t hash, const void* item);
  uint64_t scan_items(uint64_t cursor, size_t most, FunctionRef<void(void*)> visit) const;
  void* random_item(uint64_t random) const;

 private:
  struct Segment {
    Timestamp next_expiry;
    uint16_t count;
    uint16_t size;  // slots, not counting the empty one that ends them
    uint8_t depth;  // how many top bits its hashes share

    uint64_t* slots() { return reinterpret_cast<uint64_t*>(this + 1); }
  };
  struct Link {
    Segment* segment;
    uint32_t homes;  // the slots that tags scale to; the rest take what spills past them
  };

  static uint64_t hash_at(uint64_t cursor) { return cursor >> kTagBits << (64 - kCursorBits + kTagBits); }
  const Link& link(uint64_t hash) const { return directory_[hash >> 32 >> (32 - depth_)]; }
  uint64_t* home(uint64_t hash) const {
    const Link& found = link(hash);
    return found.segment->slots() + (tag_of(hash) * found.homes >> kTagBits);
  }
  uint64_t* slot_of(uint64_t hash, const void* item) const;
  void resize(uint64_t hash);
  void build(uint64_t hash, int depth, const std::vector<uint64_t>& slots, size_t spare, Timestamp next_expiry);
  void release(Segment* segment);

  KeyOf key_of_;
  std::vector<Link> directory_;
  int depth_ = 0;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

// Items by their key(), which is unique and does not change; `hash` is always hash_key() of it. It does not own them,
// and is not thread-safe.
template <typename T>
class HashIndex : public HashIndexCore {
 public:
  HashIndex() : HashIndexCore([](const void* item) { return static_cast<const T*>(item)->key(); }) {}

  T* find(uint64_t hash, std::string_view key) const {
    return find_if(hash, [&](const T& item) { return item.key() == key; });
  }
  // The first item that may have `hash` and that `accept` takes.
  template <typename Accept>
  T* find_if(uint64_t hash, Accept accept) const {
    if (empty()) return nullptr;
    for (const uint64_t* slot = first_candidate(hash); has_tag(*slot, hash); ++slot) {
      T* item = static_cast<T*>(item_of(*slot));
      if (accept(*item)) return item;
    }
    return nullptr;
  }

  void insert(uint64_t hash, T* item) { insert_item(hash, item); }
  void replace(uint64_t hash, const T* old, T* item) { replace_item(hash, old, item); }
  void erase(uint64_t hash, const T* item) { erase_item(hash, item); }

  // Visits about `most` items of one segment, from `cursor` (0 starts), and returns the next cursor (0 ends). An item
  // that is there throughout is visited at least once, whatever changes between calls; `visit` must not change the
  // index.
  uint64_t scan(uint64_t cursor, size_t most, FunctionRef<void(T*)> visit) const {
    return scan_items(cursor, most, [&](void* item) { visit(static_cast<T*>(item)); });
  }
  // Goes on through segments until about `count` items have been visited. `cursor` may be any number.
  uint64_t scan_some(uint64_t cursor, size_t count, FunctionRef<void(T*)> visit) const {
    size_t visited = 0;
    cursor %= uint64_t{1} << kCursorBits;
    do {
      cursor = scan_items(cursor, count - visited, [&](void* item) {
        ++visited;
        visit(static_cast<T*>(item));
      });
    } while (cursor != 0 && visited < count);
    return cursor;
  }
  // `visit` may free the items, if the index is cleared next.
  void for_each(FunctionRef<void(T*)> visit) const {
    for (uint64_t cursor = scan(0, SIZE_MAX, visit); cursor != 0;) cursor = scan(cursor, SIZE_MAX, visit);
  }
  // An item chosen about evenly by 64 random bits; null when there is none.
  T* random(uint64_t bits) const { return static_cast<T*>(random_item(bits)); }
};

}  // namespace cellar

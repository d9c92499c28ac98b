#include "engine/containers/hash_index.h"

#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "base/inline.h"

namespace cellar {
namespace {

constexpr size_t kSplitCount = 640;  // a full segment with this many items splits instead of growing
constexpr int kMaxDepth = 24;

uint64_t random_seed() noexcept {
  uint64_t seed = 0;
  CELLAR_ASSERT(getentropy(&seed, sizeof seed) == 0);
  return seed;
}

size_t homes_for(size_t slots) { return slots - std::min(slots, slots / 64 + HashIndexCore::kWindow - 1); }

size_t most_items(size_t homes) { return homes * 13 / 16; }

}  // namespace

[[gnu::noinline]] CELLAR_FLATTEN uint64_t hash_key(std::string_view key) {
  static const uint64_t seed = random_seed();
  return XXH3_64bits_withSeed(key.data(), key.size(), seed);
}

void HashIndexCore::clear() {
  for (size_t i = 0; i < directory_.size();) {
    Segment* segment = directory_[i].segment;
    i += size_t{1} << (depth_ - segment->depth);
    release(segment);
  }
  directory_ = std::vector<Link>();
  depth_ = 0;
  size_ = bytes_ = 0;
}

void HashIndexCore::release(Segment* segment) {
  bytes_ -= sizeof(Segment) + (segment->size + size_t{1}) * sizeof(uint64_t);
  std::free(segment);
}

void HashIndexCore::insert_item(uint64_t hash, void* item) {
  const auto address = reinterpret_cast<uint64_t>(item);
  CELLAR_ASSERT(address % 8 == 0 && address >> 3 >> kTagShift == 0);
  if (directory_.empty()) {
    directory_.resize(1);
    bytes_ += sizeof(Link);
    build(hash, 0, {}, 1, kNever);
  }
  for (;; resize(hash)) {
    const auto [segment, homes] = link(hash);
    if (segment->count >= most_items(homes)) continue;
    uint64_t* slot = first_candidate(hash);
    uint64_t* gap = slot;
    while (*gap != kEmpty) ++gap;
    if (gap == segment->slots() + segment->size) continue;
    std::copy_backward(slot, gap, gap + 1);
    *slot = hash << kTagShift | address >> 3;
    ++segment->count;
    ++size_;
    return;
  }
}

uint64_t* HashIndexCore::slot_of(uint64_t hash, const void* item) const {
  uint64_t* slot = first_candidate(hash);
  for (; item_of(*slot) != item; ++slot) CELLAR_ASSERT(*slot != kEmpty);
  return slot;
}

void HashIndexCore::replace_item(uint64_t hash, const void* old, void* item) {
  *slot_of(hash, old) = hash << kTagShift | reinterpret_cast<uint64_t>(item) >> 3;
}

void HashIndexCore::erase_item(uint64_t hash, const void* item) {
  const auto [segment, homes] = link(hash);
  uint64_t* slot = slot_of(hash, item);
  for (; slot[1] != kEmpty && segment->slots() + ((slot[1] >> kTagShift) * homes >> kTagBits) <= slot; ++slot) {
    slot[0] = slot[1];
  }
  *slot = kEmpty;
  --segment->count;
  if (--size_ == 0) {
    clear();
  } else if (segment->size > 16 && segment->count < segment->size / 5) {
    resize(hash);
  }
}

// Rebuilds the segment for `hash` with room to grow by half, or splits it.
void HashIndexCore::resize(uint64_t hash) {
  Segment* old = link(hash).segment;
  const bool splits = old->count >= kSplitCount;
  std::vector<uint64_t> halves[2];
  halves[0].reserve(old->count);
  std::copy_if(old->slots(), old->slots() + old->size, std::back_inserter(halves[0]),
               [](uint64_t slot) { return slot != kEmpty; });
  if (!splits) {
    const bool shrinks = old->count < old->size / 5;
    build(hash, old->depth, halves[0], std::max<size_t>(old->count, shrinks ? 0 : old->size * 2 / 3) / 3 + 2,
          old->next_expiry);
    release(old);
    return;
  }

  if (old->depth == depth_) {
    CELLAR_ASSERT(depth_ < kMaxDepth);
    std::vector<Link> doubled(2 * directory_.size());
    for (size_t i = 0; i < doubled.size(); ++i) doubled[i] = directory_[i / 2];
    bytes_ += directory_.size() * sizeof(Link);
    directory_ = std::move(doubled);
    ++depth_;
  }
  const uint64_t bit = uint64_t{1} << (63 - old->depth);
  const std::vector<uint64_t> all = std::exchange(halves[0], {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (i + 16 < all.size()) prefetch(item_of(all[i + 16]));
    halves[(hash_key(key_of_(item_of(all[i]))) & bit) != 0 ? 1 : 0].push_back(all[i]);
  }
  build(hash & ~bit, old->depth + 1, halves[0], halves[0].size() / 4 + 2, old->next_expiry);
  build(hash | bit, old->depth + 1, halves[1], halves[1].size() / 4 + 2, old->next_expiry);
  release(old);
}

// Makes the segment for the top `depth` bits of `hash` from sorted slots, with room for `spare` more.
void HashIndexCore::build(uint64_t hash, int depth, const std::vector<uint64_t>& slots, size_t spare,
                          Timestamp next_expiry) {
  size_t bytes = sizeof(Segment) + (slots.size() + spare) * sizeof(uint64_t);
  size_t size = 0;
  size_t homes = 0;
  const auto place = [&](size_t next, uint64_t slot) {
    return std::max(next, (slot >> kTagShift) * homes >> kTagBits);
  };
  for (bool fits = false; !fits;) {
    bytes = size_class(bytes + 1);
    size = (bytes - sizeof(Segment)) / sizeof(uint64_t) - 1;
    homes = homes_for(size);
    if (most_items(homes) < slots.size() + spare) continue;
    size_t end = 0;
    for (const uint64_t slot : slots) end = place(end, slot) + 1;
    fits = end < size;  // with a slot to spare, the insert that asked for this cannot spill
  }
  CELLAR_ASSERT(size <= UINT16_MAX);

  auto* segment = new (allocate(bytes)) Segment{next_expiry, static_cast<uint16_t>(slots.size()),
                                                static_cast<uint16_t>(size), static_cast<uint8_t>(depth)};
  bytes_ += bytes;
  std::fill_n(segment->slots(), size + 1, kEmpty);
  size_t next = 0;
  for (const uint64_t slot : slots) {
    next = place(next, slot);
    segment->slots()[next++] = slot;
  }
  const size_t links = size_t{1} << (depth_ - depth);
  const auto first = static_cast<size_t>(&link(hash) - directory_.data()) & ~(links - 1);
  std::fill_n(&directory_[first], links, Link{segment, static_cast<uint32_t>(homes)});
}

void HashIndexCore::schedule_expiry(uint64_t hash, Timestamp time) {
  Timestamp& next_expiry = link(hash).segment->next_expiry;
  next_expiry = std::min(next_expiry, time);
}

// A cursor is the top bits of a segment's hashes, then a tag. When a segment splits under it, the first half goes on
// from that tag and the second starts again, so nothing is missed.
uint64_t HashIndexCore::next_segment(uint64_t cursor) const {
  if (empty()) return 0;
  const uint64_t span = uint64_t{1} << (kCursorBits - link(hash_at(cursor)).segment->depth);
  return ((cursor | (span - 1)) + 1) % (uint64_t{1} << kCursorBits);
}

uint64_t HashIndexCore::scan_items(uint64_t cursor, size_t most, FunctionRef<void(void*)> visit) const {
  if (empty()) return 0;
  const uint64_t hash = hash_at(cursor) | tag_of(cursor);
  Segment* segment = link(hash).segment;
  const uint64_t* end = segment->slots() + segment->size;
  size_t visited = 0;
  uint64_t last_tag = 0;
  for (const uint64_t* slot = first_candidate(hash); slot < end; ++slot) {
    if (end - slot > 12 && slot[12] != kEmpty) prefetch(item_of(slot[12]));
    if (*slot == kEmpty) continue;
    const uint64_t tag = *slot >> kTagShift;
    if (visited > 0 && visited >= most && tag != last_tag) return cursor - tag_of(cursor) + tag;
    visit(item_of(*slot));
    ++visited;
    last_tag = tag;
  }
  return next_segment(cursor);
}

void* HashIndexCore::random_item(uint64_t random) const {
  if (empty()) return nullptr;
  uint64_t cursor = random >> (64 - kCursorBits);
  while (link(hash_at(cursor)).segment->count == 0) cursor = next_segment(cursor);
  Segment* segment = link(hash_at(cursor)).segment;
  // Trying again, instead of taking the next full slot, keeps items that follow gaps from being favoured.
  for (;;) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const uint64_t slot = segment->slots()[(random >> 32) * segment->size >> 32];
    if (slot != kEmpty) return item_of(slot);
  }
}

}  // namespace cellar

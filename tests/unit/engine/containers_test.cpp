#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "engine/containers/hash_index.h"
#include "engine/containers/merge.h"
#include "engine/containers/skip_list.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

using namespace std::literals;

struct Item {
  std::string_view key() const { return text; }
  std::string text;
};
using Items = std::map<std::string, std::unique_ptr<Item>>;

enum Keys { kRandom, kRising, kFalling, kLongPrefix, kPrefixesOfEachOther, kZerosAndOnes, kClustered };

std::string make_key(Keys kind, Random& random, size_t serial) {
  switch (kind) {
    case kRandom: return std::to_string(random.below(1'000'000));
    case kRising: return std::to_string(10'000'000 + serial);
    case kFalling: return std::to_string(90'000'000 - serial);
    case kLongPrefix: return std::string(300, 'p') + random.text(random.below(14), "ab");
    case kPrefixesOfEachOther: return random.text(1, "abcd") + std::string(random.below(700), '\0');
    case kZerosAndOnes: return random.text(random.below(20), "\0\xff"sv);
    case kClustered:
      return random.text(2, "\0a\xff"sv) + std::string(random.below(4) * 7, '/') + random.text(5, "0123");
  }
  return {};
}

template <typename Cursor>
const Item* item_at(const Cursor& cursor) {
  return cursor ? cursor.get() : nullptr;
}

void check_probe(const SkipList<Item>& list, const Items& items, const std::string& key) {
  const auto bound = items.lower_bound(key);
  const Item* at = bound == items.end() ? nullptr : bound->second.get();
  const Item* before = bound == items.begin() ? nullptr : std::prev(bound)->second.get();
  if (item_at(list.lower_bound(key)) != at || item_at(list.last_before(key)) != before ||
      list.find(key) != (items.contains(key) ? at : nullptr)) {
    FAIL("a search went wrong among " << items.size() << " keys");
  }
}

void check_whole(const SkipList<Item>& list, const Items& items) {
  REQUIRE(list.size() == items.size());
  size_t rank = 0;
  auto forward = list.first();
  for (const auto& [key, item] : items) {
    if (item_at(forward) != item.get() || item_at(list.at(rank)) != item.get() || list.rank(key) != rank) {
      FAIL("wrong item or rank at " << rank << " of " << items.size());
    }
    forward.next();
    ++rank;
  }
  auto backward = list.last();
  for (auto at = items.rbegin(); at != items.rend(); ++at, backward.previous()) {
    if (item_at(backward) != at->second.get()) FAIL("wrong item going backward");
  }
  REQUIRE_FALSE((forward || backward || list.at(rank)));
}

Item* add(Items& items, const std::string& key) { return (items[key] = std::make_unique<Item>(Item{key})).get(); }

TEST_CASE("a skip list agrees with std::map while it grows and then shrinks to nothing") {
  const Keys kind = GENERATE(kRandom, kRising, kFalling, kLongPrefix, kPrefixesOfEachOther, kZerosAndOnes, kClustered);
  const uint64_t start = seed(1);
  CAPTURE(start, kind);
  Random random(start + kind);
  SkipList<Item> list;
  Items items;
  const size_t growth = kind == kRandom ? 40'000 : 6000;
  for (size_t step = 0; step < growth || !items.empty(); ++step) {
    const std::string key = make_key(kind, random, step);
    if (random.percent(step < growth ? 85 : 10)) {
      std::unique_ptr<Item> old = items.contains(key) ? std::move(items[key]) : nullptr;
      if (old == nullptr && random.percent(50)) {
        list.insert(add(items, key));
      } else if (list.insert_or_replace(add(items, key)) != old.get()) {
        FAIL("the wrong item was replaced");
      }
    } else if (!items.empty()) {
      auto victim = items.lower_bound(make_key(kind, random, random.below(step + 1)));
      if (victim == items.end()) victim = random.percent(50) ? items.begin() : std::prev(victim);
      if (list.erase(victim->first) != victim->second.get()) FAIL("the wrong item was erased");
      items.erase(victim);
    }
    check_probe(list, items, step % 2 == 0 ? key : key.substr(0, random.below(key.size() + 1)));
    if (step % (growth / 4) == 0 || items.size() < 40) check_whole(list, items);
  }
  CHECK(list.bytes() == 0);
}

TEST_CASE("a skip list gives up a run of items in a few pieces, and stays in order") {
  const Keys kind = GENERATE(kRandom, kRising, kFalling, kLongPrefix, kZerosAndOnes, kClustered);
  const uint64_t start = seed(4);
  CAPTURE(start, kind);
  Random random(start + kind);
  SkipList<Item> list;
  Items items;
  size_t serial = 0;
  for (int round = 0; round < 8; ++round) {
    for (int i = 0; i < (round == 0 && kind == kRandom ? 30'000 : 2000); ++i) {
      const std::string key = make_key(kind, random, serial++);
      if (!items.contains(key)) list.insert(add(items, key));
    }
    const size_t rank = round == 7 || random.percent(30) ? 0 : random.below(items.size());
    size_t count = round == 7 || random.percent(30) ? items.size() - rank : random.below(items.size() - rank);
    const auto first = std::next(items.begin(), static_cast<ptrdiff_t>(rank));
    const auto end = std::next(first, static_cast<ptrdiff_t>(count));
    std::set<const Item*> expected;
    for (auto at = first; at != end; ++at) expected.insert(at->second.get());
    size_t pieces = 0;
    for (; count > 0; ++pieces) {
      SkipList<Item> piece;
      list.move_some(rank, count, piece);
      count -= piece.size();
      for (auto at = piece.first(); at; at.next()) {
        if (expected.erase(at.get()) == 0) FAIL("the wrong item was moved");
      }
      piece.clear();
      REQUIRE(piece.bytes() == 0);
    }
    CHECK(expected.empty());
    CHECK(pieces < 300);
    items.erase(first, end);
    check_whole(list, items);
    for (int i = 0; i < 200; ++i) check_probe(list, items, make_key(kind, random, random.below(serial)));
  }
  CHECK(list.bytes() == 0);
}

TEST_CASE("a skip list takes insertions and replacements in batches") {
  const Keys kind = GENERATE(kRandom, kRising, kFalling, kLongPrefix, kZerosAndOnes, kClustered);
  const uint64_t start = seed(3);
  CAPTURE(start, kind);
  Random random(start + kind);
  SkipList<Item> list;
  Items items;
  for (size_t serial = 0; serial < 6000;) {
    Items replaced;
    std::vector<SkipListCore::Change> changes;
    for (size_t left = 1 + random.below(SkipListCore::kMostChanges); left > 0; --left, ++serial) {
      const std::string key = make_key(kind, random, random.percent(25) ? random.below(serial + 1) : serial);
      if (replaced.contains(key)) continue;
      replaced[key] = std::move(items[key]);
      changes.push_back({replaced[key].get(), add(items, key)});
    }
    list.apply(changes);
    for (const auto& [key, old] : replaced) check_probe(list, items, key);
  }
  check_whole(list, items);
}

TEST_CASE("a skip list takes a batch of inserts and erasures as it would one by one, also of one key") {
  const Keys kind = GENERATE(kRandom, kRising, kFalling);
  Random random(2);
  SkipList<Item> list;
  Items items;
  for (const int erasures : {20, 95, 20, 100}) {
    for (int batch = 0; batch < 400; ++batch) {
      std::vector<SkipListCore::Edit> edits;
      std::vector<std::unique_ptr<Item>> removed;
      Items probes;
      std::string key;
      for (size_t left = 1 + random.below(SkipListCore::kMostChanges); left > 0; --left) {
        const bool erases = random.percent(erasures);
        if (edits.empty() || random.percent(80)) key = make_key(kind, random, random.below(3000));
        if (erases && items.lower_bound(key) != items.end() && random.percent(80)) key = items.lower_bound(key)->first;
        removed.push_back(std::move(items[key]));
        items.erase(key);
        edits.push_back({!erases                ? add(items, key)
                         : probes.contains(key) ? probes[key].get()
                                                : add(probes, key),
                         erases});
      }
      list.edit(edits);
      for (size_t i = 0; i < edits.size(); ++i) REQUIRE(edits[i].removed == removed[i].get());
    }
    check_whole(list, items);
  }
}

TEST_CASE("a skip list's nodes are three quarters full, in whatever order the keys come") {
  const Keys kind = GENERATE(kRandom, kRising, kFalling);
  Random random(1);
  SkipList<Item> list;
  Items items;
  for (size_t serial = 0; serial < 20'000; ++serial) {
    const std::string key = make_key(kind, random, serial);
    if (!items.contains(key)) list.insert(add(items, key));
  }
  SkipListCore::Position first;
  SkipListCore::lower_bounds(std::array<const SkipListCore*, 1>{&list}, "", &first);
  size_t nodes = 0;
  for (const SkipListCore::Node* node = first.node; node != nullptr; node = node->next) ++nodes;
  CHECK(list.size() > nodes * SkipListCore::kWidth * 3 / 4);
}

TEST_CASE("a merge walks several lists as one, from any key and in either direction") {
  const size_t count = GENERATE(1, 2, 3, 16, 37);
  const uint64_t start = seed(2);
  CAPTURE(start, count);
  Random random(start);
  std::vector<SkipList<Item>> lists(count);
  std::vector<const SkipList<Item>*> pointers(count);
  std::transform(lists.begin(), lists.end(), pointers.begin(), [](const auto& list) { return &list; });
  Items items;
  Merge<Item> merge;
  for (int round = 0; round < 60; ++round) {
    const std::string from = make_key(kClustered, random, 0).substr(0, random.below(9));
    auto expected = items.lower_bound(from);
    for (merge.seek(pointers, from, false); merge; merge.next(), ++expected) {
      if (expected == items.end() || merge.key() != expected->first) FAIL("wrong key going forward");
      if (lists[merge.source()].find(merge.key()) != merge.get()) FAIL("wrong source");
    }
    REQUIRE(expected == items.end());
    expected = items.lower_bound(from);
    for (merge.seek(pointers, from, true); merge; merge.next()) {
      if (expected == items.begin() || merge.key() != (--expected)->first) FAIL("wrong key going backward");
    }
    REQUIRE(expected == items.begin());
    for (int i = 0; i <= round; ++i) {
      const std::string key = make_key(kClustered, random, 0);
      // Uneven, so that some lists are deep while others are empty.
      if (!items.contains(key)) lists[random.below(random.below(count) + 1)].insert(add(items, key));
    }
  }
}

struct Indexed {
  void insert(const std::string& key) {
    if (!items.contains(key)) index.insert(hash_key(key), add(items, key));
  }
  void erase(Items::iterator at) {
    index.erase(hash_key(at->first), at->second.get());
    items.erase(at);
  }
  void check(const std::string& key) const {
    const auto found = items.find(key);
    if (index.find(hash_key(key), key) != (found == items.end() ? nullptr : found->second.get())) {
      FAIL("wrong answer for " << key << " among " << items.size());
    }
  }

  Items items;
  HashIndex<Item> index;
};

TEST_CASE("a hash index agrees with std::map while it splits and then shrinks to nothing") {
  const uint64_t start = seed(3);
  CAPTURE(start);
  Random random(start);
  Indexed both;
  constexpr size_t kGrowth = 40'000;
  size_t most_bytes = 0;
  for (size_t step = 0; step < kGrowth || !both.items.empty(); ++step) {
    const std::string key = make_key(kRandom, random, 0);
    auto near = both.items.lower_bound(key);
    if (near == both.items.end()) near = both.items.begin();
    if (random.percent(step < kGrowth ? 80 : 5) || both.items.empty()) {
      both.insert(key);
    } else if (random.percent(20)) {
      const std::unique_ptr<Item> old = std::move(near->second);
      both.index.replace(hash_key(old->text), old.get(), add(both.items, old->text));
      both.check(old->text);
    } else {
      const std::string gone = near->first;
      both.erase(near);
      both.check(gone);
    }
    both.check(key);
    most_bytes = std::max(most_bytes, both.index.bytes());
    if (step > kGrowth && both.items.size() == 100) REQUIRE(both.index.bytes() < most_bytes / 10);
    if (step % 10'000 != 0) continue;
    size_t visits = 0;
    both.index.for_each([&](Item*) { ++visits; });
    REQUIRE(visits == both.items.size());
    REQUIRE(both.index.size() == both.items.size());
    for (const auto& entry : both.items) both.check(entry.first);
  }
  CHECK(both.index.bytes() == 0);
  CHECK(both.index.random(random.bits()) == nullptr);
}

TEST_CASE("a hash index scan reaches every lasting item while the index grows or shrinks") {
  const bool grows = GENERATE(true, false);
  Indexed both;
  constexpr size_t kLasting = 1500;
  for (size_t i = 0; i < kLasting; ++i) both.insert("lasting" + std::to_string(i));
  size_t serial = 0;
  while (!grows && serial < 20'000) both.insert(std::to_string(serial++));
  std::set<std::string> seen;
  uint64_t cursor = 0;
  do {
    cursor = both.index.scan(cursor, 20, [&](Item* item) {
      if (item->text[0] == 'l') seen.insert(item->text);
    });
    REQUIRE(cursor >> HashIndexCore::kCursorBits == 0);
    for (int i = 0; i < 100; ++i) {
      if (grows && serial < 20'000) both.insert(std::to_string(serial++));
      if (!grows && both.items.size() > kLasting) both.erase(both.items.begin());
    }
  } while (cursor != 0);
  CHECK(seen.size() == kLasting);
}

TEST_CASE("a hash index can choose any of its items at random") {
  Random random(seed(4));
  Indexed both;
  for (int i = 0; i < 2000; ++i) both.insert(std::to_string(i));
  std::set<const Item*> chosen;
  for (int i = 0; i < 200'000; ++i) chosen.insert(both.index.random(random.bits()));
  CHECK_FALSE(chosen.contains(nullptr));
  CHECK(chosen.size() > 1950);
}

TEST_CASE("an item's next_expiry time outlasts the splits of its segment") {
  Indexed both;
  both.insert("due");
  both.index.schedule_expiry(hash_key("due"), 77);
  for (int i = 0; i < 10'000; ++i) both.insert(std::to_string(i));
  Timestamp next_expiry = kNever;
  uint64_t cursor = 0;
  do {
    both.index.scan(cursor, SIZE_MAX, [&](Item* item) {
      if (item->text == "due") next_expiry = both.index.next_expiry(cursor);
    });
    cursor = both.index.next_segment(cursor);
  } while (cursor != 0);
  CHECK(next_expiry == 77);
}

}  // namespace
}  // namespace cellar::test

#include "engine/redis/sorted_set.h"

#include <array>
#include <cmath>
#include <string>

#include "engine/containers/hash_index.h"
#include "engine/containers/skip_list.h"
#include "engine/core/reclaimer.h"
#include "engine/redis/changes.h"
#include "engine/redis/field_map.h"
#include "engine/redis/object_save.h"

namespace cellar {
namespace {

// A stored format.
enum SortedSetChange : uint8_t {
  kSetScore = 1,      // member, score (8 bytes)
  kEraseScore = 2,    // member
  kUnpackScores = 3,  // becomes a skip list
  kEraseRanks = 4,    // first, count
};

// A sort key is 8 bytes that compare as the score does, then the member.
constexpr size_t kScoreSize = sizeof(uint64_t);
constexpr uint64_t kSignBit = uint64_t{1} << 63;

uint64_t ordinal_of(double score) {
  const auto bits = std::bit_cast<uint64_t>(score == 0 ? 0.0 : score);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}
char* write_key(char* to, uint64_t ordinal, std::string_view member) {
  return copy_bytes(store(to, __builtin_bswap64(ordinal)), member);
}
std::string make_key(uint64_t ordinal, std::string_view member) {
  std::string key(kScoreSize + member.size(), '\0');
  write_key(key.data(), ordinal, member);
  return key;
}
uint64_t ordinal_in(std::string_view key) { return __builtin_bswap64(load<uint64_t>(key.data())); }
std::string_view member_in(std::string_view key) { return {key.data() + kScoreSize, key.size() - kScoreSize}; }
double score_in(std::string_view key) {
  const uint64_t ordinal = ordinal_in(key);
  return std::bit_cast<double>((ordinal & kSignBit) != 0 ? ordinal ^ kSignBit : ~ordinal);
}

// The start of an allocation; the sort key follows. The skip list knows it as Ranked, and the hash index as Entry.
struct Ranked {
  uint32_t key_size : 30;
  uint32_t minus_zero : 1;  // sorts as 0
  uint32_t save_mark : 1;   // differs from its set's while a snapshot has yet to save the member

  double score() const { return minus_zero != 0 ? -0.0 : score_in(key()); }
  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
};
struct Entry : Ranked {
  std::string_view key() const { return member_in(sort_key()); }
  std::string_view sort_key() const { return Ranked::key(); }
};

size_t entry_bytes(std::string_view member) { return size_class(sizeof(Entry) + kScoreSize + member.size()); }

bool has_room_to_pack(const Packed& packed, std::string_view member) {
  const EncodingLimits::Packing& packing = encoding_limits.sorted_set;
  return packed.count < packing.entries && member.size() <= packing.longest &&
         packed.size() + member.size() <= EncodingLimits::kPackedBytes;
}

const char* skip_packed(const char* entry, size_t count) {
  for (; count > 0; --count) unpack_string(entry);
  return entry;
}

void describe_set(Buffer& out, std::string_view member, double score) {
  describe(&out, kSetScore, member);
  out.put_fixed(score);
}

}  // namespace

struct SortedSet::Large {
  ~Large() {
    index.for_each([](Entry* entry) { std::free(entry); });
  }

  void set(std::string_view member, double score) {
    const uint64_t hash = hash_key(member);
    Entry* entry = index.find(hash, member);
    const bool is_new = entry == nullptr;
    if (is_new) {
      entry =
          new (allocate(entry_bytes(member))) Entry{{static_cast<uint32_t>(kScoreSize + member.size()), 0, save_mark}};
      bytes += entry_bytes(member);
    } else {
      preserve(*entry);
      order.erase(entry->sort_key());
    }
    write_key(reinterpret_cast<char*>(entry + 1), ordinal_of(score), member);
    entry->minus_zero = score == 0 && std::signbit(score) ? 1 : 0;
    order.insert(entry);
    if (is_new) index.insert(hash, entry);
  }

  void erase(uint64_t hash, Entry* entry) {
    preserve(*entry);
    order.erase(entry->sort_key());
    index.erase(hash, entry);
    bytes -= entry_bytes(entry->key());
    std::free(entry);
  }

  // Call before moving or removing a member.
  void preserve(Ranked& entry) const;

  HashIndex<Entry> index;
  SkipList<Ranked> order;
  size_t bytes = size_class(sizeof(Large));
  Save* save = nullptr;
  bool save_mark = false;
};

// The pieces are the members. It takes them in order, since that is the quickest way to load them.
class SortedSet::Save final : public ObjectSave {
 public:
  Save(const SavedKey& key, Large& set) : ObjectSave(key, kUnpackScores), set_(set) {}

  [[gnu::noinline]] void save_member(Ranked& entry) {
    if (entry.save_mark == set_.save_mark) return;
    entry.save_mark = set_.save_mark;
    --unsaved_;
    save_changes([&](Buffer& out) { describe_set(out, member_in(entry.key()), entry.score()); });
  }

 private:
  bool save_contents() override {
    for (auto at = set_.order.lower_bound(from_); unsaved_ > 0; at.next()) {
      if (!has_room()) {
        from_ = at->key();
        return true;
      }
      prefetch(at.ahead(8));
      save_member(*at.get());
    }
    set_.save = nullptr;
    return false;
  }

  Large& set_;
  size_t unsaved_ = set_.order.size();
  std::string from_;
};

void SortedSet::Large::preserve(Ranked& entry) const {
  if (save != nullptr) save->save_member(entry);
}

std::unique_ptr<PartialSave> SortedSet::start_partial_save(const SavedKey& key) {
  auto save = std::make_unique<Save>(key, *large_);
  large_->save = save.get();
  large_->save_mark = !large_->save_mark;
  return save;
}

PartialSave* SortedSet::partial_save() const { return large_ ? large_->save : nullptr; }

SortedSet::SortedSet() = default;
SortedSet::~SortedSet() = default;

size_t SortedSet::size() const { return large_ ? large_->index.size() : packed_.count; }

size_t SortedSet::bytes() const {
  return size_class(sizeof(SortedSet)) +
         (large_ ? large_->bytes + large_->index.bytes() + large_->order.bytes() : packed_.bytes());
}

const char* SortedSet::find_packed(std::string_view member) const {
  for (const char* next = packed_.begin(); next != packed_.end();) {
    const char* entry = next;
    if (same_bytes(member_in(unpack_string(next)), member)) return entry;
  }
  return nullptr;
}

std::optional<double> SortedSet::score(std::string_view member) const {
  if (large_) {
    if (const Entry* entry = large_->index.find(hash_key(member), member)) return entry->score();
  } else if (const char* entry = find_packed(member)) {
    return score_in(unpack_string(entry));
  }
  return std::nullopt;
}

size_t SortedSet::count_before(std::string_view key) const {
  if (large_) return large_->order.rank(key);
  size_t count = 0;
  for (const char* entry = packed_.begin(); entry != packed_.end() && compare_bytes(unpack_string(entry), key) < 0;) {
    ++count;
  }
  return count;
}

size_t SortedSet::rank(std::string_view member, double score) const {
  return count_before(make_key(ordinal_of(score), member));
}

size_t SortedSet::count_below(double score, bool or_equal) const {
  return count_before(make_key(ordinal_of(score) + (or_equal ? 1 : 0), {}));
}

size_t SortedSet::count_below(std::string_view member, bool or_equal) const {
  const auto is_below = [&](std::string_view key) { return member_in(key).compare(member) < (or_equal ? 1 : 0); };
  size_t low = 0;
  if (!large_) {
    for (const char* entry = packed_.begin(); entry != packed_.end() && is_below(unpack_string(entry));) ++low;
    return low;
  }
  const SkipList<Ranked>& order = large_->order;
  if (const uint64_t lowest = ordinal_in(order.first()->key()); lowest == ordinal_in(order.last()->key())) {
    return order.rank(make_key(lowest, member).append(or_equal ? 1 : 0, '\0'));
  }
  for (size_t high = size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (is_below(order.at(middle)->key())) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void SortedSet::for_each(Ranks ranks, bool descending, Visit visit) const {
  if (ranks.count == 0) return;
  if (large_) {
    auto cursor = large_->order.at(descending ? ranks.first + ranks.count - 1 : ranks.first);
    for (size_t i = 0; i < ranks.count; ++i, cursor.step(descending)) {
      if (i + 4 < ranks.count) prefetch(cursor.ahead(descending ? -4 : 4));
      visit(member_in(cursor->key()), cursor->score());
    }
    return;
  }
  const auto visit_next = [&](const char*& entry) {
    const std::string_view key = unpack_string(entry);
    visit(member_in(key), score_in(key));
  };
  if (!descending) {
    const char* next = skip_packed(packed_.begin(), ranks.first);
    for (size_t i = 0; i < ranks.count; ++i) visit_next(next);
    return;
  }
  // Entries can be read only forward, so going back means noting where they start, a run at a time.
  std::array<const char*, 128> entries;
  for (size_t left = ranks.count; left > 0;) {
    size_t count = std::min(left, entries.size());
    left -= count;
    const char* next = skip_packed(packed_.begin(), ranks.first + left);
    for (size_t i = 0; i < count; ++i) entries[i] = std::exchange(next, skip_packed(next, 1));
    while (count > 0) visit_next(entries[--count]);
  }
}

uint64_t SortedSet::scan(uint64_t cursor, size_t count, Visit visit) const {
  if (large_) {
    return large_->index.scan_some(cursor, count, [&](const Entry* at) { visit(at->key(), at->score()); });
  }
  for_each({0, size()}, false, visit);
  return 0;
}

void SortedSet::expect(size_t count, Buffer* changes) {
  if (count <= encoding_limits.sorted_set.entries || large_) return;
  describe(changes, kUnpackScores);
  unpack();
}

void SortedSet::set(std::string_view member, double score, Buffer* changes) {
  if (changes != nullptr) describe_set(*changes, member, score);
  if (!large_) erase(member, nullptr);
  if (large_ || !has_room_to_pack(packed_, member)) {
    unpack();
    large_->set(member, score);
    return;
  }
  char few[kScoreSize + 64];
  const auto many =
      kScoreSize + member.size() > sizeof few ? std::make_unique<char[]>(kScoreSize + member.size()) : nullptr;
  char* const bytes = many ? many.get() : few;
  const std::string_view key(bytes, write_key(bytes, ordinal_of(score), member));
  const char* place = packed_.begin();
  for (const char* next = place; next != packed_.end() && compare_bytes(unpack_string(next), key) < 0;) place = next;
  pack_string(packed_.splice(place, place, packed_size(key)), key);
  ++packed_.count;
}

void SortedSet::add_last(std::string_view member, double score) {
  if (large_ || !has_room_to_pack(packed_, member)) return set(member, score, nullptr);
  const size_t size = kScoreSize + member.size();
  write_key(store_varint(packed_.append(varint_size(size) + size), size), ordinal_of(score), member);
  ++packed_.count;
}

bool SortedSet::erase(std::string_view member, Buffer* changes) {
  if (large_) {
    const uint64_t hash = hash_key(member);
    Entry* entry = large_->index.find(hash, member);
    if (entry == nullptr) return false;
    large_->erase(hash, entry);
  } else {
    const char* entry = find_packed(member);
    if (entry == nullptr) return false;
    packed_.erase(entry, skip_packed(entry, 1));
    --packed_.count;
  }
  describe(changes, kEraseScore, member);
  return true;
}

// Copies the members that stay. The old ones go whole to the snapshot that is saving them, or else to the reclaimer.
void SortedSet::rebuild_without(Ranks ranks, Reclaimer& reclaimer) {
  auto rebuilt = std::make_unique<Large>();
  const auto keep = [&](std::string_view member, double score) { rebuilt->set(member, score); };
  const size_t end = ranks.first + ranks.count;
  for_each({0, ranks.first}, false, keep);
  for_each({end, size() - end}, false, keep);
  const size_t old_bytes = bytes();
  std::unique_ptr<Large> old = std::exchange(large_, std::move(rebuilt));
  if (Save* save = old->save) return save->adopt(std::move(old), old_bytes);
  reclaimer.discard(std::move(old));
}

void SortedSet::erase(Ranks ranks, Buffer* changes, Reclaimer* reclaimer) {
  if (ranks.count == 0) return;
  describe(changes, kEraseRanks, ranks.first);
  if (changes != nullptr) changes->put_varint(ranks.count);
  if (reclaimer != nullptr && ranks.count > size() / 2 && bytes() > Reclaimer::kLargestCollection) {
    return rebuild_without(ranks, *reclaimer);
  }
  if (large_) {
    for (size_t i = 0; i < ranks.count; ++i) {
      auto* entry = static_cast<Entry*>(large_->order.at(ranks.first).get());
      large_->erase(hash_key(entry->key()), entry);
    }
    return;
  }
  const char* first = skip_packed(packed_.begin(), ranks.first);
  packed_.erase(first, skip_packed(first, ranks.count));
  packed_.count -= ranks.count;
}

void SortedSet::unpack() {
  if (large_) return;
  auto large = std::make_unique<Large>();
  for_each({0, size()}, false, [&](std::string_view member, double score) { large->set(member, score); });
  large_ = std::move(large);
  packed_ = Packed();
}

void SortedSet::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  if (large_) saver.next().put_byte(kUnpackScores);
  for_each({0, size()}, false, [&](std::string_view at, double score) { describe_set(saver.next(), at, score); });
}

void SortedSet::apply(ByteReader& changes, Reclaimer* reclaimer) {
  while (!changes.done()) {
    switch (changes.byte()) {
      case kSetScore: {
        const std::string_view member = take_element(changes);
        const auto score = changes.fixed<double>();
        if (std::isnan(score)) changes.fail();
        if (changes.ok()) set(member, score, nullptr);
        break;
      }
      case kEraseScore: {
        const std::string_view member = take_element(changes);
        if (!changes.ok() || !erase(member, nullptr)) changes.fail();
        break;
      }
      case kUnpackScores: unpack(); break;
      case kEraseRanks: {
        const size_t first = changes.varint(size());
        erase({first, changes.varint(size() - first)}, nullptr, reclaimer);
        break;
      }
      default: changes.fail();
    }
  }
}

}  // namespace cellar

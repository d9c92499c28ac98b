#include "engine/redis/field_map.h"

#include <algorithm>
#include <vector>

#include "engine/containers/hash_index.h"
#include "engine/containers/skip_list.h"
#include "engine/redis/object_save.h"

namespace cellar {
namespace {

// Big-endian, so that deadlines sort as bytes.
char* store_sortable(char* to, Deadline deadline) {
  return store(to, __builtin_bswap64(static_cast<uint64_t>(deadline)));
}

// The start of an allocation; the deadline if there is one, the name and the value follow.
struct Field {
  uint32_t name_size;
  uint32_t value_size : 30;
  uint32_t has_deadline : 1;
  uint32_t save_mark : 1;  // differs from its map's while a snapshot has yet to save the field

  static size_t bytes_for(std::string_view name, std::string_view value, bool timed) {
    return size_class(sizeof(Field) + (timed ? sizeof(Deadline) : 0) + name.size() + value.size());
  }

  const char* body() const { return reinterpret_cast<const char*>(this + 1); }
  char* body() { return reinterpret_cast<char*>(this + 1); }
  Deadline deadline() const {
    return has_deadline ? static_cast<Deadline>(__builtin_bswap64(load<uint64_t>(body()))) : kNever;
  }
  std::string_view key() const { return {body() + has_deadline * sizeof(Deadline), name_size}; }
  std::string_view value() const { return {key().end(), value_size}; }
  size_t bytes() const { return bytes_for(key(), value(), has_deadline); }
  bool has_expired(Timestamp now) const { return has_deadline && has_passed(deadline(), now); }
};

// A field as the order of expiry sees it: by deadline, then by name.
struct TimedField : Field {
  std::string_view key() const { return {body(), sizeof(Deadline) + name_size}; }
};

TimedField* write_field(void* memory, std::string_view name, std::string_view value, Deadline deadline, bool mark) {
  auto* field = new (memory)
      TimedField{{static_cast<uint32_t>(name.size()), static_cast<uint32_t>(value.size()), deadline != kNever, mark}};
  copy_bytes(copy_bytes(deadline != kNever ? store_sortable(field->body(), deadline) : field->body(), name), value);
  return field;
}

}  // namespace

struct FieldMap::Large {
  ~Large() {
    index.for_each([](Field* field) { std::free(field); });
  }

  bool set(std::string_view name, std::string_view value, std::optional<Deadline> wanted) {
    const uint64_t hash = hash_key(name);
    Field* old = index.find(hash, name);
    const Deadline deadline = wanted.value_or(old != nullptr ? old->deadline() : kNever);
    if (old != nullptr) preserve(*old);
    if (old == nullptr || old->bytes() != Field::bytes_for(name, value, deadline != kNever)) {
      put(hash, old, name, value, deadline);
    } else if (old->deadline() == deadline) {
      write_field(old, name, value, deadline, save_mark);
    } else {
      unschedule(*old);
      schedule(*write_field(old, name, value, deadline, save_mark));
    }
    return old == nullptr;
  }

  bool set_deadline(std::string_view name, Deadline deadline) {
    const uint64_t hash = hash_key(name);
    Field* field = index.find(hash, name);
    if (field == nullptr) return false;
    preserve(*field);
    if (field->has_deadline && deadline != kNever) {
      unschedule(*field);
      store_sortable(field->body(), deadline);
      schedule(*field);
    } else {
      put(hash, field, name, field->value(), deadline);
    }
    return true;
  }

  bool erase(std::string_view name) {
    const uint64_t hash = hash_key(name);
    Field* field = index.find(hash, name);
    if (field == nullptr) return false;
    preserve(*field);
    index.erase(hash, field);
    release(field);
    return true;
  }

  // Allocates a field, in the place of `old` unless that is null.
  void put(uint64_t hash, Field* old, std::string_view name, std::string_view value, Deadline deadline) {
    const size_t size = Field::bytes_for(name, value, deadline != kNever);
    Field* field = write_field(allocate(size), name, value, deadline, save_mark);
    bytes += size;
    old != nullptr ? index.replace(hash, old, field) : index.insert(hash, field);
    if (old != nullptr) release(old);
    schedule(*field);
  }

  void release(Field* field) {
    unschedule(*field);
    bytes -= field->bytes();
    std::free(field);
  }

  void schedule(Field& field) {
    if (!field.has_deadline) return;
    timed.insert(static_cast<TimedField*>(&field));
    first_deadline = std::min(first_deadline, field.deadline());
  }

  void unschedule(const Field& field) {
    if (!field.has_deadline) return;
    timed.erase(static_cast<const TimedField&>(field).key());
    if (field.deadline() == first_deadline) first_deadline = timed.empty() ? kNever : timed.first()->deadline();
  }

  // Call before changing or removing a field.
  void preserve(Field& field) const;

  HashIndex<Field> index;
  SkipList<TimedField> timed;  // the fields that have a deadline
  Deadline first_deadline = kNever;
  size_t bytes = size_class(sizeof(Large));
  Save* save = nullptr;
  bool save_mark = false;
};

// The pieces are the fields.
class FieldMap::Save final : public ObjectSave {
 public:
  Save(const SavedKey& key, uint8_t unpacks, Describe describe, Large& map)
      : ObjectSave(key, unpacks), describe_(describe), map_(map) {}

  [[gnu::noinline]] void save_field(Field& field) {
    if (field.save_mark == map_.save_mark) return;
    field.save_mark = map_.save_mark;
    save_changes([&](Buffer& out) { describe_(out, field.key(), field.value(), field.deadline()); });
  }

 private:
  bool save_contents() override {
    do {
      if (!has_room()) return true;
      cursor_ = map_.index.scan(cursor_, 1, [&](Field* field) { save_field(*field); });
    } while (cursor_ != 0);
    map_.save = nullptr;
    return false;
  }

  Describe describe_;
  Large& map_;
  uint64_t cursor_ = 0;
};

void FieldMap::Large::preserve(Field& field) const {
  if (save != nullptr) save->save_field(field);
}

std::unique_ptr<PartialSave> FieldMap::start_partial_save(const SavedKey& key, uint8_t unpacks, Describe describe) {
  auto save = std::make_unique<Save>(key, unpacks, describe, *large_);
  large_->save = save.get();
  large_->save_mark = !large_->save_mark;
  return save;
}

PartialSave* FieldMap::partial_save() const { return large_ ? large_->save : nullptr; }

FieldMap::FieldMap() = default;
FieldMap::~FieldMap() = default;

size_t FieldMap::size() const { return large_ ? large_->index.size() : packed_.count & ~kTimed; }

size_t FieldMap::size_at(Timestamp now) const {
  if (!has_passed(first_deadline(), now)) return size();
  if (large_) {
    char first_live[sizeof(Deadline)];
    return size() - large_->timed.rank({first_live, store_sortable(first_live, now / kMicrosPerMilli)});
  }
  size_t live = 0;
  for_each([&](std::string_view, std::string_view) { ++live; }, now);
  return live;
}

size_t FieldMap::bytes() const {
  return large_ ? large_->bytes + large_->index.bytes() + large_->timed.bytes() : packed_.bytes();
}

CELLAR_INLINE std::pair<std::string_view, FieldMap::Stored> FieldMap::take_packed(const char*& entry) const {
  const std::string_view name = unpack_string(entry);
  const std::string_view value = unpack_string(entry);
  return {name, {value, is_timed() ? load<Deadline>(std::exchange(entry, entry + sizeof(Deadline))) : kNever}};
}

Deadline FieldMap::first_deadline() const {
  if (large_) return large_->first_deadline;
  const char* entry = packed_.begin();
  return is_timed() && entry != packed_.end() ? take_packed(entry).second.deadline : kNever;
}

std::string_view FieldMap::first_to_expire() const {
  const char* entry = packed_.begin();
  return large_ ? large_->timed.first()->Field::key() : unpack_string(entry);
}

const char* FieldMap::find_packed(std::string_view name) const {
  // Nearly every size is one byte. Names often differ only at the end, as in field:17.
  const size_t fixed = is_timed() ? 2 + sizeof(Deadline) : 2;
  for (const char* entry = packed_.begin(); entry != packed_.end();) {
    const size_t size = static_cast<uint8_t>(*entry);
    if (size >= 0x80 || static_cast<uint8_t>(entry[size + 1]) >= 0x80) [[unlikely]] {
      const char* const start = entry;
      if (take_packed(entry).first == name) return start;
      continue;
    }
    if (size == name.size() && (size == 0 || entry[size] == name.back()) && same_bytes({entry + 1, size}, name)) {
      return entry;
    }
    entry += size + fixed + static_cast<uint8_t>(entry[size + 1]);
  }
  return nullptr;
}

std::optional<FieldMap::Stored> FieldMap::find_stored(std::string_view name) const {
  if (large_) {
    if (const Field* field = large_->index.find(hash_key(name), name)) return Stored{field->value(), field->deadline()};
  } else if (const char* entry = find_packed(name)) {
    return take_packed(entry).second;
  }
  return std::nullopt;
}

std::optional<std::string_view> FieldMap::find(std::string_view name, Timestamp now) const {
  const std::optional<Stored> found = find_stored(name);
  return found && !has_passed(found->deadline, now) ? std::optional(found->value) : std::nullopt;
}

void FieldMap::for_each(Visit visit, Timestamp now) const {
  if (large_) {
    large_->index.for_each([&](const Field* field) {
      if (!field->has_expired(now)) visit(field->key(), field->value());
    });
  }
  for (const char* entry = packed_.begin(); entry != packed_.end();) {
    const auto [name, stored] = take_packed(entry);
    if (!has_passed(stored.deadline, now)) visit(name, stored.value);
  }
}

void FieldMap::for_each_stored(VisitStored visit) const {
  if (large_) large_->index.for_each([&](const Field* at) { visit(at->key(), at->value(), at->deadline()); });
  for (const char* entry = packed_.begin(); entry != packed_.end();) {
    const auto [name, stored] = take_packed(entry);
    visit(name, stored.value, stored.deadline);
  }
}

uint64_t FieldMap::scan(uint64_t cursor, size_t count, Visit visit, Timestamp now) const {
  if (!large_) {
    for_each(visit, now);
    return 0;
  }
  return large_->index.scan_some(cursor, count, [&](const Field* field) {
    if (!field->has_expired(now)) visit(field->key(), field->value());
  });
}

void FieldMap::sample(Sample sample, Visit visit, Timestamp now) const {
  const size_t live = size_at(now);
  if (large_ && !sample.is_dense_in(live) && live > size() / 8) {
    const auto draw = [&] {
      const Field* field = large_->index.random(random_bits());
      while (field->has_expired(now)) field = large_->index.random(random_bits());
      return reinterpret_cast<uintptr_t>(field);
    };
    sample.pick(draw, [&](uintptr_t drawn) {
      const auto* field = reinterpret_cast<const Field*>(drawn);
      visit(field->key(), field->value());
    });
  } else if (!large_ && sample.count == 1) {
    const char* entry = packed_.begin();
    for (size_t skip = size() - live + random_bits() % live; skip > 0; --skip) take_packed(entry);
    const auto [name, stored] = take_packed(entry);
    visit(name, stored.value);
  } else {
    std::vector<std::pair<std::string_view, std::string_view>> all;
    all.reserve(live);
    for_each([&](std::string_view name, std::string_view value) { all.emplace_back(name, value); }, now);
    sample.pick(all.size(), [&](size_t rank) { visit(all[rank].first, all[rank].second); });
  }
}

// Gives an entry a deadline, and puts it before the others that expire no sooner; with none, it goes last.
void FieldMap::move_packed(const char* entry, Deadline deadline) {
  const char* end = entry;
  take_packed(end);
  const char* place = deadline == kNever ? packed_.end() : packed_.begin();
  for (const char* next = place; next != packed_.end(); place = next) {
    if (take_packed(next).second.deadline >= deadline && place != entry) break;
  }
  char* const first = packed_.splice(entry, entry, 0);
  char* const last = first + (end - entry);
  store(last - sizeof(Deadline), deadline);
  place < entry ? std::rotate(first + (place - entry), first, last) : std::rotate(first, last, first + (place - entry));
}

// Any entry may yet be given a deadline.
CELLAR_INLINE bool FieldMap::can_pack(std::string_view name, std::string_view value,
                                      const EncodingLimits::Packing& packing) const {
  const size_t most_bytes = packed_.size() + size() * sizeof(Deadline) + name.size() + value.size();
  return std::max(name.size(), value.size()) <= packing.longest && most_bytes <= EncodingLimits::kPackedBytes;
}

bool FieldMap::set(std::string_view name, std::string_view value, const EncodingLimits::Packing& packing,
                   std::optional<Deadline> deadline) {
  if (!large_ && can_pack(name, value, packing)) {
    const bool expires = deadline.value_or(kNever) != kNever;
    if (expires) allow_deadlines();
    if (const char* entry = find_packed(name)) {
      const ptrdiff_t offset = entry - packed_.begin();
      const Stored old = take_packed(entry).second;
      pack_string(
          packed_.splice(old.value.begin() - varint_size(old.value.size()), old.value.end(), packed_size(value)),
          value);
      if (deadline && (expires || old.deadline != kNever)) move_packed(packed_.begin() + offset, *deadline);
      return false;
    }
    if (size() < packing.entries) {
      char* entry = packed_.append(packed_size(name) + packed_size(value) + (is_timed() ? sizeof(Deadline) : 0));
      char* end = pack_string(pack_string(entry, name), value);
      if (is_timed()) store(end, kNever);
      if (deadline && expires) move_packed(entry, *deadline);
      ++packed_.count;
      return true;
    }
  }
  unpack();
  return large_->set(name, value, deadline);
}

void FieldMap::add_new(std::string_view name, std::string_view value, const EncodingLimits::Packing& packing) {
  if (large_ || is_timed() || size() >= packing.entries || !can_pack(name, value, packing)) {
    set(name, value, packing);
    return;
  }
  pack_string(pack_string(packed_.append(packed_size(name) + packed_size(value)), name), value);
  ++packed_.count;
}

bool FieldMap::set_deadline(std::string_view name, Deadline deadline) {
  if (large_) return large_->set_deadline(name, deadline);
  allow_deadlines();
  const char* entry = find_packed(name);
  if (entry != nullptr) move_packed(entry, deadline);
  return entry != nullptr;
}

bool FieldMap::erase(std::string_view name) {
  if (large_) return large_->erase(name);
  const char* entry = find_packed(name);
  if (entry == nullptr) return false;
  const char* end = entry;
  take_packed(end);
  packed_.erase(entry, end);
  --packed_.count;
  return true;
}

void FieldMap::allow_deadlines() {
  if (large_ || is_timed()) return;
  Packed timed;
  char* to = timed.append(packed_.size() + size() * sizeof(Deadline));
  for_each([&](std::string_view name, std::string_view value) {
    to = store(pack_string(pack_string(to, name), value), kNever);
  });
  timed.count = packed_.count | kTimed;
  packed_ = std::move(timed);
}

void FieldMap::unpack() {
  if (large_) return;
  auto large = std::make_unique<Large>();
  for_each_stored(
      [&](std::string_view name, std::string_view value, Deadline deadline) { large->set(name, value, deadline); });
  large_ = std::move(large);
  packed_ = Packed();
}

}  // namespace cellar

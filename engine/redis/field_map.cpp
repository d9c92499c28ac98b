#include "engine/redis/field_map.h"

#include <vector>

#include "engine/containers/hash_index.h"
#include "engine/redis/object_save.h"

namespace cellar {
namespace {

// The start of an allocation; the name and the value follow.
struct Field {
  uint32_t name_size;
  uint32_t value_size : 31;
  uint32_t save_mark : 1;  // differs from its map's while a snapshot has yet to save the field

  static size_t bytes_for(std::string_view name, std::string_view value) {
    return size_class(sizeof(Field) + name.size() + value.size());
  }
  static Field* write(void* memory, std::string_view name, std::string_view value, bool mark) {
    auto* field = new (memory) Field{static_cast<uint32_t>(name.size()), static_cast<uint32_t>(value.size()), mark};
    copy_bytes(copy_bytes(reinterpret_cast<char*>(field + 1), name), value);
    return field;
  }

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), name_size}; }
  std::string_view value() const { return {key().end(), value_size}; }
  size_t bytes() const { return bytes_for(key(), value()); }
};

void visit_packed(const char*& entry, FieldMap::Visit visit) {
  const std::string_view name = unpack_string(entry);
  visit(name, unpack_string(entry));
}

std::string_view packed_value(const char* entry) {
  unpack_string(entry);
  return unpack_string(entry);
}

}  // namespace

struct FieldMap::Large {
  ~Large() {
    index.for_each([](Field* field) { std::free(field); });
  }

  bool set(std::string_view name, std::string_view value) {
    const uint64_t hash = hash_key(name);
    const size_t size = Field::bytes_for(name, value);
    Field* old = index.find(hash, name);
    if (old != nullptr) preserve(*old);
    if (old != nullptr && old->bytes() == size) {
      Field::write(old, name, value, save_mark);
      return false;
    }
    Field* field = Field::write(allocate(size), name, value, save_mark);
    bytes += size;
    if (old == nullptr) {
      index.insert(hash, field);
      return true;
    }
    index.replace(hash, old, field);
    release(old);
    return false;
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

  void release(Field* field) {
    bytes -= field->bytes();
    std::free(field);
  }

  // Call before changing or removing a field.
  void preserve(Field& field) const;

  HashIndex<Field> index;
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
    save_changes([&](Buffer& out) { describe_(out, field.key(), field.value()); });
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

size_t FieldMap::size() const { return large_ ? large_->index.size() : packed_.count; }

size_t FieldMap::bytes() const { return large_ ? large_->bytes + large_->index.bytes() : packed_.bytes(); }

const char* FieldMap::find_packed(std::string_view name) const {
  // Every size here is one byte. Names often differ only at the end, as in field:17.
  for (const char* entry = packed_.begin(); entry != packed_.end();) {
    const size_t size = static_cast<uint8_t>(*entry);
    if (size == name.size() && (size == 0 || entry[size] == name.back()) && same_bytes({entry + 1, size}, name)) {
      return entry;
    }
    entry += size + 2 + static_cast<uint8_t>(entry[size + 1]);
  }
  return nullptr;
}

std::optional<std::string_view> FieldMap::find(std::string_view name) const {
  if (large_) {
    if (const Field* field = large_->index.find(hash_key(name), name)) return field->value();
  } else if (const char* entry = find_packed(name)) {
    return packed_value(entry);
  }
  return std::nullopt;
}

void FieldMap::for_each(Visit visit) const {
  if (large_) large_->index.for_each([&](const Field* field) { visit(field->key(), field->value()); });
  for (const char* entry = packed_.begin(); entry != packed_.end();) visit_packed(entry, visit);
}

uint64_t FieldMap::scan(uint64_t cursor, size_t count, Visit visit) const {
  if (large_) return large_->index.scan_some(cursor, count, [&](const Field* at) { visit(at->key(), at->value()); });
  for_each(visit);
  return 0;
}

void FieldMap::sample(Sample sample, Visit visit) const {
  if (large_ && !sample.is_dense_in(size())) {
    sample.pick([&] { return reinterpret_cast<uintptr_t>(large_->index.random(random_bits())); },
                [&](uintptr_t drawn) {
                  const auto* field = reinterpret_cast<const Field*>(drawn);
                  visit(field->key(), field->value());
                });
  } else if (sample.count == 1) {
    const char* entry = packed_.begin();
    for (size_t skip = random_bits() % size(); skip > 0; --skip) entry = packed_value(entry).end();
    visit_packed(entry, visit);
  } else {
    std::vector<std::pair<std::string_view, std::string_view>> all;
    all.reserve(size());
    for_each([&](std::string_view name, std::string_view value) { all.emplace_back(name, value); });
    sample.pick(all.size(), [&](size_t rank) { visit(all[rank].first, all[rank].second); });
  }
}

bool FieldMap::set(std::string_view name, std::string_view value, size_t most_packed) {
  if (!large_ && name.size() <= kLongestPacked && value.size() <= kLongestPacked) {
    if (const char* entry = find_packed(name)) {
      const std::string_view old = packed_value(entry);
      pack_string(packed_.splice(old.begin() - 1, old.end(), packed_size(value)), value);
      return false;
    }
    if (packed_.count < most_packed) {
      pack_string(pack_string(packed_.append(packed_size(name) + packed_size(value)), name), value);
      ++packed_.count;
      return true;
    }
  }
  unpack();
  return large_->set(name, value);
}

bool FieldMap::erase(std::string_view name) {
  if (large_) return large_->erase(name);
  const char* entry = find_packed(name);
  if (entry == nullptr) return false;
  packed_.erase(entry, packed_value(entry).end());
  --packed_.count;
  return true;
}

void FieldMap::unpack() {
  if (large_) return;
  auto large = std::make_unique<Large>();
  for_each([&](std::string_view name, std::string_view value) { large->set(name, value); });
  large_ = std::move(large);
  packed_ = Packed();
}

}  // namespace cellar

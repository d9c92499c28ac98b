#include "engine/redis/hash.h"

#include "engine/redis/changes.h"
#include "engine/redis/object_save.h"

namespace cellar {
namespace {

constexpr size_t kMostPackedFields = 512;

// A stored format.
enum HashChange : uint8_t {
  kSetField = 1,      // name, value
  kEraseField = 2,    // name
  kUnpackFields = 3,  // becomes a hash table
};

void describe_set(Buffer& out, std::string_view name, std::string_view value) {
  describe(&out, kSetField, name);
  out.put_string(value);
}

}  // namespace

void Hash::expect(size_t count, Buffer* changes) {
  if (count <= kMostPackedFields || !fields_.is_packed()) return;
  describe(changes, kUnpackFields);
  fields_.unpack();
}

bool Hash::set(std::string_view name, std::string_view value, Buffer* changes) {
  if (changes != nullptr) describe_set(*changes, name, value);
  return fields_.set(name, value, kMostPackedFields);
}

bool Hash::erase(std::string_view name, Buffer* changes) {
  if (!fields_.erase(name)) return false;
  describe(changes, kEraseField, name);
  return true;
}

void Hash::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  if (!fields_.is_packed()) saver.next().put_byte(kUnpackFields);
  fields_.for_each([&](std::string_view name, std::string_view value) { describe_set(saver.next(), name, value); });
}

std::unique_ptr<PartialSave> Hash::start_partial_save(const SavedKey& key) {
  return fields_.start_partial_save(key, kUnpackFields, describe_set);
}

void Hash::apply(ByteReader& changes, Reclaimer* /*reclaimer*/) {
  while (!changes.done()) {
    switch (changes.byte()) {
      case kSetField: {
        const std::string_view name = take_element(changes);
        const std::string_view value = take_element(changes);
        if (changes.ok()) set(name, value, nullptr);
        break;
      }
      case kEraseField: {
        const std::string_view name = take_element(changes);
        if (!changes.ok() || !erase(name, nullptr)) changes.fail();
        break;
      }
      case kUnpackFields: fields_.unpack(); break;
      default: changes.fail();
    }
  }
}

}  // namespace cellar

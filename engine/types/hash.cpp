#include "engine/types/hash.h"

#include "engine/types/changes.h"

namespace cellar {
namespace {

constexpr size_t kMostPacked = 512;

// A stored format.
enum Change : uint8_t {
  kSet = 1,     // name, value
  kErase = 2,   // name
  kUnpack = 3,  // becomes a hash table
};

void describe_set(Buffer& out, std::string_view name, std::string_view value) {
  describe(&out, kSet, name);
  out.put_string(value);
}

}  // namespace

void Hash::expect(size_t count, Buffer* changes) {
  if (count <= kMostPacked || !fields_.is_packed()) return;
  describe(changes, kUnpack);
  fields_.unpack();
}

bool Hash::set(std::string_view name, std::string_view value, Buffer* changes) {
  if (changes != nullptr) describe_set(*changes, name, value);
  return fields_.set(name, value, kMostPacked);
}

bool Hash::erase(std::string_view name, Buffer* changes) {
  if (!fields_.erase(name)) return false;
  describe(changes, kErase, name);
  return true;
}

void Hash::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  if (!fields_.is_packed()) saver.next().put_byte(kUnpack);
  fields_.for_each([&](std::string_view name, std::string_view value) { describe_set(saver.next(), name, value); });
}

void Hash::apply(ByteReader& changes) {
  while (!changes.done()) {
    switch (changes.byte()) {
      case kSet: {
        const std::string_view name = take_element(changes);
        const std::string_view value = take_element(changes);
        if (changes.ok()) set(name, value, nullptr);
        break;
      }
      case kErase: {
        const std::string_view name = take_element(changes);
        if (!changes.ok() || !erase(name, nullptr)) changes.fail();
        break;
      }
      case kUnpack: fields_.unpack(); break;
      default: changes.fail();
    }
  }
}

}  // namespace cellar

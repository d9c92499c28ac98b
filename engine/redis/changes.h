#pragma once

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/function_ref.h"
#include "base/limits.h"

// What the collections share in writing and reading their changes. A change is one byte that names it, then its fields.
namespace cellar {

// Starts a change, unless `changes` is null.
inline void describe(Buffer* changes, uint8_t change) {
  if (changes != nullptr) changes->put_byte(change);
}

// Starts a change whose first field is a string, unless `changes` is null.
inline void describe(Buffer* changes, uint8_t change, std::string_view text) {
  if (changes == nullptr) return;
  changes->put_byte(change);
  changes->put_string(text);
}

// Starts a change whose first field is a number, unless `changes` is null.
inline void describe(Buffer* changes, uint8_t change, uint64_t number) {
  if (changes == nullptr) return;
  changes->put_byte(change);
  changes->put_varint(number);
}

// A string that a collection can hold.
inline std::string_view take_element(ByteReader& changes) { return changes.bytes(changes.varint(limits::kValue)); }

// Cuts the changes that Object::save writes into chunks.
class Saver {
 public:
  explicit Saver(FunctionRef<void(std::string_view)> emit) : emit_(emit) {}
  Saver(const Saver&) = delete;
  Saver& operator=(const Saver&) = delete;
  ~Saver() { emit_(chunk_.view()); }

  // Where the next change goes.
  Buffer& next() {
    if (chunk_.size() >= 64 * limits::kKiB) {
      emit_(chunk_.view());
      chunk_.clear();
    }
    return chunk_;
  }

 private:
  FunctionRef<void(std::string_view)> emit_;
  Buffer chunk_;
};

}  // namespace cellar

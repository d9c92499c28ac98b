#include "engine/redis/packed.h"

namespace cellar {

char* Packed::splice(const char* from, const char* to, size_t added) {
  const auto offset = static_cast<size_t>(from - data_);
  const auto tail = static_cast<size_t>(end() - to);
  const size_t size = offset + added + tail;
  if (size_class(size) != bytes()) {
    char* moved = size > 0 ? static_cast<char*>(allocate(size_class(size))) : nullptr;
    if (offset > 0) std::memcpy(moved, data_, offset);
    if (tail > 0) std::memcpy(moved + offset + added, to, tail);
    std::free(std::exchange(data_, moved));
  } else if (tail > 0 && size != size_) {
    std::memmove(data_ + offset + added, to, tail);
  }
  size_ = static_cast<uint32_t>(size);
  return data_ + offset;
}

}  // namespace cellar

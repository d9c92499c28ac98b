#include "base/buffer.h"

#include <algorithm>

#include "base/memory.h"

namespace cellar {

void Buffer::grow(size_t more) {
  const size_t used = size();
  const size_t wanted = size_class(std::max({used + more, capacity() + capacity() / 2, size_t{64}}));
  begin_ = static_cast<char*>(reallocate(begin_, wanted));
  end_ = begin_ + used;
  limit_ = begin_ + wanted;
}

void Buffer::replace(size_t offset, size_t size, std::string_view bytes) {
  reserve(bytes.size() + 1);
  const size_t tail = this->size() - offset - size;
  std::memmove(begin_ + offset + bytes.size(), begin_ + offset + size, tail);
  end_ = copy_bytes(begin_ + offset, bytes) + tail;
}

}  // namespace cellar

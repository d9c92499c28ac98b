#pragma once

#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/bytes.h"

namespace cellar {

// Growable bytes that are never zero-filled, and can be written in place: reserve(), write, commit().
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(begin_); }

  char* data() { return begin_; }
  const char* data() const { return begin_; }
  size_t size() const { return static_cast<size_t>(end_ - begin_); }
  size_t capacity() const { return static_cast<size_t>(limit_ - begin_); }
  size_t room() const { return static_cast<size_t>(limit_ - end_); }
  bool empty() const { return begin_ == end_; }
  std::string_view view() const { return {begin_, size()}; }

  // Room for `size` more bytes, valid until the buffer next grows. commit() takes the end of what was written there.
  CELLAR_INLINE char* reserve(size_t size) {
    if (room() < size) grow(size);
    return end_;
  }
  void commit(char* end) { end_ = end; }

  CELLAR_INLINE void append(std::string_view bytes) { end_ = copy_bytes(reserve(bytes.size()), bytes); }

  // The encodings that ByteReader reads.
  template <typename T>
  void put_fixed(T value) {
    end_ = store(reserve(sizeof value), value);
  }
  void put_byte(uint8_t value) { put_fixed(value); }
  void put_varint(uint64_t value) { end_ = store_varint(reserve(kMaxVarintSize), value); }
  void put_signed(int64_t value) { put_varint(zigzag(value)); }
  void put_string(std::string_view bytes) {
    end_ = copy_bytes(store_varint(reserve(kMaxVarintSize + bytes.size()), bytes.size()), bytes);
  }

  // Puts `bytes`, which must not point into this buffer, in place of the `size` bytes at `offset`.
  void replace(size_t offset, size_t size, std::string_view bytes);
  void truncate(size_t size) { end_ = begin_ + size; }
  void clear() { end_ = begin_; }
  // Clears, and gives the memory back if there is more than `keep` of it.
  void reset(size_t keep) {
    if (capacity() > keep) *this = Buffer();
    clear();
  }

  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

 private:
  [[gnu::noinline]] void grow(size_t more);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace cellar

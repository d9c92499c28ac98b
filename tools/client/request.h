#pragma once

#include <charconv>
#include <string_view>

#include "base/buffer.h"

// A request in RESP is its number of words, then each word.
namespace cellar::tools {

inline void append_length(char type, size_t length, Buffer& out) {
  constexpr size_t kMostDigits = 20;
  char* at = out.reserve(kMostDigits + 3);
  *at++ = type;
  out.commit(copy_bytes(std::to_chars(at, at + kMostDigits, length).ptr, "\r\n"));
}

inline void append_word_count(size_t words, Buffer& out) { append_length('*', words, out); }

// One word, which may be given in two parts.
inline void append_word(std::string_view start, std::string_view rest, Buffer& out) {
  append_length('$', start.size() + rest.size(), out);
  out.commit(copy_bytes(copy_bytes(copy_bytes(out.reserve(start.size() + rest.size() + 2), start), rest), "\r\n"));
}

}  // namespace cellar::tools

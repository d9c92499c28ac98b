#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cellar {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_';
}

// Equality that ignores the case of ASCII letters.
constexpr bool same_word(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// The pieces of `text` between separators, empty ones too, so there is always at least one.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

bool is_utf8(std::string_view bytes);

// Users' bytes as text that is safe in a message, a log line or a terminal: control characters and invalid UTF-8
// are escaped as in C, and anything past `most` bytes becomes "...".
std::string printable(std::string_view bytes, size_t most = 128);

}  // namespace cellar

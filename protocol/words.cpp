#include "protocol/words.h"

#include <cctype>
#include <charconv>
#include <string>

namespace cellar {
namespace {

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

// Takes what follows a backslash inside double quotes.
char take_escape(std::string_view& rest) {
  unsigned char byte = 0;
  if (rest.size() >= 3 && rest[0] == 'x' && std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2) {
    rest.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const size_t known = std::string_view("nrtba").find(letter);
  return known == std::string_view::npos ? letter : "\n\r\t\b\a"[known];
}

// Takes the rest of a quoted word, whose closing quote must end it.
bool take_quoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == quote) return rest.empty() || is_space(rest.front());
    const bool escapes = c == '\\' && !rest.empty() && (quote == '"' || rest.front() == '\'');
    word += escapes ? take_escape(rest) : c;
  }
  return false;
}

}  // namespace

bool split_words(std::string_view line, Arena& arena, std::vector<std::string_view>& words) {
  std::string word;
  for (;;) {
    while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
    if (line.empty()) return true;
    word = line.substr(0, line.find_first_of(" \n\r\t\"'"));
    line.remove_prefix(word.size());
    if (line.starts_with('"') || line.starts_with('\'')) {
      const char quote = line.front();
      line.remove_prefix(1);
      if (!take_quoted(line, quote, word)) return false;
    }
    words.push_back(arena.copy(word));
  }
}

std::string quote_word(std::string_view word) {
  constexpr std::string_view kSpecial = "\\\"\n\r\t\a\b";
  constexpr std::string_view kEscapes = "\\\"nrtab";
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char c : word) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t special = kSpecial.find(c); special != std::string_view::npos) {
      quoted += {'\\', kEscapes[special]};
    } else if (byte < ' ' || byte > '~') {
      quoted += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

}  // namespace cellar

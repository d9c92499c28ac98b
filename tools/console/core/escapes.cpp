#include "tools/console/core/escapes.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/text.h"
#include "protocol/words.h"

namespace cellar::tools::console {
namespace {

constexpr std::string_view kNamedBytes = "\\\n\r\t";
constexpr std::string_view kByteNames = "\\nrt";

// UTF-8 sorts as its code points do, so these ranges can be compared as bytes.
constexpr std::pair<std::string_view, std::string_view> kUnseen[] = {
    {{"\0", 1}, "\x1f"},               // controls
    {"\x7f", "\xc2\x9f"},              // more controls
    {"\xd8\x9c", "\xd8\x9c"},          // U+061C, the Arabic letter mark
    {"\xe2\x80\x8b", "\xe2\x80\x8b"},  // U+200B, the space of no width
    {"\xe2\x80\x8e", "\xe2\x80\x8f"},  // U+200E and U+200F, marks of direction
    {"\xe2\x80\xa8", "\xe2\x80\xae"},  // U+2028 to U+202E, separators and overrides of direction
    {"\xe2\x81\xa0", "\xe2\x81\xaf"},  // U+2060 to U+206F, invisible operators and isolates
    {"\xef\xbb\xbf", "\xef\xbb\xbf"},  // U+FEFF, the byte order mark
};

bool is_unseen(std::string_view character) {
  if (character[0] >= ' ' && character[0] <= '~') return false;
  return std::any_of(std::begin(kUnseen), std::end(kUnseen),
                     [&](const auto& range) { return character >= range.first && character <= range.second; });
}

std::string typed_word(std::string_view word) {
  const std::string escaped = escape_bytes(word);
  if (!word.empty() && escaped.find_first_of(" \"'\\") == std::string::npos) return std::string(word);
  std::string quoted = "\"";
  for (const char c : escaped) quoted.append(c == '"' ? "\\" : "") += c;
  return quoted + '"';
}

}  // namespace

std::string escape_bytes(std::string_view bytes, size_t most) {
  std::string text;
  for (size_t at = 0; at < bytes.size();) {
    const auto length = static_cast<size_t>(std::max(std::countl_one(static_cast<unsigned char>(bytes[at])), 1));
    const bool is_valid = is_utf8(bytes.substr(at, length));
    const std::string_view character = bytes.substr(at, is_valid ? length : 1);
    at += character.size();
    if (at > most) break;
    if (const size_t named = kNamedBytes.find(character[0]); named != std::string_view::npos) {
      text += {'\\', kByteNames[named]};
    } else if (is_valid && !is_unseen(character)) {
      text += character;
    } else {
      for (const char c : character) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return text;
}

Result<std::string> unescape_bytes(std::string_view text) {
  std::string bytes;
  for (size_t slash = text.find('\\'); slash != std::string_view::npos; slash = text.find('\\')) {
    bytes += text.substr(0, slash);
    text.remove_prefix(slash + 1);
    unsigned char byte = 0;
    if (const size_t named = text.empty() ? text.npos : kByteNames.find(text[0]); named != std::string_view::npos) {
      bytes += kNamedBytes[named];
      text.remove_prefix(1);
    } else if (text.size() >= 3 && text[0] == 'x' &&
               std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2) {
      bytes += static_cast<char>(byte);
      text.remove_prefix(3);
    } else {
      return error(R"(a backslash starts one of \n, \r, \t and \xNN; write \\ for a backslash itself)");
    }
  }
  return bytes.append(text);
}

std::string command_line(const Words& command) {
  std::string line;
  for (const std::string& word : command) line.append(line.empty() ? "" : " ").append(typed_word(word));
  return line;
}

Result<Words> words_of(std::string_view line) {
  Arena arena;
  std::vector<std::string_view> words;
  if (!split_words(line, arena, words)) return error("a quote is not closed, or is not followed by a space");
  return Words(words.begin(), words.end());
}

}  // namespace cellar::tools::console

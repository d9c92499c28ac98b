#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/bytes.h"

namespace cellar {

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), to_lower);
  return result;
}

std::string upper_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (size_t end; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + separator.size())) {
    pieces.push_back(text.substr(0, end));
  }
  pieces.push_back(text);
  return pieces;
}

bool is_utf8(std::string_view bytes) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};  // for each length, so that none is overlong
  const unsigned char* at = reinterpret_cast<const unsigned char*>(bytes.data());
  for (const unsigned char* end = at + bytes.size(); at != end;) {
    // Most text is ASCII, of which eight bytes are passed at a time.
    if (end - at >= 8 && (load<uint64_t>(reinterpret_cast<const char*>(at)) & 0x8080808080808080) == 0) {
      at += 8;
      continue;
    }
    const unsigned char lead = *at++;
    if (lead < 0x80) continue;
    const int length = std::countl_one(lead);
    if (length < 2 || length > 4 || end - at < length - 1) return false;
    uint32_t code = lead & (0x7FU >> length);
    for (int i = 1; i < length; ++i, ++at) {
      if ((*at & 0xC0) != 0x80) return false;
      code = code << 6 | (*at & 0x3FU);
    }
    if (code < kLeast[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return false;
  }
  return true;
}

std::string printable(std::string_view bytes, size_t most) {
  std::string shown;
  for (std::string_view rest = bytes.substr(0, most); !rest.empty();) {
    size_t valid = 0;
    while (valid < rest.size()) {
      const auto length = static_cast<size_t>(std::max(std::countl_one(static_cast<unsigned char>(rest[valid])), 1));
      if (!is_utf8(rest.substr(valid, length))) break;
      valid += length;
    }
    // fmt's debug form escapes what is not printable, and adds the quotes that are dropped here. It misreads invalid
    // UTF-8, so it is given none.
    const std::string escaped = fmt::format("{:?}", rest.substr(0, valid));
    shown.append(escaped, 1, escaped.size() - 2);
    if (valid < rest.size()) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(rest[valid++]));
    rest.remove_prefix(valid);
  }
  return shown + (bytes.size() > most ? "..." : "");
}

}  // namespace cellar

#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string printable(std::string_view bytes, size_t most) {
  // fmt's debug form escapes what is not printable, and adds the quotes that are dropped here.
  const std::string escaped = fmt::format("{:?}", bytes.substr(0, most));
  return escaped.substr(1, escaped.size() - 2) + (bytes.size() > most ? "..." : "");
}

}  // namespace cellar

#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cellar::tools::console {

// A JSON value, held as its text. The console only writes JSON.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  Json() = default;  // null
  template <std::integral Integer>
  Json(Integer number) : text_(std::same_as<Integer, bool> ? (number ? "true" : "false") : std::to_string(number)) {}
  // For messages and names. Users' bytes go through bytes() or clipped().
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(const std::vector<Json>& elements);

  static Json real(double number);
  static Json object(const std::vector<Member>& members);
  // A string, as escapes.h describes.
  static Json bytes(std::string_view bytes);
  // {text, size, cut}: at most `most` bytes as such a string, how many there are in all, and whether that is more.
  static Json clipped(std::string_view bytes, size_t most) { return clipped(bytes, most, bytes.size()); }
  static Json clipped(std::string_view start, size_t most, size_t size);

  std::string text() && { return std::move(text_); }

 private:
  std::string text_ = "null";
};

using JsonList = std::vector<Json>;

}  // namespace cellar::tools::console

#include "server/config/setting_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"

namespace cellar {
namespace {

Result<size_t> in_range(size_t value, size_t least, size_t most) {
  if (value < least || value > most) return error("argument must be between {} and {} inclusive", least, most);
  return value;
}

}  // namespace

Result<size_t> parse_count(std::string_view text, size_t least, size_t most) {
  int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return error("argument couldn't be parsed into an integer");
  return in_range(static_cast<size_t>(value), least, most);
}

Result<int64_t> parse_signed(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = parse_integer(text);
  if (!value) return error("argument couldn't be parsed into an integer");
  if (*value < least || *value > most) return error("argument must be between {} and {} inclusive", least, most);
  return *value;
}

Result<size_t> parse_size(std::string_view text, size_t least, size_t most) {
  constexpr std::pair<std::string_view, size_t> kUnits[] = {{"", 1},           {"b", 1},
                                                            {"k", 1000},       {"kb", limits::kKiB},
                                                            {"m", 1000000},    {"mb", limits::kMiB},
                                                            {"g", 1000000000}, {"gb", limits::kGiB}};
  size_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  for (const auto& [unit, scale] : kUnits) {
    if (failure == std::errc() && same_word({end, text.end()}, unit) && value <= SIZE_MAX / scale) {
      return in_range(value * scale, least, most);
    }
  }
  return error("argument must be a memory value");
}

Result<size_t> parse_choice(std::string_view text, Words choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (same_word(text, choices[i])) return i;
  }
  return error("argument(s) must be one of the following: {}", fmt::join(choices, ", "));
}

std::string join_words(const std::vector<std::string>& words) { return fmt::format("{}", fmt::join(words, " ")); }

}  // namespace cellar

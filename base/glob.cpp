#include "base/glob.h"

#include <algorithm>

#include "base/text.h"

namespace cellar {
namespace {

// Takes one element other than * off the front of `pattern`, and says whether `c` matches it.
bool take_element(std::string_view& pattern, char c, bool ignore_case) {
  const auto fold = [&](char x) { return static_cast<unsigned char>(ignore_case ? to_lower(x) : x); };
  const auto take = [&] {
    const char first = pattern.front();
    pattern.remove_prefix(1);
    return first;
  };
  const char first = take();
  if (first == '?') return true;
  if (first != '[') return fold(first == '\\' && !pattern.empty() ? take() : first) == fold(c);

  const bool negated = pattern.starts_with('^');
  if (negated) take();
  bool found = false;
  while (!pattern.empty()) {  // A class that is never closed runs to the end, as in Redis.
    const char member = take();
    if (member == ']') break;
    if (member == '\\' && !pattern.empty()) {
      found |= fold(take()) == fold(c);
    } else if (pattern.size() >= 2 && pattern.front() == '-') {
      take();
      const auto [low, high] = std::minmax({fold(member), fold(take())});
      found |= fold(c) >= low && fold(c) <= high;
    } else {
      found |= fold(member) == fold(c);
    }
  }
  return found != negated;
}

}  // namespace

bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case) {
  // Only the latest * is ever retried: whatever an earlier one could swallow, it can too.
  bool starred = false;
  std::string_view after_star;
  std::string_view star_text;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      starred = true;
      after_star = pattern;
      star_text = text;
    } else if (!pattern.empty() && take_element(pattern, text.front(), ignore_case)) {
      text.remove_prefix(1);
    } else if (starred) {
      star_text.remove_prefix(1);
      text = star_text;
      pattern = after_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace cellar

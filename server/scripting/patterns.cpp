#include "server/scripting/patterns.h"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "base/text.h"
#include "server/scripting/interpreter.h"
#include "server/scripting/sandbox.h"

namespace cellar::lua {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

// What follows a %: a class such as d, its opposite such as D, or else a byte that stands for itself.
bool in_class(unsigned char byte, char name) {
  const bool is_opposite = name != to_lower(name);
  switch (to_lower(name)) {
    case 'a': return (std::isalpha(byte) != 0) != is_opposite;
    case 'c': return (std::iscntrl(byte) != 0) != is_opposite;
    case 'd': return (std::isdigit(byte) != 0) != is_opposite;
    case 'l': return (std::islower(byte) != 0) != is_opposite;
    case 'p': return (std::ispunct(byte) != 0) != is_opposite;
    case 's': return (std::isspace(byte) != 0) != is_opposite;
    case 'u': return (std::isupper(byte) != 0) != is_opposite;
    case 'w': return (std::isalnum(byte) != 0) != is_opposite;
    case 'x': return (std::isxdigit(byte) != 0) != is_opposite;
    case 'z': return (byte == 0) != is_opposite;
    default: return byte == static_cast<unsigned char>(name);
  }
}

// `set` is what stands between [ and ].
bool in_set(unsigned char byte, std::string_view set) {
  const bool is_opposite = set.starts_with('^');
  for (size_t i = is_opposite ? 1 : 0; i < set.size(); ++i) {
    const auto first = static_cast<unsigned char>(set[i]);
    bool found = byte == first;
    if (first == '%') {
      found = in_class(byte, ++i < set.size() ? set[i] : ']');
    } else if (i + 2 < set.size() && set[i + 1] == '-') {
      i += 2;
      found = byte >= first && byte <= static_cast<unsigned char>(set[i]);
    }
    if (found) return !is_opposite;
  }
  return is_opposite;
}

// An item is the part of a pattern that matches one byte.
bool item_matches(std::string_view item, char byte) {
  switch (item[0]) {
    case '.': return true;
    case '%': return in_class(static_cast<unsigned char>(byte), item[1]);
    case '[': return in_set(static_cast<unsigned char>(byte), item.substr(1, item.size() - 2));
    default: return item[0] == byte;
  }
}

// Matches by backtracking. As in Lua, a mistake in the pattern is raised only when matching reaches it.
class PatternMatcher {
 public:
  // A pattern ends at its first zero byte. With `may_anchor`, a leading ^ is an anchor.
  PatternMatcher(lua_State* state, std::string_view subject, std::string_view pattern, bool may_anchor)
      : state_(state), subject_(subject), anchored_(may_anchor && pattern.starts_with('^')) {
    pattern_ = pattern.substr(0, pattern.find('\0')).substr(anchored_ ? 1 : 0);
  }

  // Finds the first match that starts at `from` or later; if the pattern is anchored, only at `from`.
  bool search(size_t from) {
    for (start_ = from; start_ <= subject_.size(); ++start_) {
      capture_count_ = 0;
      end_ = match(start_, pattern_, 0);
      if (end_ != kNoMatch) return true;
      if (anchored_) break;
    }
    return false;
  }

  bool is_anchored() const { return anchored_; }

  // The rest describe the match that was found.
  size_t start() const { return start_; }
  size_t end() const { return end_; }
  std::string_view whole() const { return subject_.substr(start_, end_ - start_); }
  // Where to search next. An empty match must not be found again.
  size_t next() const { return std::max(end_, start_ + 1); }

  // In a pattern with no captures, the whole match is the first.
  void push_capture(size_t number) const {
    if (number == 0 && capture_count_ == 0) return push_data(state_, whole());
    if (number >= capture_count_) fail("invalid capture index");
    const Capture& capture = captures_[number];
    if (capture.size == kOpen) fail("unfinished capture");
    if (capture.size == kPosition) return lua_pushinteger(state_, static_cast<lua_Integer>(capture.start) + 1);
    push_data(state_, subject_.substr(capture.start, capture.size));
  }

  int push_captures(size_t least) const {
    const auto count = static_cast<int>(std::max(capture_count_, least));
    luaL_checkstack(state_, count, "too many captures");
    for (int i = 0; i < count; ++i) push_capture(static_cast<size_t>(i));
    return count;
  }

 private:
  static constexpr size_t kOpen = SIZE_MAX;
  static constexpr size_t kPosition = SIZE_MAX - 1;
  static constexpr size_t kMostCaptures = LUA_MAXCAPTURES;
  static constexpr size_t kStepsBetweenChecks = 16384;

  struct Capture {
    size_t start;
    size_t size;  // or kOpen, or kPosition
  };

  void fail(const char* why) const { luaL_error(state_, "%s", why); }

  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ < kStepsBetweenChecks) return;
    steps_ = 0;
    check_in(state_);
  }

  // Removes the item at the front of `rest`, and returns it.
  std::string_view take_item(std::string_view& rest) const {
    size_t size = rest[0] == '%' ? 2 : 1;
    if (size > rest.size()) fail("malformed pattern (ends with '%')");
    if (rest[0] == '[') {
      // The first member of a set may be a ].
      const size_t first = rest.starts_with("[^") ? 2 : 1;
      for (size = first; size < rest.size() && (size == first || rest[size] != ']');) size += rest[size] == '%' ? 2 : 1;
      if (++size > rest.size()) fail("malformed pattern (missing ']')");
    }
    const std::string_view item = rest.substr(0, size);
    rest.remove_prefix(size);
    return item;
  }

  bool matches_at(size_t at, std::string_view item) {
    spend(item.size());
    return at < subject_.size() && item_matches(item, subject_[at]);
  }

  // This and the functions below return where a match that starts at `at` ends, or kNoMatch.
  size_t match(size_t at, std::string_view rest, size_t depth) {
    if (depth > kMostNesting + 2 * kMostCaptures) fail("pattern too complex");
    while (at != kNoMatch && !rest.empty()) {
      spend(1);
      if (rest[0] == '(') return open_capture(at, rest.substr(1), depth + 1);
      if (rest[0] == ')') return close_capture(at, rest.substr(1), depth + 1);
      if (rest == "$") return at == subject_.size() ? at : kNoMatch;
      const char escaped = rest[0] == '%' && rest.size() > 1 ? rest[1] : '\0';
      if (escaped == 'b' || escaped == 'f' || is_digit(escaped)) {
        rest.remove_prefix(2);
        at = escaped == 'b' ? balanced(at, rest) : (escaped == 'f' ? frontier(at, rest) : repeat_capture(at, escaped));
        continue;
      }
      const std::string_view item = take_item(rest);
      switch (rest.empty() ? '\0' : rest[0]) {
        case '?': return longest(at, item, 0, 1, rest.substr(1), depth + 1);
        case '*': return longest(at, item, 0, SIZE_MAX, rest.substr(1), depth + 1);
        case '+': return longest(at, item, 1, SIZE_MAX, rest.substr(1), depth + 1);
        case '-': return shortest(at, item, rest.substr(1), depth + 1);
        default: at = matches_at(at, item) ? at + 1 : kNoMatch;
      }
    }
    return at;
  }

  size_t longest(size_t at, std::string_view item, size_t least, size_t most, std::string_view rest, size_t depth) {
    size_t count = 0;
    while (count < most && matches_at(at + count, item)) ++count;
    for (++count; count-- > least;) {
      if (const size_t end = match(at + count, rest, depth); end != kNoMatch) return end;
    }
    return kNoMatch;
  }

  size_t shortest(size_t at, std::string_view item, std::string_view rest, size_t depth) {
    for (;; ++at) {
      if (const size_t end = match(at, rest, depth); end != kNoMatch) return end;
      if (!matches_at(at, item)) return kNoMatch;
    }
  }

  size_t open_capture(size_t at, std::string_view rest, size_t depth) {
    if (capture_count_ == kMostCaptures) fail("too many captures");
    const bool is_position = rest.starts_with(')');
    captures_[capture_count_++] = {at, is_position ? kPosition : kOpen};
    const size_t end = match(at, rest.substr(is_position ? 1 : 0), depth);
    if (end == kNoMatch) --capture_count_;
    return end;
  }

  size_t close_capture(size_t at, std::string_view rest, size_t depth) {
    size_t number = capture_count_;
    while (number > 0 && captures_[number - 1].size != kOpen) --number;
    if (number == 0) fail("invalid pattern capture");
    Capture& capture = captures_[number - 1];
    capture.size = at - capture.start;
    const size_t end = match(at, rest, depth);
    if (end == kNoMatch) capture.size = kOpen;
    return end;
  }

  // %1 to %9
  size_t repeat_capture(size_t at, char digit) {
    const auto number = static_cast<size_t>(digit - '1');
    if (number >= capture_count_ || captures_[number].size == kOpen) fail("invalid capture index");
    const auto [start, size] = captures_[number];
    if (size == kPosition) return kNoMatch;
    spend(size);
    return subject_.substr(at).starts_with(subject_.substr(start, size)) ? at + size : kNoMatch;
  }

  // %bxy
  size_t balanced(size_t at, std::string_view& rest) {
    if (rest.size() < 2) fail("unbalanced pattern");
    const char opening = rest[0];
    const char closing = rest[1];
    rest.remove_prefix(2);
    if (!subject_.substr(at).starts_with(opening)) return kNoMatch;
    for (size_t open = 1; ++at < subject_.size(); spend(1)) {
      if (subject_[at] == closing) {
        if (--open == 0) return at + 1;
      } else if (subject_[at] == opening) {
        ++open;
      }
    }
    return kNoMatch;
  }

  // %f[set]. Beyond either end of the subject there is a zero byte.
  size_t frontier(size_t at, std::string_view& rest) {
    if (!rest.starts_with('[')) fail("missing '[' after '%f' in pattern");
    const std::string_view set = take_item(rest);
    spend(set.size());
    const char before = at > 0 ? subject_[at - 1] : '\0';
    const char after = at < subject_.size() ? subject_[at] : '\0';
    return !item_matches(set, before) && item_matches(set, after) ? at : kNoMatch;
  }

  lua_State* state_;
  std::string_view subject_;
  std::string_view pattern_;
  bool anchored_;
  size_t start_ = 0;
  size_t end_ = 0;
  Capture captures_[kMostCaptures];
  size_t capture_count_ = 0;
  size_t steps_ = 0;
};

// The third argument of find and match, which counts from 1, or from the end if it is negative.
size_t starting_offset(lua_State* state, std::string_view subject) {
  const auto size = static_cast<lua_Integer>(subject.size());
  const lua_Integer position = luaL_optinteger(state, 3, 1);
  return static_cast<size_t>(std::clamp<lua_Integer>(position < 0 ? position + size : position - 1, 0, size));
}

void push_span(lua_State* state, size_t start, size_t end) {
  lua_pushinteger(state, static_cast<lua_Integer>(start) + 1);
  lua_pushinteger(state, static_cast<lua_Integer>(end));
}

int push_nil(lua_State* state) {
  lua_pushnil(state);
  return 1;
}

// The upvalues are the subject, the pattern, and where to search from.
int next_match(lua_State* state) {
  PatternMatcher matcher(state, text_at(state, lua_upvalueindex(1)), text_at(state, lua_upvalueindex(2)), false);
  if (!matcher.search(static_cast<size_t>(lua_tointeger(state, lua_upvalueindex(3))))) return 0;
  lua_pushinteger(state, static_cast<lua_Integer>(matcher.next()));
  lua_replace(state, lua_upvalueindex(3));
  return matcher.push_captures(1);
}

void append(luaL_Buffer& out, std::string_view text) { luaL_addlstring(&out, text.data(), text.size()); }

// Appends gsub's replacement text, with the captures that it names.
void append_expanded(luaL_Buffer& out, std::string_view text, const PatternMatcher& matcher) {
  for (size_t escape = text.find('%'); escape != kNoMatch; escape = text.find('%')) {
    append(out, text.substr(0, escape));
    const char escaped = escape + 1 < text.size() ? text[escape + 1] : '\0';
    text.remove_prefix(std::min(escape + 2, text.size()));
    if (is_digit(escaped) && escaped != '0') {
      matcher.push_capture(static_cast<size_t>(escaped - '1'));
      luaL_addvalue(&out);
    } else {
      append(out, escaped == '0' ? matcher.whole() : std::string_view(&escaped, 1));
    }
  }
  append(out, text);
}

// Appends what gsub's third argument makes of a match.
void append_replacement(lua_State* state, luaL_Buffer& out, const PatternMatcher& matcher) {
  if (Interpreter::of(state).is_check_due(0)) check_in(state);
  if (lua_isstring(state, 3) != 0) return append_expanded(out, text_at(state, 3), matcher);
  if (lua_istable(state, 3)) {
    matcher.push_capture(0);
    lua_gettable(state, 3);
  } else {
    lua_pushvalue(state, 3);
    lua_call(state, matcher.push_captures(1), 1);
  }
  if (lua_isstring(state, -1) != 0) return luaL_addvalue(&out);
  if (lua_toboolean(state, -1) != 0) luaL_error(state, "invalid replacement value (a %s)", luaL_typename(state, -1));
  lua_pop(state, 1);
  append(out, matcher.whole());
}

}  // namespace

int string_find(lua_State* state) {
  const std::string_view subject = text_argument(state, 1);
  const std::string_view pattern = text_argument(state, 2);
  const size_t from = starting_offset(state, subject);
  if (lua_toboolean(state, 4) != 0 || std::strpbrk(lua_tostring(state, 2), "^$*+?.([%-") == nullptr) {
    const void* found = memmem(subject.data() + from, subject.size() - from, pattern.data(), pattern.size());
    if (found == nullptr) return push_nil(state);
    const auto start = static_cast<size_t>(static_cast<const char*>(found) - subject.data());
    push_span(state, start, start + pattern.size());
    return 2;
  }
  PatternMatcher matcher(state, subject, pattern, true);
  if (!matcher.search(from)) return push_nil(state);
  push_span(state, matcher.start(), matcher.end());
  return 2 + matcher.push_captures(0);
}

int string_match(lua_State* state) {
  const std::string_view subject = text_argument(state, 1);
  PatternMatcher matcher(state, subject, text_argument(state, 2), true);
  return matcher.search(starting_offset(state, subject)) ? matcher.push_captures(1) : push_nil(state);
}

int string_gmatch(lua_State* state) {
  text_argument(state, 1);
  text_argument(state, 2);
  lua_settop(state, 2);
  lua_pushinteger(state, 0);
  lua_pushcclosure(state, next_match, 3);
  return 1;
}

int string_gsub(lua_State* state) {
  const std::string_view subject = text_argument(state, 1);
  PatternMatcher matcher(state, subject, text_argument(state, 2), true);
  const int given = luaL_optint(state, 4, INT_MAX);
  const int most = matcher.is_anchored() ? std::min(given, 1) : given;
  luaL_argcheck(state, lua_isstring(state, 3) != 0 || lua_istable(state, 3) || lua_isfunction(state, 3), 3,
                "string/function/table expected");
  luaL_Buffer out;
  luaL_buffinit(state, &out);
  int count = 0;
  size_t copied = 0;
  for (size_t from = 0; count < most && matcher.search(from); from = matcher.next(), ++count) {
    append(out, subject.substr(copied, matcher.start() - copied));
    append_replacement(state, out, matcher);
    copied = matcher.end();
  }
  append(out, subject.substr(copied));
  luaL_pushresult(&out);
  lua_pushinteger(state, count);
  return 2;
}

}  // namespace cellar::lua

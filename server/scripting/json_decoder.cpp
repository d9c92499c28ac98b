#include "server/scripting/json_decoder.h"

#include <charconv>
#include <cstring>
#include <string>

#include "base/c_locale.h"
#include "base/text.h"
#include "server/scripting/interpreter.h"
#include "server/scripting/sandbox.h"

namespace cellar::lua {
namespace {

void append_utf8(std::string& out, uint32_t code) {
  constexpr uint32_t kLeadingBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  int following = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  out += static_cast<char>(kLeadingBits[following] | code >> (6 * following));
  while (following-- > 0) out += static_cast<char>(0x80 | (code >> (6 * following) & 0x3F));
}

// The text ends at its first zero byte, and a Lua string always has one after it.
class JsonDecoder {
 public:
  JsonDecoder(lua_State* state, const char* text) : state_(state), text_(text), at_(text) {}

  void push_document() {
    advance();
    push_value(1);
    advance();
    expect(kEnd, "the end");
  }

 private:
  // The first six are in the order of kPunctuation.
  enum Token : uint8_t {
    kObject,
    kObjectEnd,
    kArray,
    kArrayEnd,
    kColon,
    kComma,
    kString,
    kNumber,
    kBoolean,
    kNull,
    kEnd
  };
  static constexpr std::string_view kPunctuation = "{}[]:,";
  static constexpr const char* kTokenNames[] = {"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END",
                                                "T_COLON",     "T_COMMA",   "T_STRING",    "T_NUMBER",
                                                "T_BOOLEAN",   "T_NULL",    "T_END"};

  void fail(const char* expected) const {
    luaL_error(state_, "Expected %s but found %s at character %d", expected,
               mistake_ != nullptr ? mistake_ : kTokenNames[token_], static_cast<int>(token_start_ - text_ + 1));
  }

  void expect(Token token, const char* expected) const {
    if (mistake_ != nullptr || token_ != token) fail(expected);
  }

  // Pushes the value that starts with the current token, and stops at its last.
  void push_value(size_t depth) {
    if (mistake_ != nullptr) fail("value");
    switch (token_) {
      case kString: return push_data(state_, string_);
      case kNumber: return lua_pushnumber(state_, number_);
      case kBoolean: return lua_pushboolean(state_, *token_start_ == 't' ? 1 : 0);
      case kNull: return lua_pushlightuserdata(state_, nullptr);
      case kObject:
      case kArray: return push_table(depth);
      default: fail("value");
    }
  }

  void push_table(size_t depth) {
    if (depth > kMostNesting || lua_checkstack(state_, 3) == 0) {
      luaL_error(state_, "Found too many nested data structures (%d) at character %d", static_cast<int>(depth),
                 static_cast<int>(at_ - text_));
    }
    const bool is_array = token_ == kArray;
    const auto has_ended = [&] { return mistake_ == nullptr && token_ == (is_array ? kArrayEnd : kObjectEnd); };
    lua_newtable(state_);
    advance();
    for (int index = 1; !has_ended(); ++index) {
      if (index > 1) {
        expect(kComma, is_array ? "comma or array end" : "comma or object end");
        advance();
      }
      if (!is_array) push_key();
      push_value(depth + 1);
      is_array ? lua_rawseti(state_, -2, index) : lua_rawset(state_, -3);
      advance();
    }
  }

  void push_key() {
    expect(kString, "object key string");
    push_data(state_, string_);
    advance();
    expect(kColon, "colon");
    advance();
  }

  // Reads the next token, or notes a mistake.
  void advance() {
    constexpr size_t kTokensBetweenChecks = 256;
    if (++tokens_ % kTokensBetweenChecks == 0) check_in(state_);
    while (*at_ == ' ' || *at_ == '\t' || *at_ == '\n' || *at_ == '\r') ++at_;
    token_start_ = at_;
    if (const size_t punctuation = kPunctuation.find(*at_); punctuation != std::string_view::npos) {
      token_ = static_cast<Token>(punctuation);
      ++at_;
    } else if (*at_ == '\0') {
      token_ = kEnd;
    } else if (take("\"")) {
      read_string();
    } else if (take("true") || take("false")) {
      token_ = kBoolean;
    } else if (take("null")) {
      token_ = kNull;
    } else {
      read_number();
    }
  }

  bool take(std::string_view word) {
    const bool is_there = *at_ == word[0] && std::strncmp(at_, word.data(), word.size()) == 0;
    if (is_there) at_ += word.size();
    return is_there;
  }

  // Whether a number here is one that strtod reads and JSON forbids.
  bool is_unusual_number() const {
    const char* digits = *at_ == '-' ? at_ + 1 : at_;
    if (digits[0] == '0') return to_lower(digits[1]) == 'x' || is_digit(digits[1]);
    if (is_digit(digits[0])) return false;
    const std::string_view word(digits, strnlen(digits, 3));
    return *at_ == '+' || same_word(word, "inf") || same_word(word, "nan");
  }

  bool allows_unusual_numbers() const {
    luaL_checkstack(state_, 2, "excessive nesting");
    lua_getglobal(state_, "cjson");
    lua_getfield(state_, -1, "decode_invalid_numbers");
    lua_call(state_, 0, 1);
    const bool allowed = lua_toboolean(state_, -1) != 0;
    lua_pop(state_, 2);
    return allowed;
  }

  void read_number() {
    const bool starts_like_number = *at_ == '-' || is_digit(*at_);
    if (is_unusual_number() ? !allows_unusual_numbers() : !starts_like_number) {
      mistake_ = starts_like_number ? "invalid number" : "invalid token";
      return;
    }
    char* end = nullptr;
    token_ = kNumber;
    number_ = strtod_l(at_, &end, c_locale());
    if (end == at_) mistake_ = "invalid number";
    at_ = end;
  }

  void read_string() {
    token_ = kString;
    string_.clear();
    while (mistake_ == nullptr && !take("\"")) {
      const size_t plain = std::strcspn(at_, "\"\\");
      string_.append(at_, plain);
      at_ += plain;
      const char* escape = at_;
      if (*at_ != '"') mistake_ = *at_ == '\0' ? "unexpected end of string" : read_escape();
      if (mistake_ != nullptr) token_start_ = escape;
    }
  }

  // Returns the mistake in it, or null.
  const char* read_escape() {
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    if (const size_t letter = kLetters.find(at_[1]); letter != std::string_view::npos) {
      string_ += kMeanings[letter];
      at_ += 2;
      return nullptr;
    }
    if (at_[1] != 'u') return "invalid escape code";
    constexpr uint32_t kHigh = 0xD800;
    constexpr uint32_t kLow = 0xDC00;
    constexpr uint32_t kPayload = 0x3FF;
    std::optional<uint32_t> code = take_utf16();
    if (code && (*code & ~kPayload) == kHigh) {
      const uint32_t low = take_utf16().value_or(0);
      code = (low & ~kPayload) == kLow ? 0x10000 + ((*code & kPayload) << 10 | (low & kPayload)) : kLow;
    }
    if (!code || (*code & ~kPayload) == kLow) return "invalid unicode escape code";
    append_utf8(string_, *code);
    return nullptr;
  }

  // Reads \u and four hex digits.
  std::optional<uint32_t> take_utf16() {
    uint32_t code = 0;
    if (!take("\\u") || strnlen(at_, 4) < 4 || std::from_chars(at_, at_ + 4, code, 16).ptr != at_ + 4)
      return std::nullopt;
    at_ += 4;
    return code;
  }

  lua_State* state_;
  const char* text_;
  const char* at_;
  size_t tokens_ = 0;

  Token token_ = kEnd;
  const char* token_start_ = nullptr;  // or where its mistake is
  const char* mistake_ = nullptr;
  std::string string_;
  double number_ = 0;
};

}  // namespace

int decode_json(lua_State* state) {
  luaL_argcheck(state, lua_gettop(state) == 1, 1, "expected 1 argument");
  const std::string_view text = text_argument(state, 1);
  if (text.size() >= 2 && (text[0] == '\0' || text[1] == '\0')) {
    luaL_error(state, "JSON parser does not support UTF-16 or UTF-32");
  }
  JsonDecoder(state, lua_tostring(state, 1)).push_document();
  return 1;
}

}  // namespace cellar::lua

#include "server/interop/dialect.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace cellar {
namespace {

struct DialectOption {
  std::string_view keyword;
  size_t words;  // the keyword included
  bool is_dropped = false;
};

// The condition held, or the command would not have been passed on.
constexpr DialectOption kSetDialect[] = {
    {"IFEQ", 2, true}, {"IFNE", 2, true}, {"IFDEQ", 2, true}, {"IFDNE", 2, true}, {"NX", 1},   {"XX", 1},
    {"GET", 1},        {"KEEPTTL", 1},    {"EX", 2},          {"PX", 2},          {"EXAT", 2}, {"PXAT", 2},
};
// KEEPREF names what happens anyway, and an entry that IDMP finds to be a repeat is not passed on.
constexpr DialectOption kStreamDialect[] = {
    {"KEEPREF", 1, true}, {"IDMP", 3, true}, {"IDMPAUTO", 2, true}, {"NOMKSTREAM", 1},
    {"LIMIT", 2},         {"MAXLEN", 2},     {"MINID", 2},
};

// The options start at `at`, and end at the first word that is none.
void drop_options(std::vector<std::string_view>& words, size_t at, std::span<const DialectOption> options) {
  while (at < words.size()) {
    const auto is_named = [&](const DialectOption& option) { return same_word(words[at], option.keyword); };
    const auto option = std::find_if(options.begin(), options.end(), is_named);
    if (option == options.end() || at + option->words > words.size()) return;
    const auto first = words.begin() + static_cast<ptrdiff_t>(at);
    if (option->is_dropped) {
      words.erase(first, first + static_cast<ptrdiff_t>(option->words));
    } else {
      // A stream's threshold may have = or ~ before it.
      at += option->words;
      if (words[at - 1] == "=" || words[at - 1] == "~") ++at;
    }
  }
}

}  // namespace

bool translate_dialect(std::vector<std::string_view>& words) {
  const std::string_view name = words[0];
  if (same_word(name, "SET")) {
    drop_options(words, 3, kSetDialect);
  } else if (same_word(name, "XADD") || same_word(name, "XTRIM")) {
    drop_options(words, 2, kStreamDialect);
  } else if (same_word(name, "DELEX") && words.size() == 2) {
    words[0] = "DEL";
  } else if (same_word(name, "XGROUP") && words.size() == 7 && same_word(words[5], "ENTRIESREAD")) {
    if (words[6].starts_with('-')) words[6] = "-1";  // a count that has wrapped around is refused, by Redis too
  }
  // These two concern only what IDMP remembers.
  return !same_word(name, "XCFGSET") && !same_word(name, "XIDMPRECORD");
}

}  // namespace cellar

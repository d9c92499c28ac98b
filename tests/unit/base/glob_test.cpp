#include "base/glob.h"

#include <vector>

#include "base/text.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

// A piece of a pattern, and the bytes of kGlobAlphabet that it stands for.
struct GlobPiece {
  std::string_view written;
  std::string_view matches;
};
constexpr std::string_view kGlobAlphabet = "abc*]";
constexpr GlobPiece kStar = {"*", ""};
constexpr GlobPiece kGlobPieces[] = {{"a", "a"},       {"b", "b"},         {"]", "]"},      {"\\a", "a"},
                                     {"\\*", "*"},     {"?", "abc*]"},     {"[ab]", "ab"},  {"[^b]", "ac*]"},
                                     {"[c-a]", "abc"}, {"[*\\]a]", "a*]"}, {"[^]", "abc*]"}};

// The definition of a match: the set of places in the text that each longer start of the pattern can reach.
bool matches_by_definition(const std::vector<GlobPiece>& pieces, std::string_view text) {
  std::vector<char> reached(text.size() + 1);
  reached[0] = 1;
  for (const GlobPiece& piece : pieces) {
    if (piece.written == "*") {
      std::fill(std::find(reached.begin(), reached.end(), 1), reached.end(), 1);
      continue;
    }
    for (size_t i = text.size(); i > 0; --i) {
      reached[i] = static_cast<char>(reached[i - 1] != 0 && piece.matches.find(text[i - 1]) != std::string_view::npos);
    }
    reached[0] = 0;
  }
  return reached.back() != 0;
}

// Texts are made to fit their pattern and then spoilt a little, so that both outcomes are common and close.
void compare_globs(uint64_t start, int trials, size_t most_pieces, size_t star_percent, size_t longest_gap) {
  Random random(start);
  int matched = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const size_t kinds = random.one_of<size_t>({2, 5, std::size(kGlobPieces)});
    std::vector<GlobPiece> pieces;
    std::string pattern;
    std::string text;
    for (size_t i = 0, count = random.below(most_pieces); i < count; ++i) {
      const bool is_star = random.percent(i == 0 || i + 1 == count ? 60 : star_percent);
      const GlobPiece piece = is_star ? kStar : kGlobPieces[random.percent(60) ? 0 : random.below(kinds)];
      pieces.push_back(piece);
      pattern += piece.written;
      text += is_star ? random.text(random.below(longest_gap), "aaaaaaaaaaaaaab") : random.text(1, piece.matches);
    }
    for (size_t edits = random.below(3); edits > 0 && !text.empty(); --edits) {
      text.replace(text.size() - 1 - random.below(std::min(text.size(), most_pieces)), 1,
                   random.text(random.below(3), kGlobAlphabet));
    }
    CAPTURE(start, trial, pattern, text);
    const bool expected = matches_by_definition(pieces, text);
    REQUIRE(glob_match(pattern, text) == expected);
    REQUIRE(glob_match(pattern, upper_case(text), true) == expected);
    REQUIRE(glob_match(upper_case(pattern), text, true) == expected);
    matched += expected ? 1 : 0;
  }
  CHECK(matched > trials / 20);
  CHECK(matched < trials - trials / 20);
}

TEST_CASE("short random globs match what their definition says") { compare_globs(seed(1), 10000, 10, 25, 5); }

TEST_CASE("long random globs match what their definition says in texts that often come close") {
  compare_globs(seed(2), 150, 200, 1, 2500);
}

TEST_CASE("a glob's last backslash is itself, and an unclosed class runs to the end") {
  CHECK(glob_match("*a\\", "ba\\"));
  CHECK(glob_match("*[a*", "x*"));
  CHECK_FALSE(glob_match("*[a*", "ax"));
  CHECK_FALSE(glob_match("*[]*", "[]"));
}

}  // namespace
}  // namespace cellar::test

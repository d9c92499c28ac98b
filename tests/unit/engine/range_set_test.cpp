#include "engine/tables/range_set.h"

#include <algorithm>
#include <deque>

#include "tests/support/random.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

using namespace std::literals;

TEST_CASE("a range set holds the union of what was selected, less what an intersection left out") {
  const uint64_t start = seed(5);
  CAPTURE(start);
  Random random(start);
  const auto any_key = [&] { return random.text(random.below(4), "\0a\xff"sv); };
  for (int round = 0; round < 1000; ++round) {
    Arena arena;
    std::deque<std::string> prefixes(random.below(4));
    std::deque<std::string> keys(random.below(4));
    RangeSet set;
    for (std::string& prefix : prefixes) {
      prefix = any_key();
      set.select({prefix, after_prefix(prefix, arena)});
    }
    for (std::string& key : keys) {
      key = any_key();
      set.select({key, just_after(key, arena)});
    }
    set.normalize();
    const bool everything = prefixes.empty() && keys.empty();
    REQUIRE(set.is_all() == everything);
    const bool narrowed = random.percent(50);
    const std::string from = any_key();
    const std::string before = any_key();
    if (narrowed) set.intersect({from, before});

    const auto ranges = set.ranges();
    for (size_t i = 0; i < ranges.size(); ++i) {
      if (ranges[i].from >= ranges[i].before || (i > 0 && ranges[i - 1].before > ranges[i].from)) {
        FAIL("ranges are empty or overlap in round " << round);
      }
    }
    for (int probe = 0; probe < 40; ++probe) {
      const std::string key = any_key();
      const bool selected = everything || std::count(keys.begin(), keys.end(), key) > 0 ||
                            std::any_of(prefixes.begin(), prefixes.end(), [&](auto& p) { return key.starts_with(p); });
      if (set.contains(key) != (selected && (!narrowed || (key >= from && key < before)))) {
        FAIL("wrong answer in round " << round);
      }
    }
  }
}

TEST_CASE("the longest row key of the highest bytes is before the end of keys") {
  CHECK(std::string(32767, '\xff') < end_of_keys());
}

}  // namespace
}  // namespace cellar::test

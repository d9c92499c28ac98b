// Commands that remove a range which is all or most of a large collection.
#include "tests/unit/server/large/copy.h"
#include "tests/unit/server/tables/copies.h"

namespace cellar::test {
namespace {

std::string padded_number(size_t number) { return fmt::format("{:0200}", number); }

struct RangeRemoval {
  std::string command;
  std::vector<size_t> left;  // of the elements 1 to 3000
};

TEST_CASE("a range that is most of a large collection is freed in the background, or left to a snapshot") {
  const RangeRemoval removal = GENERATE(values<RangeRemoval>({{"ZREMRANGEBYRANK k 0 -1", {}},
                                                              {"ZREMRANGEBYRANK k 1 -3", {1, 2999, 3000}},
                                                              {"ZREMRANGEBYSCORE k -inf +inf", {}},
                                                              {"ZREMRANGEBYLEX k - (" + padded_number(3000), {3000}},
                                                              {"LTRIM k 1 0", {}},
                                                              {"LTRIM k -2 -1", {2999, 3000}},
                                                              {"LTRIM k 0 1", {1, 2}},
                                                              {"XTRIM k MAXLEN 0", {}},
                                                              {"XTRIM k MINID 2999", {2999, 3000}}}));
  CAPTURE(removal.command);
  const char kind = removal.command[0];
  const auto adding = [&](size_t number) -> Request {
    if (kind == 'Z') return {"ZADD", "k", "0", padded_number(number)};
    if (kind == 'L') return {"RPUSH", "k", padded_number(number)};
    return {"XADD", "k", std::to_string(number), "f", padded_number(number)};
  };
  const Request read = split(kind == 'Z' ? "ZRANGE k 0 -1" : (kind == 'L' ? "LRANGE k 0 -1" : "XRANGE k - +"));
  Local expected;
  for (const size_t number : removal.left) expected.run(adding(number));

  Copies copies;
  LocalSession& primary = copies.primary;
  for (size_t number = 1; number <= 3000; ++number) primary.call(adding(number));
  SECTION("on a primary and on its replica") {
    copies.run({removal.command});
    for (LocalSession* server : {&primary, &copies.replica.local}) {
      CHECK(server->server().engine().reclaimer().free_discarded() == 1);
      CHECK(server->server().engine().memory() < 10'000);
      CHECK(server->call(read).raw == expected.run(read).raw);
      CHECK(server->call({"EXISTS", "k"}).integer() == (kind == 'X' || !removal.left.empty() ? 1 : 0));
    }
  }
  SECTION("during a snapshot") {
    Random random(seed(1));
    const Contents at_cut = contents_of(primary);
    SteppedSnapshot snapshot(primary);
    for (int steps = GENERATE(0, 3); steps > 0; --steps) REQUIRE(snapshot.step());
    copies.run({removal.command});
    primary.server().engine().reclaimer().free_discarded();
    CHECK(primary.call(read).raw == expected.run(read).raw);
    primary.call(adding(3001));
    primary.call(split("RENAME k other"));
    require_loads_to(snapshot, at_cut, random);
  }
}

}  // namespace
}  // namespace cellar::test

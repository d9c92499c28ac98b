#include "tests/support/random.h"
#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

TEST_CASE("CDEL and CEXPIRE of many columns take effect at once, and are carried out in slices") {
  TwoClients clients;
  constexpr int64_t kColumns = 70'000;
  clients.fill_row("big", kColumns, "v");
  clients.run("CPUT t big g:kept 1 TS 1");
  ReplicaEngine replica(clients.time);

  REQUIRE_FALSE(clients.slow.start(split("CEXPIRE t big FAMILY f EX 100")));
  CHECK(clients.run("CTTL t big f:169999").integer() == 100);
  clients.run("CPUT t big f:169998 permanent f:new permanent TS 2");
  while (!clients.slow.run_slice()) {
  }
  CHECK(clients.slow.take_reply().integer() == kColumns);
  clients.feed(replica);
  for (Commander* server : std::initializer_list<Commander*>{&clients.other, &replica.local}) {
    CHECK((*server)("CTTL t big f:169999") == "100");
    CHECK((*server)("CTTL t big f:169998") == "-1");
    CHECK((*server)("CTTL t big f:new") == "-1");
  }

  REQUIRE_FALSE(clients.slow.start(split("CDEL t big FAMILY f")));
  clients.run("CPUT t big f:169999 later TS 0");
  const std::string expected = R"([["f:169999", 0, "later"], ["g:kept", 1, "1"]])";
  CHECK(clients.run("CGET t big VERSIONS ALL").str() == expected);
  clients.feed(replica);
  CHECK(BucketStats::of(*replica.engine().find("t")).cells > kColumns / 2);
  CHECK(replica.local("CGET t big VERSIONS ALL") == expected);
  finish(replica.engine(), sweep_tables);
  CHECK(BucketStats::of(*replica.engine().find("t")).cells == 2);

  SECTION("left to finish") {}
  SECTION("with the row deleted meanwhile") { CHECK(clients.run("CDEL t big ALL").integer() == 2); }
  while (!clients.slow.run_slice()) {
  }
  CHECK(clients.slow.take_reply().integer() == kColumns + 2);
}

// A change to a row, and the same change with each column named, which is never deferred.
struct WideChange {
  Request broad;
  Request named;
};

WideChange random_wide_change(Random& random, size_t columns) {
  const size_t first = random.below(columns / 2);
  const size_t end = first + random.below(columns - first) + 1;
  const auto same = [](const std::string& line) { return WideChange{split(line), split(line)}; };
  const auto on_range = [&](const char* command, const std::string& rest) {
    WideChange change{split(fmt::format("{} t big FAMILY f COLFROM {} COLBEFORE {} {}", command,
                                        TwoClients::column_name(first), TwoClients::column_name(end), rest)),
                      split(fmt::format("{} t big {}", command, rest))};
    for (size_t i = first; i < end; ++i) change.named.push_back(TwoClients::column_name(i));
    return change;
  };
  switch (random.below(12)) {
    case 0: return on_range("CDEL", "");
    case 1:
    case 2: return on_range("CDEL", fmt::format("UNTIL {}", random.between(1, 6)));
    case 3: return on_range("CDEL", fmt::format("TS {}", random.between(1, 6)));
    case 4:
    case 5: return on_range("CEXPIRE", fmt::format("EX {}", random.between(1, 9)));
    case 6: return on_range("CEXPIRE", "PERSIST");
    case 7: return same(fmt::format("CTABLE ALTER t FAMILY f VERSIONS {}", random.between(1, 4)));
    default: {
      std::string put =
          fmt::format("CPUT t big TS {} {}", random.between(1, 6), random.one_of({"", "KEEPTTL", "EX 5"}));
      const size_t step = random.one_of({1, 3, 97});
      for (size_t i = first; i < end; i += step)
        put += fmt::format(" {} {}", TwoClients::column_name(i), random.below(9));
      return same(put);
    }
  }
}

TEST_CASE("deferred changes to a wide row give what the same changes give column by column") {
  constexpr size_t kColumns = 2000;
  const uint64_t start = seed(8);
  Random random(start);
  TwoClients deferring;
  TwoClients plain;
  ReplicaEngine replica(deferring.time);
  for (TwoClients* clients : {&deferring, &plain}) {
    clients->fill_row("big", kColumns, "1");
    clients->run("CINDEX CREATE t f:101200");
  }
  // The slow client's command is left unfinished over the next few.
  std::optional<std::string> awaited;
  for (int step = 0; step < 150; ++step) {
    const WideChange change = random_wide_change(random, kColumns);
    CAPTURE(start, step, change.broad[0]);
    const std::string expected = plain.run(change.named).str();
    if (!awaited && change.broad[0] != "CTABLE") {
      awaited = expected;
      if (deferring.slow.start(change.broad)) REQUIRE(deferring.slow.take_reply().str() == *std::exchange(awaited, {}));
    } else {
      REQUIRE(deferring.run(change.broad).str() == expected);
    }
    if (awaited && random.percent(40) && deferring.slow.run_slice()) {
      REQUIRE(deferring.slow.take_reply().str() == *std::exchange(awaited, {}));
    }
    const int64_t pause = random.between(0, kMicrosPerSecond);
    for (TwoClients* clients : {&deferring, &plain}) clients->time.advance(pause);
    deferring.feed(replica);
    if (step % 5 != 0) continue;
    for (const std::string read : {"CGET t big VERSIONS ALL WITHEXPIRY", "CSCAN t BY f:101200 KEYSONLY"}) {
      const std::string cells = plain.run(read).raw;
      REQUIRE((deferring.run(read).raw == cells));
      REQUIRE((replica.local.call(split(read)).raw == cells));
    }
  }
  ReplicaEngine restored(deferring.time);
  copy_engine(replica.engine(), restored.engine());
  CHECK((restored.local("CGET t big VERSIONS ALL WITHEXPIRY") == plain.other("CGET t big VERSIONS ALL WITHEXPIRY")));
}

}  // namespace
}  // namespace cellar::test

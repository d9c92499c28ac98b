#include "tests/unit/server/large/copy.h"

namespace cellar::test {
namespace {

const std::vector<std::string> kKinds = {"list", "hash", "set", "zset", "stream", "string"};

std::string element(size_t number) { return fmt::format("{:0200}", number); }

// Makes a key of about 200 bytes for each of `count` elements.
void make_key(Local& local, const std::string& kind, const std::string& key, size_t count) {
  const auto member = [](size_t i, Request& request) { request.push_back(element(i)); };
  const auto pair = [](size_t i, Request& request) { request.insert(request.end(), {std::to_string(i), element(i)}); };
  if (kind == "list") local.fill({"RPUSH", key}, count, member);
  if (kind == "set") local.fill({"SADD", key}, count, member);
  if (kind == "hash") local.fill({"HSET", key}, count, pair);
  for (size_t i = 0; kind == "hash" && i < count; i += 4) {
    local.run({"HEXPIRE", key, std::to_string(1000 + i), "FIELDS", "1", std::to_string(i)});
  }
  if (kind == "zset") local.fill({"ZADD", key}, count, pair);
  for (size_t i = 0; kind == "stream" && i < count; ++i)
    local.run({"XADD", key, std::to_string(i + 1), "f", element(i)});
  for (size_t i = 0; kind == "stream" && i < 6; ++i) {
    const std::string group = std::to_string(i % 2);
    if (i < 2) local.run({"XGROUP", "CREATE", key, group, "0"});
    local.run(
        {"XREADGROUP", "GROUP", group, std::to_string(i), "COUNT", std::to_string(count / 4), "STREAMS", key, ">"});
  }
  for (size_t i = 0; kind == "string" && i < count; ++i) local.run({"APPEND", key, element(i)});
}

// A small change, to a key that had `count` elements.
Request small_change(Random& random, const std::string& kind, const std::string& key, size_t count) {
  const size_t chosen = random.below(count + count / 8);
  const std::string number = std::to_string(chosen);
  const std::string few = std::to_string(random.below(60));
  const std::string old = element(chosen);
  const std::string text = random.text(random.one_of<size_t>({3, 200, 5000}), "xyz");
  if (kind == "list") {
    return random.one_of<Request>({{"LPUSH", key, text},
                                   {"RPUSH", key, text},
                                   {"LPOP", key, few},
                                   {"RPOP", key, few},
                                   {"LSET", key, number, text},
                                   {"LINSERT", key, "BEFORE", old, text},
                                   {"LREM", key, random.one_of({"1", "-1", "0"}), old},
                                   {"LMOVE", key, key, "RIGHT", "LEFT"}});
  }
  if (kind == "hash") {
    return random.one_of<Request>({{"HSET", key, number, text},
                                   {"HDEL", key, number},
                                   {"HSETEX", key, "EX", "500", "FIELDS", "1", number, text},
                                   {"HPEXPIRE", key, few, "FIELDS", "1", number},
                                   {"HPERSIST", key, "FIELDS", "1", number}});
  }
  if (kind == "set") return random.one_of<Request>({{"SADD", key, old}, {"SREM", key, old}, {"SPOP", key, few}});
  if (kind == "zset") {
    return random.one_of<Request>({{"ZADD", key, std::to_string(random.below(count)), old},
                                   {"ZREM", key, old},
                                   {"ZPOPMAX", key, few},
                                   {"ZREMRANGEBYRANK", key, number, std::to_string(chosen + 20)}});
  }
  if (kind == "stream" && random.percent(50)) {
    const std::string group = std::to_string(random.below(3));
    const std::string consumer = std::to_string(random.below(8));
    return random.one_of<Request>({{"XREADGROUP", "GROUP", group, consumer, "COUNT", "9", "STREAMS", key, ">"},
                                   {"XREADGROUP", "GROUP", group, consumer, "COUNT", "9", "STREAMS", key, number},
                                   {"XACK", key, group, number},
                                   {"XCLAIM", key, group, consumer, "0", number, "FORCE"},
                                   {"XAUTOCLAIM", key, group, consumer, "0", number, "COUNT", few},
                                   {"XGROUP", "CREATE", key, group, number},
                                   {"XGROUP", "SETID", key, group, number}});
  }
  if (kind == "stream") {
    return random.one_of<Request>({{"XADD", key, "*", "g", text},
                                   {"XDEL", key, number},
                                   {"XDEL", key, number},
                                   {"XTRIM", key, "MINID", std::to_string(chosen / 4)}});
  }
  return random.one_of<Request>(
      {{"APPEND", key, text},
       {"BITFIELD", key, "SET", "i64", "#" + number, "7", "INCRBY", "u9", std::to_string(chosen * 1600), "5"},
       {"SETRANGE", key, std::to_string(random.below(count * 210)), text}});
}

// A change to the whole of a key, or to most of it.
Request large_change(Random& random, const std::string& key, const std::string& other) {
  return random.one_of<Request>({{"DEL", key},
                                 {"SET", key, "short"},
                                 {"PEXPIRE", key, "1"},
                                 {"PERSIST", key},
                                 {"RENAME", key, other},
                                 {"RENAME", key, "renamed"},
                                 {"RENAME", "renamed", key},
                                 {"MOVE", key, "1"},
                                 {"SWAPDB", "0", "1"},
                                 {"COPY", key, other, "REPLACE"},
                                 {"SUNIONSTORE", key, "set0", "set1"},
                                 {"BITOP", "NOT", key, other},
                                 {"LTRIM", key, "900", "902"},
                                 {"LPOP", key, "100000"},
                                 {"XTRIM", key, "MAXLEN", "3"},
                                 {"XTRIM", key, "MAXLEN", "0"},
                                 {"XSETID", key, "1", "ENTRIESADDED", "5000"},
                                 {"XGROUP", "DESTROY", key, "0"},
                                 {"XGROUP", "DELCONSUMER", key, "1", "3"},
                                 {"ZREMRANGEBYRANK", key, "1", "-1"},
                                 {"SPOP", key, "100000"}});
}

TEST_CASE("a snapshot holds large keys as they were at its cut, whatever happens to them between its steps") {
  constexpr size_t kCount = 2000;
  for (uint64_t start = seed(1); start < seed(1) + 4; ++start) {
    CAPTURE(start);
    Random random(start);
    Local local;
    for (const std::string& kind : kKinds) {
      make_key(local, kind, kind + "0", kCount);
      make_key(local, kind, kind + "1", kCount);
      local.run({"EXPIRE", kind + "1", "1000"});
    }
    // The second snapshot shows that the first left nothing marked as saved.
    for (const size_t large_percent : {start % 2, uint64_t{6}}) {
      const Contents at_cut = contents_of(local.client);
      SteppedSnapshot snapshot(local.client);
      do {
        for (size_t changes = random.below(40); changes > 0; --changes) {
          const std::string& kind = kKinds[random.below(kKinds.size())];
          const size_t which = random.below(2);
          const std::string key = kind + std::to_string(which);
          // Many of these fail, on a key that has gone or is now of another type.
          local.client.call(random.percent(large_percent) ? large_change(random, key, kind + std::to_string(1 - which))
                                                          : small_change(random, kind, key, kCount));
        }
        if (large_percent > 1 && random.below(60) == 0) local.run({"FLUSHDB"});
        local.time.advance(2000);
        local.engine().reclaimer().free_discarded();
      } while (snapshot.step());
      require_loads_to(snapshot, at_cut, random);
      CHECK(local.engine().reclaimer().lent_besides_largest() == 0);
    }
  }
}

TEST_CASE("a large key is saved in small records, and a write or a removal does not copy the rest of it") {
  // Larger than the 2 MiB that a snapshot may hold, so that copying it would make writers wait.
  constexpr size_t kCount = 16'000;
  const std::string kind = GENERATE(from_range(kKinds));
  CAPTURE(kind);
  Random random(seed(1));
  Local local;
  make_key(local, kind, "k", kCount);
  const Contents at_cut = contents_of(local.client);
  SteppedSnapshot snapshot(local.client);
  for (int i = 0; i < 20; ++i) local.client.call(small_change(random, kind, "k", kCount / 100));
  CHECK_FALSE(snapshot.snapshot().is_behind());
  for (const Request& request :
       std::vector<Request>{{"EXPIRE", "k", "9"}, {"RENAME", "k", "other"}, {"DEL", "other"}}) {
    REQUIRE(snapshot.step());
    local.run(request);
    CHECK_FALSE(snapshot.snapshot().is_behind());
  }
  CHECK(local.engine().memory() == 0);
  require_loads_to(snapshot, at_cut, random);
  CHECK(snapshot.bytes() > kCount * 200);
  CHECK(snapshot.largest_record() < 2 * SnapshotIterator::kRecordBytes);
}

TEST_CASE("writers wait once new keys have taken the place of removed ones that a snapshot still holds") {
  Local local;
  const std::string value(limits::kMiB, 'v');
  for (int i = 0; i < 8; ++i) local.run({"SET", std::to_string(i), value});
  SteppedSnapshot snapshot(local.client);
  for (int i = 0; i < 8; ++i) local.run({"DEL", std::to_string(i)});
  CHECK_FALSE(snapshot.snapshot().is_behind());
  for (int i = 0; i < 8; ++i) local.run({"SET", std::to_string(i), value});
  CHECK(snapshot.snapshot().is_behind());
  snapshot.finish();
  CHECK_FALSE(snapshot.snapshot().is_behind());
}

TEST_CASE("a large key whose deadline passed before the cut does not come back in part") {
  Random random(seed(1));
  Local local;
  make_key(local, "list", "k", 3000);
  local.run({"EXPIRE", "k", "1"});
  local.time.advance(2 * kMicrosPerSecond);
  SteppedSnapshot snapshot(local.client);
  require_loads_to(snapshot, {}, random);
}

TEST_CASE("a large collection is freed in the background, whatever removed it") {
  const std::string kind = GENERATE(from_range(kKinds.begin(), kKinds.end() - 1));
  const std::string removal = GENERATE("DEL k", "UNLINK k", "SET k v", "RENAME small k", "COPY small k REPLACE",
                                       "SUNIONSTORE k small", "PEXPIRE k 1", "CONFIG SET maxmemory 100000");
  CAPTURE(kind, removal);
  Local local;
  local.run(split("CONFIG SET maxmemory-policy allkeys-random"));
  make_key(local, kind, "k", 1000);
  local.run(split("SADD small a"));
  local.run(split(removal));
  local.time.advance(2000);
  local.run(split("EXISTS k"));
  local.run(split("SET another v"));
  CHECK(local.engine().memory() < 5000);
  CHECK(local.engine().reclaimer().free_discarded() == 1);
}

}  // namespace
}  // namespace cellar::test

#include <atomic>
#include <future>

#include "tests/support/random.h"
#include "tests/support/replicas.h"
#include "tests/system/data_tools/importer.h"

namespace cellar::test {
namespace {

std::string everything(Cellar& cellar, const std::string& table) {
  return cellar.client("CSCAN " + table + " VERSIONS ALL WITHEXPIRY");
}

TEST_CASE("a dump restores the definition, indexes, versions, deadlines and binary data") {
  Cellar cellar;
  cellar.given(
      {R"(CTABLE CREATE t BUCKETS 7 SALT FIELDS 2 " \xff" STRICT yes FAMILY a VERSIONS ALL COMPRESS zstd FAMILY b MINVERSIONS 2 TTL 60 FAMILY c)",
       R"(CPUT t "\x00\xff" "a:\xfe" "\x00\x01" a: "" TS 0)", R"(CPUT t "\x00\xff" a: "é\"\n" TS 9007199254740991)",
       "CPUT t k b:old 1 TS 1", "CPUT t k b:old 2 TS 2", "CPUT t k c:x " + std::string(5000, 'x') + " TS 1",
       "CPUT t k c:x 5 c:y 6 EX 1000", "CINDEX CREATE t c:x", R"(CINDEX CREATE t "a:\xfe" NUM)"});
  const std::string dump = cellar.ok({"export", "t"}).out;
  cellar.ok({"import", "copy", "-"}, dump);
  CHECK(everything(cellar, "copy") == everything(cellar, "t"));
  const Value info = cellar.client.call(split("CTABLE INFO t"));
  const Value copied = cellar.client.call(split("CTABLE INFO copy"));
  for (const auto* name : {"buckets", "salt", "strict", "cache", "families", "indexes", "cells"}) {
    CHECK(copied.field(name).str() == info.field(name).str());
  }

  cellar.ok({"import", "other", "-", "--salt", "PREFIX 1", "--buckets", "3"}, dump);
  CHECK(everything(cellar, "other") == everything(cellar, "t"));
  CHECK_THAT(cellar.complaint({"import", "other", "-", "--buckets", "4"}, dump), says("3 buckets, SALT PREFIX 1"));
  CHECK_THAT(cellar.complaint({"import", "cut", "-"}, dump.substr(0, dump.rfind("{\"end\""))), says("cut short"));
  cellar.given({"CTABLE CREATE small FAMILY a VERSIONS 1"});
  CHECK_THAT(cellar.complaint({"import", "small", "-"}, dump), says("other limits"));
}

TEST_CASE("versions that expired since the export do not take others with them") {
  Cellar cellar;
  const std::string dump =
      R"({"cellar_dump":1,"buckets":1,"salt":["ROW"],"families":{"a":{"versions":3,"minversions":0,"ttl":60,"compress":"none"}}})"
      "\n"
      R"({"key":"k","cells":[["a:x",5,"aged"],["b:x",5,"kept"],["b:y",5,"late",1000]]})"
      "\n"
      R"({"end":{"rows":1,"cells":3}})";
  CHECK_THAT(cellar.ok({"import", "t", "-"}, dump).err, says("2 versions whose deadline or TTL has passed"));
  CHECK(cellar.rows("t") == "k b:x=kept\n");
}

TEST_CASE("a row too large for one reply is exported, and read by SQL in parts") {
  Cellar cellar({"--proto-max-bulk-len", "1mb"});
  cellar.given({"CTABLE CREATE t FAMILY d VERSIONS ALL", "CPUT t a d:x 1", "CPUT t z d:x 1", "CPUT t big d:a 1 d:z 1"});
  for (const std::string n : {"0", "1", "2", "3", "4"}) {
    const std::string value(400000, n[0]);
    cellar.client.call({"CPUT", "t", "big", "d:deep", value, "d:wide" + n, value, "TS", n});
  }
  REQUIRE(cellar.client.call(split("CGET t big")).is_error());
  cellar.ok({"import", "copy", "-"}, cellar.ok({"export", "t"}).out);
  CHECK(cellar.client.call(split("CTABLE INFO copy")).field("cells").integer() == 14);
  CHECK(cellar.client("CVAL copy big d:deep AT 1").substr(0, 3) == "\"11");
  CHECK(cellar.sql("SELECT count(*) n, sum(length(value)) bytes FROM t_cells") == "n,bytes\n14,4000004\n");
}

// The sum of the last numbers on the lines of a dump or a CSV file that have accounts, whose keys must ascend.
int64_t total_of_accounts(const std::string& exported) {
  int64_t total = 0;
  std::string last_key;
  bool ascends = true;
  for (size_t at = 0; (at = exported.find("account", at)) != std::string::npos; ++at) {
    const std::string key = exported.substr(at, 12);
    ascends &= std::exchange(last_key, key) < key;
    const size_t end = exported.find_last_of("0123456789", exported.find('\n', at));
    const size_t start = exported.find_last_not_of("-0123456789", end) + 1;
    total += std::stoll(exported.substr(start, end + 1 - start));
  }
  CHECK(ascends);
  return total;
}

TEST_CASE("an export during transfers between rows adds up, for a reader and on a replica") {
  constexpr size_t kAccounts = 4000;
  CAPTURE(seed(17));
  Cellar primary;
  Cellar replica(replica_of(primary.server.port()));
  primary.given({"CTABLE CREATE bank FAMILY d VERSIONS 1", "CPUT bank other d:n 1"});
  pipeline(primary.client, kAccounts, [](size_t i) { return fmt::format("CPUT bank account{:05} d:n 100", i); });
  REQUIRE(catches_up(replica.client, primary.client));
  std::atomic<bool> is_done = false;
  auto transfers = std::async(std::launch::async, [&, client = primary.server.connect()]() mutable {
    Random random(seed(17));
    while (!is_done) {
      pipeline(client, 40, [&](size_t i) -> std::string {
        if (i % 4 == 0 || i % 4 == 3) return i % 4 == 0 ? "MULTI" : "EXEC";
        return fmt::format("CINCRBY bank account{:05} d:n {}", random.below(kAccounts), i % 4 == 1 ? 7 : -7);
      });
    }
  });
  std::vector<Finished> exports;
  for (Cellar* cellar : {&primary, &replica}) {
    cellar->client("ACL SETUSER reader on >secret %R~bank +@read");
    for (const std::string flags : {"", " --format csv --prefix account"}) {
      exports.push_back(cellar->tool(split("export bank --user reader -a secret" + flags)));
    }
  }
  is_done = true;
  transfers.get();
  for (const Finished& exported : exports) {
    INFO(exported.err);
    CHECK(total_of_accounts(exported.out) == 100 * kAccounts);
  }
  CHECK(exports.front().out != exports[2].out);
}

TEST_CASE("large rows and values are exported whole and in order, also when they outgrow the memory for sorting") {
  CAPTURE(seed(19));
  Random random(seed(19));
  Cellar cellar;
  cellar.given({"CTABLE CREATE t FAMILY d VERSIONS ALL FAMILY d-z COMPRESS zstd"});
  std::string expected;
  size_t cells = 0;
  const std::string noise = random.text(50'000, "abcdefgh");
  // Each row has small and large values in turn, which a snapshot gives at different times.
  for (const std::string key : {"a", "b", "c"}) {
    for (const std::string column : {"d:x", "d:y", "d-z:x"}) {
      for (size_t version = column == "d-z:x" ? 3 : 70; version > 0; --version, ++cells) {
        const std::string value = noise.substr(random.below(999), version % 2 == 1 ? 45'000 : 300);
        cellar.client.call({"CPUT", "t", key, column, value, "TS", std::to_string(version)});
        expected += fmt::format(R"({}["{}",{},"{}"])", key, column, version, value);
      }
    }
  }
  REQUIRE(expected.size() > 9'000'000);
  const std::string dump = cellar.ok({"export", "t"}).out;
  std::string found;
  for (size_t line = 0; (line = dump.find("\n{\"key\":\"", line)) != std::string::npos;) {
    const char key = dump[line + 9];
    const size_t end = dump.find('\n', ++line);
    for (size_t cell = line; (cell = dump.find("[\"", cell)) < end; ++cell) {
      (found += key).append(dump, cell, dump.find(']', cell) + 1 - cell);
    }
  }
  CHECK((found == expected));
  CHECK(dump.ends_with(fmt::format("{{\"end\":{{\"rows\":3,\"cells\":{}}}}}\n", cells)));
}

TEST_CASE("a restored column knows which of its versions were written as temporary") {
  Cellar cellar;
  cellar.given({"CPUT t k d:mixed kept d:late kept TS 1", "CPUT t k d:mixed secret TS 2 EX 1000",
                "CEXPIRE t k d:late EX 1000", "CPUT t long d:x kept TS 1"});
  for (const std::string time : {"2", "3", "4"}) {
    cellar.client.call({"CPUT", "t", "long", "d:x", std::string(600'000, 's'), "TS", time, "EX", "1000"});
  }
  const std::string dump = cellar.ok({"export", "t"}).out;
  cellar.ok({"import", "copy", "-"}, dump);
  CHECK((everything(cellar, "copy") == everything(cellar, "t")));
  cellar.given({"CPUT copy k d:mixed new d:late new TS 9", "CPUT copy long d:x new TS 9"});
  CHECK(cellar.client("CGET copy k VERSIONS ALL") ==
        R"([["d:late", 9, "new"], ["d:late", 1, "kept"], ["d:mixed", 9, "new"], ["d:mixed", 1, "kept"]])");
  CHECK(cellar.client.call(split("CGET copy long VERSIONS ALL")).elements.size() == 2);
  cellar.ok({"import", "copy", "-", "--merge"}, dump);
  CHECK(cellar.client("CTTL copy k d:late") == "-1");
}

TEST_CASE("a CSV export has the newest values of the chosen rows, and no formula") {
  Cellar cellar;
  cellar.given({"CPUT t a d:x old", "CPUT t a d:x =1+1 d:y -5", R"(CPUT t b d:y "@a,\"b\"")",
                "CPUT t com.cnn.www d:z 1", "CPUT t com.cnnfn d:z 2"});
  CHECK(cellar.ok({"export", "t", "--format", "csv", "--from", "a", "--to", "b"}).out ==
        "key,d:x,d:y\na,'=1+1,-5\nb,,\"'@a,\"\"b\"\"\"\n");
  CHECK(cellar.ok({"export", "t", "--format", "csv", "--domain", "cnn.com"}).out == "key,d:z\ncom.cnn.www,1\n");
  CHECK_THAT(cellar.ok({"export", "t", "--prefix", "com"}).err, says("2 rows exported"));
  CHECK_THAT(cellar.complaint({"export", "nothing"}), says("no table 'nothing'"));
}

TEST_CASE_METHOD(Importer, "a dump is not restored under newer versions, unless a flag says how") {
  given({"CTABLE CREATE t FAMILY d VERSIONS 3", "CPUT t a d:x good TS 1", "CPUT t b d:x 1 TS 1"});
  const std::string dump = ok({"export", "t"}).out;
  load(dump, "");
  given({"CPUT t a d:x bad d:y new TS 2", "CPUT t c d:x other"});
  CHECK_THAT(stop(dump, ""), says("newer versions than the dump in 1 column") && says("--replace"));
  load(dump, "--merge");
  CHECK(client("CVAL t a d:x") == "\"bad\"");
  given({"CPUT t a d:x worse TS 3", "CPUT t a d:x worst TS 4"});
  CHECK_THAT(stop(dump, "--merge"), says("keeps 3 versions") && says("--accept-loss"));
  CHECK_THAT(stop(dump.substr(0, dump.rfind("{\"end\"")), "--replace"), says("cut short"));
  load(dump, "--replace");
  CHECK(client("CGET t a VERSIONS ALL") == R"([["d:x", 1, "good"]])");
  CHECK(rows("t") == "a d:x=good\nb d:x=1\nc d:x=other\n");
}

TEST_CASE_METHOD(Importer, "a dump is restored with new keys, which may not join rows unawares") {
  given({"CTABLE CREATE old FAMILY d VERSIONS 2", "CPUT old 1 d:city Rome TS 1", "CPUT old 1 d:city Oslo d:n 7 TS 2",
         "CPUT old 2 d:city Oslo d:n 8 TS 3"});
  const std::string dump = ok({"export", "old"}).out;
  CHECK_THAT(stop(dump, "--key {city}"), says("lines 2 and 3 get the same key") && says("--merge"));
  CHECK(imported(dump, "--key {city}|{d:n:pad:2}|{key}") ==
        "Oslo|07|1 d:city=Oslo d:n=7\nOslo|08|2 d:city=Oslo d:n=8\n");
  CHECK(client("CVAL t Oslo|07|1 d:city AT 1") == "\"Rome\"");
  CHECK(imported(dump, "--key {city} --merge") == "Oslo d:city=Oslo d:n=8\n");
  CHECK(client.call(split("CGET t Oslo d:city VERSIONS ALL")).elements.size() == 3);
  CHECK_THAT(fail(dump, "--key {town}"), says("no column 'town'"));
}

TEST_CASE_METHOD(Importer, "a table that is exported as CSV and imported has the same columns and values") {
  given({R"(CPUT old "# a" d:Country =1+1 f:n 1,200)", R"(CPUT old b d:Country "a;=1+1\t@x\n\"-y" f:n NULL)",
         R"(CPUT old total d:Country "'=x" f:n 1200)"});
  const std::string file = ok({"export", "old", "--format", "csv"}).out;
  CHECK_THAT(file, says("a;'=1+1\t'@x\n'\"\"-y") && says(",''=x,"));
  CHECK(imported(file, "") == rows("old"));
  CHECK(imported("key;d:price\na;2,5\n", "--key {key}") == "a d:price=2.5\n");
  CHECK(imported("key,d:a,d:b\nk,1,2\n", "--key {d:a}-{b} --family f") == "1-2 f:a=1 f:b=2 f:key=k\n");
}

}  // namespace
}  // namespace cellar::test

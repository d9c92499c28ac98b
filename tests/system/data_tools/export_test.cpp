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

TEST_CASE("a row too large for one reply is exported in parts") {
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

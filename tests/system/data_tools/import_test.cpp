#include <filesystem>

#include "tests/system/data_tools/importer.h"

namespace cellar::test {
namespace {

using namespace std::string_literals;

TEST_CASE_METHOD(Importer, "import reads the same records however the file was saved") {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"id,name\n1, é \n2,\n", ""},
      {"\xEF\xBB\xBFid,name\r\n\r\n1,\" é \"\r\n,\r\n2,", ""},
      {"id;name;;\r1; é ;;\r2;;;\r", ""},
      {"sep=:\nid:name\n1: é \n2:\n", ""},
      {"id, name\n1, \" é \"\n2, \n", ""},
      {"Report\n\nid!name\n1! \xE9 \n2!\n", "--skip 1 --separator ! --encoding windows-1252"},
      {"\xFF\xFEi\0d\0\t\0n\0a\0m\0e\0\n\0001\0\t\0 \0\xE9\0 \0\n\0002\0\t\0"s, ""},
      {"{\"id\":1,\"name\":\" \\u00e9 \"}\n\n{\"name\":null,\"id\":\"2\"}", ""},
      {"[\n  {\n    \"id\": 1,\n    \"name\": \" é \"\n  },\n  {\"id\": 2, \"name\": null}\n]\n", ""}};
  for (const auto& [file, flags] : files) {
    CAPTURE(file);
    CHECK(imported(file, "--key {id} " + flags) == "1 d:id=1 d:name= é \n2 d:id=2 d:name=\n");
  }
}

TEST_CASE_METHOD(Importer, "import keeps text byte for byte") {
  CHECK(imported("a,b\n\"x\r\n\r\n\"\"y\"\"\",5\" disk\n", "--key {#:pad:2} --family f") ==
        "01 f:a=x\r\n\r\n\"y\" f:b=5\" disk\n");
  CHECK(imported(R"([{"id":1.50,"big":123456789012345678901,"in":{"z":[1.0,null,"]\"\\"],"a":true}}])") ==
        R"(1.50 d:big=123456789012345678901 d:id=1.50 d:in={"z":[1.0,null,"]\"\\"],"a":true})"
        "\n");
}

TEST_CASE_METHOD(Importer, "import reads gzip and zstd, and writes nothing of a file that is damaged") {
  const std::string packer = GENERATE("gzip", "zstd");
  const std::string packed = run({packer, "-c"}, "id,v\n1,a\n").out + run({packer, "-c"}, "2,b\n").out;
  CHECK_THAT(stop(packed.substr(0, packed.size() - 3)), says("cut short"));
  std::string damaged = packed;
  damaged[damaged.size() - (packer == "gzip" ? 6 : 2)] ^= 1;  // in its checksum
  CHECK_THAT(stop(damaged), says("damaged"));
  CHECK(imported(packed) == "1 d:id=1 d:v=a\n2 d:id=2 d:v=b\n");
}

TEST_CASE_METHOD(Importer, "a pipe is copied to a file in TMPDIR that has no name") {
  const TempDir dir;
  const auto from_pipe = [&](const std::string& folder) {
    return run({"sh", "-c", R"(cat | TMPDIR="$2" "$0" -p "$1" import t - --key {id})", program("cellar"),
                std::to_string(server.port()), folder},
               "id\n1\n");
  };
  CHECK_THAT(from_pipe(dir / "missing").err, says("TMPDIR"));
  CHECK(from_pipe(dir.path()).status == 0);
  CHECK(rows("t") == "1 d:id=1\n");
  CHECK(std::filesystem::is_empty(dir.path()));
}

TEST_CASE_METHOD(Importer, "import reports each bad record with its line, and writes the rest") {
  const std::string said = fail("id,v\n1,\"a\nb\"\n2\n3,a,b\n,x\n4,\"a\"b\n6,z\n7,\"open\n8,x\n");
  for (const std::string part : {"line 4: it has 1 field", "line 5: it has 3 fields", "line 6: its key would be empty",
                                 "line 7: a quoted", "up to line 10", "2 rows written", "5 records refused"}) {
    CHECK_THAT(said, says(part));
  }
  CHECK(rows("t") == "1 d:id=1 d:v=a\nb\n6 d:id=6 d:v=z\n");
  CHECK_THAT(fail("{\"id\":1}\n{\"id\":\n[1]\n{\"x\":1}\n" + std::string(999, '[')),
             says("line 2: it is not valid JSON") && says("line 3: it is not a JSON object") &&
                 says("line 4: it has no field 'id'") && says("line 5: its JSON is nested"));
  CHECK_THAT(fail(R"([{"id":1},5,{"id":}])"),
             says("item 2: it is not a JSON object") && says("item 3: it is not valid"));
}

TEST_CASE_METHOD(Importer, "import names the cause and the way in for a file that it cannot read, and writes nothing") {
  CHECK_THAT(stop("id,a\n1,x\n2,\xE9\n"), says("line 3 is not UTF-8") && says("--encoding"));
  CHECK_THAT(stop("id!a\n1!2\n"), says("--separator"));
  CHECK_THAT(stop(""), says("the file is empty"));
  CHECK_THAT(stop("id\n1\n", ""), says("--key"));
  CHECK_THAT(stop("[{\"id\":1},\n{\"id\":2}"), says("cut short"));
  CHECK_THAT(stop("PAR1\x15\x04"), says("Parquet") && says("duckdb"));
  CHECK_THAT(stop("PK\3\4....[Content_Types].xml"), says("xlsx") && says("CSV UTF-8"));
  CHECK_THAT(stop("id\n1\n", "--key {id} --replace"), says("not a dump"));
  CHECK(ok(command("--key {id} --dry-run"), "id\n1\n").out == "CPUT \"t\" \"1\" \"d:id\" \"1\"\n");
  CHECK(client("CTABLE LIST") == "[]");
}

TEST_CASE_METHOD(Importer, "an import's --columns and --omit choose the fields that are stored") {
  const std::string file = "id,At,a,b\nk,2001-09-09T01:46:40Z,1,2\n";
  CHECK(imported(file, "--key {ID} --ts at --omit id,at") == "k d:a=1 d:b=2\n");
  CHECK(imported(file, "--key {id} --columns b --columns At --omit At") == "k d:b=2\n");
  CHECK_THAT(stop(file, "--key {id} --omit c"), says("no column 'c'"));
  CHECK_THAT(stop(R"({"id":1,"password":2})", "--key {id} --omit pasword"), says("'pasword', which no record has"));
}

TEST_CASE_METHOD(Importer, "a family that an import creates keeps every record") {
  const std::string file = "id,v\na,1\na,2\nb,1\na,3\na,4\n";
  given({GENERATE("PING", "CTABLE CREATE t FAMILY other", "CTABLE CREATE t CACHE yes")});
  CHECK_THAT(load(file), says("2 rows written") && says("3 repeated keys") && says("line 3 has the key of line 2"));
  CHECK(client.call(split("CGET t a d:v VERSIONS ALL")).elements.size() == 4);
  load("id,at\na,2024-01-01\na,2024-01-02\n", "--key {id} --ts at --family timed");
  CHECK(client.call(split("CGET t a timed:at VERSIONS ALL")).elements.size() == 2);
}

TEST_CASE_METHOD(Importer, "an import that would lose some of its own versions stops, unless a flag accepts that") {
  const std::string flags = "--key k --ts at --ts-unit us --omit at";
  CHECK_THAT(stop("at,v\n5,a\n6,b\n5,c\n", flags), says("at line 2, since line 4 has the same key and time"));

  given({"CTABLE CREATE t FAMILY d VERSIONS 2 FAMILY brief TTL 60"});
  CHECK_THAT(stop("id,v\na,1\na,2\na,3\n"), says("at line 2, since family 'd' keeps 2") && says("--accept-loss"));
  CHECK_THAT(stop("at,v\n5,a\n", flags + " --family brief"), says("TTL of 60 seconds"));
  CHECK_THAT(load("at,v\n5,a\n", flags + " --family brief --accept-loss"), says("1 version lost"));

  // What the table holds counts, but only if it is newer, and not twice.
  load("at,v\n10,a\n20,b\n", flags);
  load("at,v\n10,a\n20,b\n", flags);
  CHECK_THAT(stop("at,v\n15,c\n30,d\n", flags), says("1 version of the file would be lost, the first at line 2"));
  CHECK_THAT(load("at,v\n15,c\n", flags), says("1 version of the table made way"));
  CHECK_THAT(load("at,v\n1,e\n30,f\n", flags + " --accept-loss"), says("1 version lost"));
  CHECK(client("CGET t k d:v VERSIONS ALL") == R"([["d:v", 30, "f"], ["d:v", 20, "b"]])");
}

TEST_CASE_METHOD(Importer, "an empty field lets no older value show through") {
  load("id,at,v\na,30,\na,10,7\na,20,N/A\n", "--key {id} --ts at --ts-unit us");
  CHECK(client("CVAL t a d:v AT 15") == "\"7\"");
  CHECK(client("CVAL t a d:v AT 25") == "\"\"");
  CHECK(client("CVAL t a d:v") == "\"\"");
}

TEST_CASE_METHOD(Importer, "files that were once misread give their right results") {
  CHECK(imported("id;price\na;2,55\nb;0,99\nc;3,46\n", "--key {id} --omit id") ==
        "a d:price=2.55\nb d:price=0.99\nc d:price=3.46\n");
  CHECK_THAT(last_said, says("'price' is stored as plain numbers"));
  CHECK(sql(R"(SELECT round(sum("d:price"), 9) n FROM t)") == "n\n7.0\n");
  imported("id,amount\na,\"1,200.50\"\nb,\"100,000.00\"\nc,9.50\n");
  CHECK(sql(R"(SELECT sum("d:amount") = 101210 n FROM t)") == "n\n1\n");
  imported("id, qty\n1, 5\n2, 700\n");
  CHECK(sql(R"(SELECT count(*) n FROM t WHERE "d:qty" > 100)") == "n\n1\n");
  CHECK(client("CCOUNT t WHERE d:qty NUM GT 100") == "1");
  CHECK(
      imported("id,phone,code,version\na,+15550100123,12E3,1.10\nb,+15550100124,7e21,1.1\n", "--key {id} --omit id") ==
      "a d:code=12E3 d:phone=+15550100123 d:version=1.10\nb d:code=7e21 d:phone=+15550100124 d:version=1.1\n");
  CHECK(imported("id,n,N\na,2,3\n") == "a d:N=3 d:id=a d:n=2\n");
  CHECK(imported("id,n,n\n1,2,3\n") == "1 d:id=1 d:n=2 d:n_2=3\n");
  CHECK_THAT(last_said, says("Renamed") && says("'n_2'"));
  CHECK(imported("# source: depot\n# made: Monday\nid,qty\na,5\n") == "a d:id=a d:qty=5\n");
  CHECK_THAT(stop("a,1,x\nb,2,y\nc,3,z\n", "--key {#}"), says("--header a,b,c"));
  CHECK(imported("a,1,x\nb,2,y\nc,3,z\n", "--key {#} --header a,b,c --columns b") == "1 d:b=1\n2 d:b=2\n3 d:b=3\n");
  CHECK(imported("id\tline\n1\t\"Big\" sale today\n2\t\"Quoted\"\n", "--key {id} --omit id") ==
        "1 d:line=\"Big\" sale today\n2 d:line=\"Quoted\"\n");
  imported("id,t\na,31/01/2024\nb,31.01.2024\nc,\"Jan 31, 2024\"\nd,2024-01-31 08:30 PM\n", "--key {id} --ts t");
  CHECK(client("CCOUNT t SINCE 1706659200000000 UNTIL 1706745600000000") == "4");
  CHECK_THAT(stop("id,t\na,202401310830\nb,2024013108\nc,202401\nd,2024\ne,08.37\n", "--key {id} --ts t"),
             says("--ts-unit") && says("--ts-format"));

  imported("id,qty\na,5\nb,NULL\nc,15\n");
  CHECK(sql(R"(SELECT avg("d:qty") n FROM t)") == "n\n10.0\n");
  imported("id,status\n1,late\n");
  load("id,status\n1,\n");
  CHECK(sql(R"(SELECT "d:status" IS NULL n FROM t)") == "n\n1\n");
}

TEST_CASE_METHOD(Importer, "keys are never altered, and flags settle the columns that could be codes") {
  const std::string file = "id,phone,n\n\"1,5\",555 123 456,\"1,200\"\n";
  CHECK_THAT(stop(file), says("--number 'phone' or --text 'phone'") && says("'n' has '1,200'") && says("--locale"));
  CHECK(imported(file, "--key {id} --text phone --number n") == "1,5 d:id=1,5 d:n=1200 d:phone=555 123 456\n");
  CHECK(imported(file, "--key {id} --number phone --locale de") == "1,5 d:id=1,5 d:n=1.200 d:phone=555123456\n");
  CHECK(imported(file, "--key {id} --text *") == "1,5 d:id=1,5 d:n=1,200 d:phone=555 123 456\n");
  CHECK_THAT(stop(file, "--key {id} --number id"), says("never altered"));
  CHECK(imported(R"({"id":1,"a":1.234,"b":"2,5"})", "--key {id} --locale de") == "1 d:a=1.234 d:b=2.5 d:id=1\n");
}

TEST_CASE_METHOD(Importer, "a later date settles the order of day and month for the earlier ones") {
  const std::string flags = "--key {id} --ts at";
  CHECK_THAT(stop("id,at\na,01/02/1970\n", flags), says("--locale") && says("--ts-format"));
  imported("id,at\na,01/02/1970\nb,01/13/1970\n", flags);
  CHECK(client("CGET t a d:id") == R"([["d:id", 86400000000, "a"]])");
  imported("id,at\na,02/01/1970\n", flags + " --ts-format dd/MM/yyyy");
  CHECK(client("CGET t a d:id") == R"([["d:id", 86400000000, "a"]])");
  CHECK_THAT(fail("id,at\n1,2023-02-29\n2,1969-12-31\n3,\n4,2024-01-31\n", flags), says("3 records refused"));
}

TEST_CASE_METHOD(Importer, "the retail sample's repeats are counted, and a time series is the versions of one cell") {
  const auto retail = shared_data("online-retail.csv");
  const auto taxi = shared_data("nyc-taxi.csv");
  if (!retail || !taxi) return;
  CHECK_THAT(ok({"import", "r", *retail, "--key", "{InvoiceNo}|{StockCode}", "--columns", "Quantity"}).err,
             says("467 repeated keys"));
  CHECK(client.call(split("CTABLE INFO r")).field("cells").integer() == 14022);
  ok({"import", "taxi", *taxi, "--key", "nyc", "--ts", "timestamp"});
  CHECK(client.call(split("CGET taxi nyc d:value VERSIONS ALL")).elements.size() == 10320);
  CHECK(client("CGET taxi nyc d:value SINCE 1404172800000000 UNTIL 1404176400000000 OLDEST") ==
        R"([["d:value", 1404172800000000, "10844"], ["d:value", 1404174600000000, "8127"]])");
}

}  // namespace
}  // namespace cellar::test

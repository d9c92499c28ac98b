#include "tests/system/data_tools/cellar.h"

namespace cellar::test {
namespace {

using namespace std::string_literals;

const Request kImport = {"import", "t", "-", "--key", "{id}"};

Request with(Request command, const Request& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

std::string everything(Cellar& cellar, const std::string& table) {
  return cellar.client("CSCAN " + table + " VERSIONS ALL WITHEXPIRY");
}

TEST_CASE("import reads the same records however the file was saved") {
  Cellar cellar;
  const std::vector<std::pair<std::string, Request>> files = {
      {"id,name\n1, é \n2,\n", {}},
      {"\xEF\xBB\xBFid,name\r\n\r\n1,\" é \"\r\n,\r\n2,", {}},
      {"id;name;;\r1; é ;;\r2;;;\r", {}},
      {"sep=:\nid:name\n1: é \n2:\n", {}},
      {"id\tname\n1\t é \n2\t\n", {}},
      {"Report\n\nid~name\n1~ \xE9 \n2~\n", {"--skip", "1", "--separator", "~", "--encoding", "windows-1252"}},
      {"\xFF\xFEi\0d\0,\0n\0a\0m\0e\0\n\0001\0,\0 \0\xE9\0 \0\n\0002\0,\0"s, {}},
      {"{\"id\":1,\"name\":\" \\u00e9 \"}\n\n{\"name\":null,\"id\":\"2\"}", {}}};
  for (const auto& [file, flags] : files) {
    CAPTURE(file);
    CHECK_THAT(cellar.ok(with(kImport, flags), file).err, says("2 rows written"));
    CHECK(cellar.rows("t") == "1 d:id=1 d:name= é \n2 d:id=2\n");
    cellar.given({"CTABLE DROP t"});
  }
}

TEST_CASE("import keeps values byte for byte") {
  Cellar cellar;
  cellar.ok({"import", "t", "-", "--key", "{#:pad:2}", "--family", "f"}, "a,b\n\"x\r\n\r\n\"\"y\"\"\",5\" disk\n");
  CHECK(cellar.rows("t") == "01 f:a=x\r\n\r\n\"y\" f:b=5\" disk\n");
  cellar.ok({"import", "j", "-", "--key", "{id}"},
            R"({"id":1.50,"big":123456789012345678901,"in":{"z":[1.0,null,"\n"],"a":true}})");
  CHECK(cellar.rows("j") == R"(1.50 d:big=123456789012345678901 d:id=1.50 d:in={"z":[1.0,null,"\n"],"a":true})"
                            "\n");
}

TEST_CASE("import reports each bad record with its line, and writes the rest") {
  Cellar cellar;
  const std::string said =
      cellar.complaint(kImport, "id,v\n1,\"a\nb\"\n2\n3,a,b\n,x\n4,\"a\"b\n5,\xE9\nid,v\n6,z\n7,\"open\n8,x\n");
  for (const std::string part : {"line 4: it has 1 field", "line 5: it has 3 fields", "line 6: its key would be empty",
                                 "line 7: a quoted", "line 8: it is not UTF-8", "line 9: it repeats the header",
                                 "up to line 12", "2 rows written", "7 records refused"}) {
    CHECK_THAT(said, says(part));
  }
  CHECK(cellar.rows("t") == "1 d:id=1 d:v=a\nb\n6 d:id=6 d:v=z\n");

  const std::string json =
      cellar.complaint(kImport, "{\"id\":1}\n{\"id\":\n[1]\n{\"x\":1}\n{\"id\":2,\"id\":3}\n" + std::string(999, '['));
  for (const std::string part :
       {"line 2: it is not valid JSON", "line 3: it is not a JSON object", "line 4: it has no field 'id'",
        "line 5: it has two fields", "line 6: its JSON is nested"}) {
    CHECK_THAT(json, says(part));
  }
}

TEST_CASE("import names the flag for a file that it cannot read, and writes nothing") {
  Cellar cellar;
  CHECK_THAT(cellar.complaint(kImport, "Sales,,\n\nid,a,b\n1,2,3\n"), says("--skip 2"));
  CHECK_THAT(cellar.complaint({"import", "t", "-", "--key", "{#}"}, "Sales\nid;a\n1;2\n"), says("--skip 1"));
  CHECK_THAT(cellar.complaint(kImport, "id~a\n1~2\n"), says("--separator"));
  CHECK_THAT(cellar.complaint(kImport, "ID,a\n1,2\n"), says("did you mean 'ID'"));
  CHECK_THAT(cellar.complaint(kImport, "id,a,a\n1,2,3\n"), says("two columns named 'a'"));
  CHECK_THAT(cellar.complaint(with(kImport, {"--encoding", "latin1"})), says("the file is empty"));
  CHECK_THAT(cellar.complaint({"import", "t", "-"}, "id\n1\n"), says("--key"));
  CHECK(cellar.ok(with(kImport, {"--dry-run"}), "id\n1\n").out == "CPUT \"t\" \"1\" \"d:id\" \"1\"\n");
  CHECK(cellar.client("CTABLE LIST") == "[]");
}

TEST_CASE("import takes times from ISO dates and epoch numbers") {
  Cellar cellar;
  const std::vector<std::string> times = {"2001-09-09T01:46:40Z",
                                          "2001-09-09 01:46:40",
                                          "2001-09-09T03:46:40.000+02:00",
                                          "2001/9/8 20:16:40 -0530",
                                          "20010909T014640Z",
                                          "1000000000",
                                          "1000000000.0",
                                          "1000000000000",
                                          "1000000000000000",
                                          "1000000000000000000"};
  std::string file = "id,at\n";
  for (const std::string& time : times) file.append(time).append(",").append(time).append("\n");
  cellar.ok(with(kImport, {"--ts", "at"}), file);
  CHECK(cellar.client("CCOUNT t TS 1000000000000000") == std::to_string(times.size()));
  CHECK_THAT(cellar.complaint(with(kImport, {"--ts", "at"}),
                              "id,at\n1,01/02/2024\n2,2023-02-29\n3,1969-12-31\n4,20240131\n5,\n6,45322.35\n"),
             says("6 records refused"));
  cellar.ok(with(kImport, {"--ts", "at", "--ts-unit", "us"}), "id,at\nsmall,5\n");
  CHECK(cellar.client("CGET t small d:at") == R"([["d:at", 5, "5"]])");
}

TEST_CASE("import counts repeated keys and the versions that are dropped") {
  Cellar cellar;
  const std::string said = cellar.ok(kImport, "id,v\na,1\na,2\nb,1\na,3\na,4\n").err;
  for (const std::string part :
       {"2 rows written", "3 repeated keys", "'a' at line 3", "2 versions dropped", "VERSIONS ALL"}) {
    CHECK_THAT(said, says(part));
  }
  cellar.given({"CTABLE CREATE all FAMILY d VERSIONS ALL"});
  CHECK_THAT(cellar.ok({"import", "all", "-", "--key", "k", "--ts", "at"}, "at\n5\n5\n6\n").err,
             says("1 version dropped"));

  const auto retail = shared_data("online-retail.csv");
  if (!retail) return;
  CHECK_THAT(cellar.ok({"import", "r", *retail, "--key", "{InvoiceNo}|{StockCode}"}).err, says("467 repeated keys"));
}

TEST_CASE("a time series imports as the versions of one cell, and is read by window") {
  const auto taxi = shared_data("nyc-taxi.csv");
  if (!taxi) return;
  Cellar cellar;
  CHECK_THAT(cellar.ok({"import", "taxi", *taxi, "--key", "nyc", "--ts", "timestamp"}).err, !says("dropped"));
  CHECK(cellar.client.call(split("CGET taxi nyc d:value VERSIONS ALL")).elements.size() == 10320);
  CHECK(cellar.client("CGET taxi nyc d:value SINCE 1404172800000000 UNTIL 1404176400000000 OLDEST") ==
        R"([["d:value", 1404172800000000, "10844"], ["d:value", 1404174600000000, "8127"]])");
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

TEST_CASE("each data tool has an example, and says when the server is not there") {
  const TempDir dir;
  for (const Request& command : {kImport, {"export", "t"}, {"sql", "SELECT 1"}, {"balance", "t"}}) {
    CHECK_THAT(run(with({program("cellar"), "-s", dir / "none"}, command), "id\n1\n").err,
               says("no server is listening"));
    CHECK_THAT(run({program("cellar"), command[0], "--help"}).out, says("Example:"));
  }
}

TEST_CASE("balance names a hot bucket, and shows how another design would spread the keys") {
  Cellar cellar;
  std::string file = "id\n";
  for (int i = 0; i < 400; ++i) file += "a<" + std::to_string(i) + "\n";
  cellar.ok(with(kImport, {"--salt", "FIELDS 1 <"}), file + "z\n");
  const TempDir dir;
  const std::string shown =
      cellar.ok({"balance", "t", "--salt", "PREFIX 1", "--buckets", "2", "--svg", dir / "t.svg"}).out;
  // The MD5 of "a" starts with 0, and that of "z" with f. The keys have 1,891 bytes.
  for (const std::string part :
       {"Bucket 0 is hot: rows 16.0x", "Keys take 1.8 KiB", "     0       400 ############!       400",
        "     1         1 #                     1"}) {
    CHECK_THAT(shown, says(part));
  }
  CHECK_THAT(read_file(dir / "t.svg"), says("SALT FIELDS 1 &lt;") && says("Bucket 0 is hot"));
  cellar.ok({"import", "even", "-", "--key", "{id}"}, file);
  CHECK_THAT(cellar.ok({"balance", "even"}).out, says("No bucket is hot"));
}

TEST_CASE("migrate copies every type with its expiry, and reports what it could not") {
  const TestServer redis({}, redis_program("redis-server"));
  Client source = redis.connect();
  Request list = {"RPUSH", "list"};
  Request scores = {"ZADD", "zset"};
  for (int i = 0; i < 1200; ++i) {
    list.push_back(std::to_string(i));
    scores.insert(scores.end(), {std::to_string(i) + ".1", std::to_string(i)});
    source("XADD stream " + std::to_string(i + 1) + "-0 f v");
  }
  source.call(list);
  source.call(scores);
  for (const auto* command :
       {R"(SET "\x00" "\xff" EX 1000)", "SADD set 1 2", "HSET hash a 1", "HSET user:1 name Ada token t",
        "EXPIRE user:1 1000", "XGROUP CREATE stream g 0", "XDEL stream 1200-0", "XADD empty MAXLEN 0 * f v",
        "SET taken new", "SELECT 3", "SET far away", "SELECT 0"}) {
    REQUIRE(!source.call(split(command)).is_error());
  }
  const bool fields_expire = !redis_is_before(7, 4);
  if (fields_expire) {
    for (const auto* command :
         {"HEXPIRE user:1 100 FIELDS 1 token", "HSET brief a 1", "HEXPIRE brief 100 FIELDS 1 a"}) {
      REQUIRE(!source.call(split(command)).is_error());
    }
  }
  Cellar cellar;
  cellar.given({"SET taken old"});
  const Request migrate = {"migrate",  "--from", "redis://127.0.0.1:" + std::to_string(redis.port()),
                           "--hashes", "user:*", "--into",
                           "users"};
  const std::string complaint = cellar.complaint(migrate);
  CHECK_THAT(complaint, says("not copied: 'taken'") && says("8 keys copied") && says("consumer group 'g'"));
  if (fields_expire) CHECK_THAT(complaint, says("'brief' in database 0: its fields expire"));
  CHECK(cellar.client("GET taken") == "\"old\"");

  source("XGROUP DESTROY stream g");
  source("DEL brief");
  cellar.ok(with(migrate, {"--replace"}));
  for (const auto* command :
       {R"(GET "\x00")", "GET taken", "TTL taken", "LRANGE list 0 -1", "ZRANGE zset 0 -1 WITHSCORES", "SMEMBERS set",
        "HGETALL hash", "XRANGE stream - +", "XADD stream 1200-* f v", "XLEN empty", "TYPE empty"}) {
    CAPTURE(command);
    CHECK(cellar.client(command) == source(command));
  }
  CHECK(cellar.client("DBSIZE") == "8");
  CHECK(cellar.rows("users") == "user:1 d:name=Ada d:token=t\n");
  CHECK(cellar.client.call(split(R"(TTL "\x00")")).integer() == Approx(950).margin(51));
  CHECK(cellar.client.call(split("CTTL users user:1 d:name")).integer() == Approx(950).margin(51));
  CHECK(cellar.client.call(split("CTTL users user:1 d:token")).integer() ==
        Approx(fields_expire ? 50 : 950).margin(51));
  cellar.given({"SELECT 3"});
  CHECK(cellar.client("GET far") == "\"away\"");
}

}  // namespace
}  // namespace cellar::test

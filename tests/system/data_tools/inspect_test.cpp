// cellar tables, scan and changes.
#include <algorithm>
#include <csignal>

#include "tests/support/replicas.h"
#include "tests/system/data_tools/cellar.h"

namespace cellar::test {
namespace {

size_t times_in(const std::string& text, std::string_view part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST_CASE_METHOD(Cellar, "tables lists the size and design of each table that the user may read") {
  CHECK_THAT(ok({"tables"}).err, says("no tables"));
  given({R"(CTABLE CREATE a BUCKETS 4 SALT FIELDS 1 "\x1b" STRICT yes HISTORY 60 FAMILY d TTL 9 FAMILY e)",
         "CINDEX CREATE a d:n NUM", "CPUT b 1 d:x 1 d:y 1", "CPUT b 2 d:x 1",
         "ACL SETUSER reader on >secret ~b +@read"});
  const std::string list = ok({"tables"}).out;
  CHECK_THAT(list, says("table  rows  cells  memory ") && says("\na      0     0      ") &&
                       says("\nb      2     3      ") && says(" 16       ROW ") &&
                       says(" 4        FIELDS 1 \\x1b  STRICT, HISTORY 60  d VERSIONS ALL TTL 9, e  d:n NUM\n"));
  CHECK_THAT(ok({"tables", "--user", "reader", "-a", "secret"}).out, says("\nb ") && !says("\na "));
}

TEST_CASE_METHOD(Cellar, "scan shows a line for each row and time, in columns that fit wide characters") {
  given({"CPUT t a d:city 東京 d:n 1 TS 1700000000000000", "CPUT t a d:n 2 TS 1700000000000250",
         R"(CPUT t b d:city "Ge\xcc\x80ne" d:n "" TS 7)"});
  CHECK(ok(split("scan t VERSIONS ALL")).out ==
        "key  time (UTC)                  d:city  d:n\n"
        "a    2023-11-14 22:13:20.000250          2\n"
        "     2023-11-14 22:13:20         東京    1\n"
        "b    7                           Ge\xcc\x80ne    \"\"\n");
  CHECK(ok(split("scan t VERSIONS ALL OLDEST COLREV COUNT 1")).out ==
        "key  time (UTC)                  d:n  d:city\n"
        "a    2023-11-14 22:13:20         1    東京\n"
        "     2023-11-14 22:13:20.000250  2\n");
  CHECK(ok(split("scan t KEYSONLY REV")).out == "key\nb\na\n");
  CHECK(ok(split("scan t d:n UNTIL 9 WITHEMPTY --cells")).out ==
        "key  column  time (UTC)  value\n"
        "a\n"
        "b    d:n     7           \"\"\n");
  given({"CEXPIRE t b d:n PXAT 4102444800000"});
  CHECK(ok(split("scan t FROM b d:n WITHEXPIRY")).out ==
        "key  column  time (UTC)  expires (UTC)        value\n"
        "b    d:n     7           2100-01-01 00:00:00  \"\"\n");
  CHECK_THAT(complaint(split("scan t PREFIX")), says("PREFIX"));
  CHECK_THAT(complaint(split("scan t COUNT 0")), says("at least 1"));
  CHECK_THAT(complaint(split("scan t COUNT 1 COUNT 2")), says("COUNT is given twice"));
  CHECK_THAT(complaint(split("scan t CURSOR 0")), says("leave out CURSOR"));
  CHECK_THAT(complaint(split("scan u")), says("no table 'u'"));
}

TEST_CASE_METHOD(Cellar, "scan escapes what could drive a terminal, and cuts what is long") {
  given({R"(CPUT t "\x1b[2J" "d:\x07" "\xc2\x9b\xe2\x80\xae\r\n\xff" TS 1)", "CPUT long k d:x 日本語のテキスト TS 1",
         "CPUT long l d:x " + std::string(100000, 'x') + " TS 1"});
  const std::string shown = ok(split("scan t")).out;
  CHECK_THAT(shown, says(R"(\x1b[2J)") && says(R"(d:\x07)") && says(R"(\r\n\xff)"));
  CHECK(std::all_of(shown.begin(), shown.end(), [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  CHECK_THAT(ok(split("scan long --width 8")).out, says("  日本...\n") && says("  xxxxx...\n"));
  CHECK(times_in(ok(split("scan long --width 100000")).out, "x") == 100001);  // with the one in "d:x"
}

TEST_CASE_METHOD(Cellar, "scan passes clauses on as they were typed") {
  given({"CPUT t a d:x a TS 1", "CPUT t b d:x -5 TS 1", "CPUT t c d:x -p TS 1", "CPUT t COUNT d:x [a,b] TS 1"});
  for (const auto& [clauses, key] :
       std::vector<std::pair<std::string, std::string>>{{"WHERE d:x MATCH [ax]", "a"},
                                                        {"WHERE d:x EQ [a,b]", "COUNT"},
                                                        {"WHERE d:x NUM LT -1", "b"},
                                                        {"WHERE d:x EQ -- -p", "c"},
                                                        {R"(FROM "" count 1)", "COUNT"},
                                                        {"PREFIX COUNT COUNT 9", "COUNT"}}) {
    CHECK(ok(split("scan t KEYSONLY " + clauses)).out == "key\n" + key + "\n");
  }
}

TEST_CASE_METHOD(Cellar, "scan shows every cell of many rows, and of a row of very many columns") {
  pipeline(client, 2100, [](size_t i) { return fmt::format("CPUT tall r{} d:x @", i); });
  const std::string tall = ok(split("scan tall")).out;
  CHECK(times_in(tall, "@\n") == 2100);
  CHECK(times_in(tall, "time (UTC)") > 1);
  CHECK(times_in(ok(split("scan tall COUNT 1500")).out, "@\n") == 1500);
  Request put = split("CPUT wide row");
  for (size_t i = 0; i < 41000; ++i) put.insert(put.end(), {fmt::format("d:{:05}", i), "@"});
  put.insert(put.end(), {"TS", "1"});
  client.call(put);
  const std::string wide = ok(split("scan wide")).out;
  CHECK(times_in(wide, "@\n") == 41000);
  CHECK_THAT(wide, says("\nrow  d:00000  1 "));
}

TEST_CASE_METHOD(Cellar, "changes prints events as JSON Lines, and resumes from its state") {
  const TempDir dir;
  const Request resume = {"changes", "t", "--state", dir / "state"};
  given({"CTABLE CREATE t HISTORY 3600", R"(CPUT t "\xff" d:a "é\"" d:b "\x00" TS 5)", R"(CDEL t "\xff" ALL)"});
  const std::string first =
      R"({"kind":"put","key":{"base64":"/w=="},"cells":[["d:a",5,"é\""],["d:b",5,{"base64":"AA=="}]]})"
      "\n"
      R"({"kind":"delete","key":{"base64":"/w=="},"cells":[]})"
      "\n";
  CHECK(ok(resume).out == first);
  CHECK(ok(resume).out.empty());
  const Request from_now = {"changes", "t", "--now", "--state", dir / "later"};
  CHECK(ok(from_now).out.empty());
  given({"CTABLE TRUNCATE t"});
  const std::string reset = "{\"kind\":\"reset\",\"key\":\"\",\"cells\":[]}\n";

  // Events that could not be written are not passed over.
  const std::string command =
      fmt::format("'{}' -p {} changes t --state '{}'", program("cellar"), server.port(), resume[3]);
  CHECK_THAT(run({"bash", "-c", command + " > /dev/full"}).err, says("cannot write to standard output"));
  write_file(dir / "events", "{\"ki");
  CHECK(run({"bash", "-c", fmt::format("{} >> '{}'", command, dir / "events")}).status == 0);
  CHECK(read_file(dir / "events") == "{\"ki\n" + reset);
  CHECK(ok(from_now).out == reset);
  CHECK(ok({"changes", "t"}).out == first + reset);

  CHECK_THAT(complaint({"changes", "t", "--state", dir / "events"}), says("not a file that holds a position"));
  CHECK_THAT(complaint({"changes", "t", "--state", dir.path()}), says("not a file that holds a position"));
  CHECK_THAT(complaint({"changes", "plain", "--follow"}), says("HISTORY"));
  const std::string position = read_file(resume[3]);
  given({"CTABLE ALTER t HISTORY 0", "CPUT t missed d:x 1", "CTABLE ALTER t HISTORY 3600"});
  CHECK_THAT(complaint({"changes", "t", "--follow", "--state", resume[3]}), says("GONE") && says("--now"));
  CHECK(read_file(resume[3]) == position);
}

TEST_CASE("changes that are followed lose nothing to kills of the tool or the server, or to a failover") {
  const TempDir dir;
  Cellar primary;
  TestServer replica(replica_of(primary.server.port()));
  Client on_replica = replica.connect();
  REQUIRE(catches_up(on_replica, primary.client));
  primary.given({"CTABLE CREATE t HISTORY 3600"});
  REQUIRE(catches_up(on_replica, primary.client));
  const Request follow = {program("cellar"), "-p",         std::to_string(replica.port()), "changes", "t", "--follow",
                          "--state",         dir / "state"};
  size_t written = 0;
  const auto write = [&](Client& to) {
    pipeline(to, 200, [&](size_t) { return fmt::format("CPUT t r{} d:x 1", written++); });
  };
  const auto key = [](size_t row) { return fmt::format("\"key\":\"r{}\"", row); };

  std::string printed;
  for (int round = 0; round < 4; ++round) {
    Process tool(follow);
    write(primary.client);
    REQUIRE(eventually([&] { return !tool.out().empty(); }));
    write(primary.client);
    tool.signal(SIGKILL);
    tool.wait();
    printed += tool.out();
  }
  Process tool(follow);
  const auto sees_last = [&] { return eventually([&] { return contains(tool.out(), key(written - 1)); }); };
  write(primary.client);
  REQUIRE(sees_last());
  primary.server.stop(SIGKILL);
  REQUIRE(on_replica("REPLICAOF NO ONE") == "+OK");
  write(on_replica);
  REQUIRE(sees_last());
  for (const int signal : {SIGKILL, SIGTERM}) {
    replica.stop(signal);
    replica.start({"--replicaof", "no", "one"});
    Client promoted = replica.connect();
    write(promoted);
    INFO(tool.err());
    REQUIRE(sees_last());
  }
  const std::string last_run = tool.out();
  printed += last_run;
  size_t missed = 0;
  for (size_t row = 0; row < written; ++row) missed += contains(printed, key(row)) ? 0 : 1;
  CHECK(missed == 0);
  for (size_t row = written - 800; row < written; row += 50) CHECK(times_in(last_run, key(row)) == 1);
  CHECK_THAT(tool.err(), says("Reconnecting"));
}

}  // namespace
}  // namespace cellar::test

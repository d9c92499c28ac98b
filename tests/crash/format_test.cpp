#include <csignal>
#include <filesystem>

#include "tests/support/server.h"

// tests/crash/format-1 is what a server made of write_history(). Released files must load for ever, so once a format
// is released its folder and these commands stay as they are. To make the folder of a format that is not yet released:
//   crash_tests "[write-format-1]"
namespace cellar::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kYear2100 = "4102444800000";

void run_all(Client& client, const std::string& suffix, std::initializer_list<std::string_view> lines) {
  for (const std::string_view line : lines) {
    const std::string command = fmt::format(fmt::runtime(line), suffix, kYear2100);
    CAPTURE(command);
    REQUIRE_FALSE(client.call(split(command)).is_error());
  }
}

// Called twice, so that everything is in the snapshot under one name and in the log under another.
void write_history(Client& client, const std::string& suffix) {
  run_all(client, suffix,
          {"CTABLE CREATE pages{0} BUCKETS 4 SALT FIELDS 1 / FAMILY meta VERSIONS 3 FAMILY link VERSIONS ALL",
           "CPUT pages{0} com.example/a meta:title first TS 1000",
           "CPUT pages{0} com.example/a meta:title second meta:bytes \"\\x00\\xff\" TS 2000",
           "CPUT pages{0} com.example/a meta:title third meta:unwanted x TS 3000",
           "CDEL pages{0} com.example/a meta:unwanted", "CTABLE ALTER pages{0} FAMILY meta VERSIONS 2",
           "CPUT pages{0} org.example/b meta:a lasting TS 1000 PXAT {1}",
           "CPUT pages{0} org.example/b meta:b later TS 1000", "CEXPIRE pages{0} org.example/b meta:b PXAT {1}",
           "CPUT pages{0} org.example/brief meta:a gone PX 1", "CPUT pages{0} org.example/deleted meta:a gone",
           "CDEL pages{0} org.example/deleted ALL", "CPUT dropped{0} row f:v gone", "CTABLE DROP dropped{0}",
           "CPUT emptied{0} row f:v gone", "CTABLE TRUNCATE emptied{0}", "CPUT emptied{0} kept f:v value"});
  Request wide = {"CPUT", "pages" + suffix, "net.example/wide"};
  for (int i = 0; i < 600; ++i) wide.insert(wide.end(), {fmt::format("link:{:03}", i), std::to_string(i)});
  wide.insert(wide.end(), {"meta:large", std::string(5000, 'x')});
  REQUIRE_FALSE(client.call(wide).is_error());
}

void check_history(Client& client, const std::string& suffix) {
  const auto reply = [&](std::string_view line) { return client(fmt::format(fmt::runtime(line), suffix)); };
  CHECK(reply("CSCAN pages{} KEYSONLY") == R"(["0", ["com.example/a", "net.example/wide", "org.example/b"]])");
  CHECK(reply("CVAL pages{} com.example/a meta:title") == R"("third")");
  CHECK(reply("CVAL pages{} com.example/a meta:title AT 2500") == R"("second")");
  CHECK(reply("CVAL pages{} com.example/a meta:title AT 1500") == "nil");
  CHECK(reply("CVAL pages{} com.example/a meta:unwanted") == "nil");
  CHECK(client.call({"CVAL", "pages" + suffix, "com.example/a", "meta:bytes"}).text == std::string("\0\xff", 2));
  for (const char* column : {"meta:a", "meta:b"}) {
    CHECK(client.call({"CTTL", "pages" + suffix, "org.example/b", column}).integer() > 0);
  }
  CHECK(client.call({"CGET", "pages" + suffix, "net.example/wide", "FAMILY", "link"}).elements.size() == 600);
  CHECK(reply("CVAL pages{} net.example/wide link:599") == R"("599")");
  CHECK(client.call({"CVAL", "pages" + suffix, "net.example/wide", "meta:large"}).text == std::string(5000, 'x'));
  CHECK(reply("CCOUNT dropped{}") == "0");
  CHECK(reply("CSCAN emptied{} KEYSONLY") == R"(["0", ["kept"]])");
}

void write_folder(TestServer& server) {
  Client client = server.connect();
  write_history(client, "-saved");
  REQUIRE(client("SAVE") == "+OK");
  write_history(client, "-logged");
  REQUIRE(server.stop(SIGTERM) == 0);
}

}  // namespace

TEST_CASE("the checked-in folder of format 1 loads, and so does the same history written today") {
  TestServer server;
  write_folder(server);
  if (GENERATE(true, false)) {
    fs::remove_all(server.dir());
    fs::copy(source_path("tests/crash/format-1"), server.dir());
  }
  server.start();
  Client client = server.connect();
  for (const char* suffix : {"-saved", "-logged"}) check_history(client, suffix);
}

TEST_CASE("write the folder of format 1", "[.write-format-1]") {
  TestServer server;
  write_folder(server);
  fs::remove_all(source_path("tests/crash/format-1"));
  fs::copy(server.dir(), source_path("tests/crash/format-1"));
}

}  // namespace cellar::test

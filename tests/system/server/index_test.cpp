#include <csignal>
#include <filesystem>

#include "tests/support/conversation.h"

// What the model does not cover of indexes and compression.
namespace cellar::test {
namespace {

TEST_CASE("a value above 4096 bytes fails a write to a bytes index, or its creation, and changes nothing") {
  const TestServer server;
  Client client = server.connect();
  const std::string longest(4096, 'x');
  client("CPUT t a f:v " + longest + "y");
  CHECK(contains(client("CINDEX CREATE t f:v"), "4096"));
  CHECK(ask(client, "CTABLE INFO t").field("indexes").str() == "[]");
  CHECK(client("CINDEX DROP t f:v") == "0");
  client("CPUT t a f:v " + longest);
  CHECK(client("CINDEX CREATE t f:v") == "+OK");
  CHECK(contains(client("CPUT t b g:new 1 f:v " + longest + "y"), "4096"));
  CHECK(contains(client("CAPPEND t a f:v y"), "4096"));
  CHECK(client("CSCAN t BY f:v KEYSONLY") == R"(["0", ["a"]])");
  CHECK(ask(client, "CTABLE INFO t").field("families").elements.size() == 2);
}

TEST_CASE("a numeric index orders integers beyond 2^53 exactly among doubles") {
  const TestServer server;
  Client client = server.connect();
  const Request rising = {
      "-1e300",           "-9223372036854775808", "-9223372036854775807", "-0.5", "-0", "1e-300", "9007199254740992.0",
      "9007199254740993", "9223372036854775807",  "9223372036854775808"};
  for (size_t i = 0; i < rising.size(); ++i) client.call({"CPUT", "t", std::to_string(9 - i), "f:n", rising[i]});
  client("CINDEX CREATE t f:n NUM");
  CHECK(ask(client, "CSCAN t BY f:n KEYSONLY")[1].str() == R"(["9", "8", "7", "6", "5", "4", "3", "2", "1", "0"])");
  CHECK(ask(client, "CSCAN t BY f:n WHERE f:n NUM EQ 0 KEYSONLY")[1].str() == R"(["5"])");
  const std::string cursor = ask(client, "CSCAN t BY f:n COUNT 1")[0].text;
  CHECK(contains(client("CSCAN t CURSOR " + cursor), "not a cursor"));
}

TEST_CASE("an index built while rows change is exact, seeks to its rows, and survives a crash") {
  constexpr size_t kRows = 25'000;
  TestServer server;
  // A filter would pass over 10,000 rows first, and so end its page empty.
  const auto last_rows = [&] { return server.connect()("CSCAN t BY f:n WHERE f:n NUM GE 24998 KEYSONLY"); };
  const auto indexed = [&] {
    return server.connect().call(split("CSCAN t BY f:n KEYSONLY COUNT 99999"))[1].elements.size();
  };
  {
    Client builder = server.connect();
    Client writer = server.connect();
    pipeline(writer, kRows, [](size_t i) { return fmt::format("CPUT t r{0} f:n {0}", i); });
    builder.send(encode(split("CINDEX CREATE t f:n NUM")));
    pipeline(writer, 4000, [](size_t i) {
      return fmt::format(fmt::runtime(i % 2 == 0 ? "CDEL t r{0} ALL" : "CPUT t r{0} f:n -{0}"), i);
    });
    CHECK(builder.read().str() == "+OK");
  }
  for (const bool from_snapshot : {false, true}) {
    CHECK(last_rows() == R"(["0", ["r24998", "r24999"]])");
    CHECK(indexed() == kRows - 2000);
    if (from_snapshot) CHECK(server.connect()("SAVE") == "+OK");
    server.stop(SIGKILL);
    server.start();
  }
  CHECK(indexed() == kRows - 2000);
}

TEST_CASE("real HTML in a zstd family takes at most 0.3 of its size, and reads back the same") {
  const std::filesystem::path folder = "/usr/share/doc/sqlite3";
  if (!std::filesystem::exists(folder / "index.html")) return skip("sqlite3-doc is not installed");
  const TestServer server;
  Client client = server.connect();
  client("CTABLE CREATE web FAMILY contents COMPRESS zstd");
  size_t total = 0;
  size_t same = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.path().extension() != ".html") continue;
    const std::string page = read_file(file.path());
    client.call({"CPUT", "web", file.path(), "contents:", page});
    total += page.size();
    if (client.call({"CVAL", "web", file.path(), "contents:"}).text == page) same += page.size();
  }
  const auto stored = [&] { return static_cast<size_t>(ask(client, "CTABLE INFO web").field("bytes").integer()); };
  CHECK(same == total);
  CHECK(stored() <= total * 3 / 10);
  client("CTABLE ALTER web FAMILY contents COMPRESS none");
  CHECK(stored() > total);
}

}  // namespace
}  // namespace cellar::test

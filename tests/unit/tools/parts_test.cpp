#include <map>

#include "tests/support/test.h"
#include "tools/bench/histogram.h"
#include "tools/bench/key_chooser.h"
#include "tools/bench/reply_counter.h"
#include "tools/bench/request_pattern.h"
#include "tools/client/endpoint.h"
#include "tools/client/reply.h"

namespace cellar::test {
namespace {

using namespace tools;

TEST_CASE("a URI gives a login, an address and a database, and flags override it") {
  const Endpoint full = must(parse_uri("redis://ann:p%40ss:@[::1]:7000/3"));
  CHECK(std::tie(full.user, full.password, full.database) == std::make_tuple("ann", "p@ss:", 3));
  CHECK(full.name() == "[::1]:7000");

  const Endpoint mixed = must(resolve_endpoint({.port = 7001, .uri = "redis://secret@db.example:7000/"}));
  CHECK(std::tie(mixed.user, mixed.password) == std::make_tuple("", "secret"));
  CHECK(mixed.name() == "db.example:7001");
}

TEST_CASE("a rediss URI gives files for TLS, whatever the password and their names hold") {
  const Endpoint tls = must(parse_uri("REDISS://ann:a?b@db:7000/0?cert=/home/a@b/1&cert-key=k%26y&cacert=c&sni=s"));
  CHECK(std::tie(tls.uses_tls, tls.password, tls.names_database) == std::make_tuple(true, "a?b", true));
  CHECK(tls.name() == "db:7000");
  CHECK(tls.tls_options == TlsOptions{"c", "/home/a@b/1", "k&y", "s"});
  CHECK(!must(parse_uri("rediss://db?cacert=/ca/1")).names_database);
  CHECK(must(parse_uri("redis://a?b@db")).password == "a?b");
}

TEST_CASE("a bad URI is refused without showing its password") {
  for (const char* uri : {"http://secret@a", "redis://secret@a:0", "redis://secret@a:65536", "redis://secret@a/x",
                          "rediss://a?password=secret", "secret"}) {
    const auto endpoint = parse_uri(uri);
    CHECK(!endpoint);
    CHECK(!contains(endpoint.status().message(), "secret"));
  }
}

TEST_CASE("a reply counts once its last byte has come, however the stream is cut") {
  const std::vector<std::string> replies = {"+OK\r\n",
                                            ":-12\r\n",
                                            "$0\r\n\r\n",
                                            "$10\r\n-ERR\r\n*0\r\n\r\n",
                                            "*2\r\n$1\r\n0\r\n*1\r\n*2\r\n:5\r\n$2\r\nab\r\n",
                                            "+12\r\n"};
  std::string stream;
  std::vector<size_t> ends;
  ends.reserve(replies.size());
  for (const std::string& reply : replies) ends.push_back((stream += reply).size());

  for (size_t step = 1; step <= stream.size(); ++step) {
    ReplyCounter counter;
    for (size_t fed = 0; fed < stream.size(); fed += step) {
      must(counter.feed(stream.substr(fed, step)));
      const auto whole = std::count_if(ends.begin(), ends.end(), [&](size_t end) { return end <= fed + step; });
      REQUIRE(counter.replies() == static_cast<uint64_t>(whole));
    }
  }
}

TEST_CASE("an error, a miss or another protocol is not counted as a reply") {
  const std::pair<const char*, const char*> cases[] = {{"-OOM no room\r\n", "OOM no room"},
                                                       {"*2\r\n:1\r\n-ERR inside\r\n", "ERR inside"},
                                                       {"$-1\r\n", "found nothing"},
                                                       {"*2\r\n$1\r\n0\r\n*0\r\n", "found nothing"},
                                                       {"HTTP/1.1 400\r\n", "not RESP"}};
  for (const auto& [stream, cause] : cases) {
    ReplyCounter counter;
    CHECK(contains(counter.feed(stream).message(), cause));
    CHECK(counter.replies() == 0);
  }
}

TEST_CASE("a pattern renders as RESP with its gaps filled") {
  const RequestPattern pattern("A {value} [{group}; B {value}{number} {name}", {"xy"});
  Buffer out;
  pattern.render(Keyspace(5000), {4321}, out);
  CHECK(pattern.commands() == 2);
  CHECK(out.view() ==
        "*3\r\n$1\r\nA\r\n$2\r\nxy\r\n$14\r\n[bench0000004|\r\n"
        "*3\r\n$1\r\nB\r\n$6\r\nxy4321\r\n$16\r\nbench:0000004321\r\n");
}

TEST_CASE("a key file may have a byte-order mark, CRLF, empty lines and repeats") {
  const TempDir dir;
  write_file(dir / "keys", "\xef\xbb\xbfpear\r\n\r\napple\r\npear\nfig");
  const Keyspace keys = must(Keyspace::from_file(dir / "keys", 10));
  Keyspace::Scratch scratch;
  REQUIRE(keys.size() == 3);
  CHECK(keys.key(0, scratch) == "apple");
  CHECK(keys.key(2, scratch) == "pear");
  CHECK(must(Keyspace::from_file(dir / "keys", 2)).size() == 2);

  write_file(dir / "empty", "\n");
  CHECK(contains(Keyspace::from_file(dir / "empty", 10).status().message(), "no keys"));
  CHECK(contains(Keyspace::from_file(dir / "missing", 10).status().message(), "No such file"));
}

TEST_CASE("percentiles are right to within one percent") {
  Histogram histogram;
  CHECK(histogram.percentile(0.5) == 0);
  for (uint64_t i = 1; i <= 1000; ++i) histogram.add(i * 1000, 2);
  for (const double fraction : {0.001, 0.5, 0.99, 1.0}) {
    CHECK(static_cast<double>(histogram.percentile(fraction)) == Approx(fraction * 1e6).epsilon(0.01));
  }
}

TEST_CASE("Zipf's law draws its most popular key far more often than a uniform choice does") {
  const auto top_share = [](bool zipf) {
    constexpr int kDraws = 50000;
    KeyChooser chooser(1000);
    std::map<uint64_t, int> draws;
    int most = 0;
    for (int i = 0; i < kDraws; ++i) most = std::max(most, ++draws[chooser.next(zipf)]);
    CHECK(draws.rbegin()->first < 1000);
    return static_cast<double>(most) / kDraws;
  };
  // The sum of 1 / r^0.99 over 1000 ranks is 7.729.
  CHECK(top_share(true) == Approx(1 / 7.729).epsilon(0.05));
  CHECK(top_share(false) < 0.003);
}

TEST_CASE("a reply is found wherever the stream is cut, and what is not RESP is refused") {
  const std::string bytes =
      "*6\r\n:-9223372036854775808\r\n:1234567890123456\r\n$-1\r\n$2\r\n\r\n\r\n*1\r\n*0\r\n-ERR no\r\n";
  ReplyFramer framer;
  for (size_t size = 0; size < bytes.size(); ++size) CHECK(must(framer.measure(bytes.substr(0, size))) == 0);
  CHECK(must(framer.measure(bytes + "+OK\r\n")) == bytes.size());
  const std::vector<Reply> parts = RawReply(bytes).whole().elements;
  REQUIRE(parts.size() == 6);
  CHECK(parts[0].integer == INT64_MIN);
  CHECK(parts[1].integer == 1234567890123456);
  CHECK(parts[2].type == Reply::Type::kNull);
  CHECK(parts[3].text == "\r\n");
  CHECK(parts[4].elements.size() == 1);
  CHECK((parts[5].type == Reply::Type::kError && parts[5].text == "ERR no"));

  std::string deep;
  for (int i = 0; i < 100; ++i) deep += "*1\r\n";
  for (const std::string& bad : {deep, {"HTTP/1.1 400"}, {"$\r\n"}, {":1x\r\n"}, "*" + std::string(30, '1')}) {
    CHECK(!ReplyFramer().measure(bad));
  }
}

}  // namespace
}  // namespace cellar::test

// maxmemory-clients.
#include <sys/socket.h>

#include <deque>

#include "base/limits.h"
#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

std::string repeated(const Request& request, size_t times) {
  std::string bytes;
  for (size_t i = 0; i < times; ++i) bytes += encode(request);
  return bytes;
}

}  // namespace

TEST_CASE("clients that read no replies hold little memory, and are closed") {
  const TestServer server({"--maxmemory", "64mb"});
  Client client = server.connect();
  REQUIRE(client.call({"SET", "k", std::string(limits::kMiB / 2, 'v')}).str() == "+OK");
  std::deque<Client> idlers;
  for (int i = 0; i < 3; ++i) idlers.emplace_back(server.connect()).send(repeated({"GET", "k"}, 400));

  size_t most = 0;
  CHECK(eventually([&] {
    most = std::max<size_t>(most, std::stoull(info_field(client, "mem_clients_normal")));
    return info_field(client, "evicted_clients") != "0";
  }));
  // The default limit here is 16 MiB, and each client may pass it by one batch of replies.
  CHECK(most > 15 * limits::kMiB);
  CHECK(most < 20 * limits::kMiB);
}

TEST_CASE("a client that reads gets all of a pipeline's replies, however far they pass the limit") {
  const TestServer server({"--maxmemory-clients", "1mb"});
  Client client = server.connect();
  const std::string value(100'000, 'v');
  REQUIRE(client.call({"SET", "k", value}).str() == "+OK");
  client.send(repeated({"GET", "k"}, 500));
  if (GENERATE(false, true)) shutdown(client.descriptor(), SHUT_WR);
  for (int i = 0; i < 500; ++i) REQUIRE((client.read().text == value));
}

TEST_CASE("one large request or reply is spared, while a stalled second one is not") {
  const TestServer server({"--maxmemory-clients", "1mb"});
  Client observer = server.connect();
  const auto holds = [&](size_t bytes) {
    return eventually([&] { return std::stoull(info_field(observer, "mem_clients_normal")) >= bytes; });
  };
  const std::string value(30 * limits::kMiB, 'v');
  const std::string request = encode({"SET", "k", value});
  const std::string_view most = std::string_view(request).substr(0, request.size() - 10);

  Client first = server.connect();
  const bool is_request = GENERATE(true, false);
  if (is_request) {
    first.send(most);
  } else {
    REQUIRE(first.call({"SET", "k", value}).str() == "+OK");
    first.send(encode({"GET", "k"}));
  }
  REQUIRE(holds(29 * limits::kMiB));
  Client second = server.connect();
  second.send(most);
  CHECK(second.read_to_end().empty());

  if (is_request) first.send(request.substr(most.size()));
  CHECK((first.read().text == (is_request ? "OK" : value)));
  CHECK(info_field(observer, "evicted_clients") == "1");
}

TEST_CASE("a client that piles input up behind a blocked command is closed at the ceiling") {
  const TestServer server({"--maxmemory-clients", "1mb", "--proto-max-bulk-len", "1mb"});
  Client client = server.connect();
  client.send(encode(split("BLPOP nothing 0")));
  const std::string pings = repeated({"PING"}, 100'000);
  CHECK_THROWS([&] {
    for (int i = 0; i < 100; ++i) client.send(pings);
  }());
  Client observer = server.connect();
  CHECK(info_field(observer, "evicted_clients") == "1");
}

}  // namespace cellar::test

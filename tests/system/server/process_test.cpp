// Starting, configuring and stopping the server.
#include <csignal>
#include <filesystem>

#include "server/config/config.h"
#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

void check_fails_to_start(Request arguments, std::string_view named) {
  const TempDir dir;
  arguments.insert(arguments.begin(), program("cellar-server"));
  arguments.insert(arguments.end(), {"--dir", dir.path()});
  const Finished finished = run(arguments);
  CAPTURE(finished.err);
  CHECK(finished.status == 1);
  CHECK(contains(finished.err, named));
  CHECK(finished.err.find('\n') == finished.err.size() - 1);
}

TEST_CASE("a bad setting or a busy port is a one-line error") {
  const TestServer server;
  const std::string port = std::to_string(server.port());
  const std::string file = server.dir() + "/bad.conf";
  write_file(file, "threads 1\ncolour blue\n");
  check_fails_to_start({"--port", port, "--bind", "127.0.0.1"}, port);
  check_fails_to_start({"--port", port, "--colour", "blue"}, "colour");
  check_fails_to_start({"--port", port, "--threads", "0"}, "threads");
  check_fails_to_start({"--port", port, "--loglevel", "lo\nud"}, "loglevel");
  check_fails_to_start({"--port", "70000"}, "port");
  check_fails_to_start({file, "--port", port}, "line 2");
  check_fails_to_start({file + ".missing", "--port", port}, "bad.conf.missing");
}

TEST_CASE("settings come from a file and then from flags, and maxclients fits the limit on open files") {
  const TempDir dir;
  const std::string socket = dir / "a socket";
  write_file(dir / "cellar.conf",
             "\xEF\xBB\xBF# A comment\r\n\r\n  PORT 0\r\nthreads 3\r\nmax-tables 7\r\nunixsocket \"" + socket + "\"");
  Process process({"bash", "-c", "ulimit -n 200 && exec \"$@\"", "bash", program("cellar-server"), dir / "cellar.conf",
                   "--dir", dir.path(), "--max-tables", "9"});
  REQUIRE(eventually([&] { return !process.running() || contains(process.out(), "ready to accept"); }));
  Client client(socket);
  CHECK(client("CONFIG GET threads") == R"(["threads", "3"])");
  CHECK(client("CONFIG GET max-tab*") == R"(["max-tables", "9"])");
  CHECK(std::stoi(ask(client, "CONFIG GET maxclients")[1].text) < 200);
  client.send("SHUTDOWN\r\n");
  CHECK(process.wait() == 0);
  CHECK_FALSE(std::filesystem::exists(socket));
}

TEST_CASE("the help shows every setting that has an effect, and the default address is 127.0.0.1:6379") {
  const std::string help = run({program("cellar-server"), "--help"}).out;
  const TestServer server;
  const Value settings = server.connect().call({"CONFIG", "GET", "*"});
  REQUIRE(settings.elements.size() > 10);
  for (size_t i = 0; i < settings.elements.size(); i += 2) {
    CAPTURE(settings[i].text);
    const Setting& setting = *find_setting(settings[i].text);
    CHECK(contains(help, fmt::format("--{} ", setting.name)) == ((setting.traits & Setting::kShownOnly) == 0));
  }
  CHECK(contains(help, "--port 6379\n"));
  CHECK(contains(help, "--bind 127.0.0.1"));
}

TEST_CASE("the server listens on IPv4 and IPv6 at once") {
  if (!contains(run({"cat", "/proc/net/if_inet6"}).out, " lo\n"))
    return skip("this machine has no IPv6 loopback address");
  const TestServer server({"--bind", "127.0.0.1", "::1"});
  CHECK(Client(server.port(), "::1")("CPUT t r f:a v TS 1") == "1");
  CHECK(server.connect()("CVAL t r f:a") == "\"v\"");
}

TEST_CASE("SIGTERM and SIGINT stop the server cleanly, with clients connected, and free its port") {
  TestServer server;
  Client client = server.connect();
  client.send("PING\r\n*2\r\n$4\r\nECHO");
  client.read();
  CHECK(server.stop(GENERATE(SIGTERM, SIGINT)) == 0);
  CHECK(client.read_to_end().empty());
  server.start();
  CHECK(server.connect()("ECHO again") == "\"again\"");
}

}  // namespace
}  // namespace cellar::test

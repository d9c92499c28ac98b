// A data folder that is not as the server left it.
#include <csignal>
#include <filesystem>

#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

namespace fs = std::filesystem;

bool logs(TestServer& server, std::string_view text) {
  return eventually([&] { return contains(server.process().out(), text); });
}

void copy_over(const std::string& from, const std::string& to) {
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
}

}  // namespace

TEST_CASE("a server whose files are removed or put back from a copy saves its data afresh") {
  const std::string harm = GENERATE("folder", "cellar.snapshot", "cellar.manifest", "000002.log", "swap", "overwrite");
  CAPTURE(harm);
  TestServer server;
  Client client = server.connect();
  client("SET saved 1");
  REQUIRE(client("SAVE") == "+OK");
  const TempDir copy;
  copy_over(server.dir(), copy.path());
  client("SET logged 1");

  if (harm == "folder" || harm == "swap") fs::remove_all(server.dir());
  if (harm == "swap" || harm == "overwrite") copy_over(copy.path(), server.dir());
  if (contains(harm, ".")) REQUIRE(fs::remove(server.dir() + "/" + harm));

  REQUIRE(eventually([&] { return info_field(client, "rdb_saves") == "2"; }));
  CHECK(client("SET later 1") == "+OK");
  CHECK(contains(run({program("cellar"), "check", server.dir()}).err, "is in use"));
  server.stop(SIGKILL);
  server.start();
  CHECK(server.connect()("EXISTS saved logged later") == "3");
}

TEST_CASE("a stop just after the folder was removed still keeps the data") {
  TestServer server({"--appendonly", GENERATE("yes", "no")});
  CHECK(server.connect()("SET k v") == "+OK");
  if (GENERATE(true, false)) CHECK(server.connect()("SAVE") == "+OK");
  fs::remove_all(server.dir());
  CHECK(server.stop(SIGTERM) == 0);
  server.start();
  CHECK(server.connect()("GET k") == R"("v")");
}

TEST_CASE("a backup that is put in a running server's folder is left alone, and writes are refused") {
  TestServer server;
  TestServer other;
  TestServer& source = GENERATE(true, false) ? server : other;
  REQUIRE(source.connect()("SAVE") == "+OK");
  const std::string backup = read_file(source.dir() + "/cellar.snapshot");
  Client client = server.connect();
  client("SET k v");
  REQUIRE(client("SAVE") == "+OK");

  const std::string snapshot = server.dir() + "/cellar.snapshot";
  write_file(server.dir() + "/incoming", backup);
  fs::rename(server.dir() + "/incoming", snapshot);
  REQUIRE(logs(server, "was put there while this store was running"));
  CHECK(client("SET k refused").starts_with("-MISCONF"));
  CHECK(client("GET k") == R"("v")");
  CHECK(client("SHUTDOWN") == "-ERR Errors trying to SHUTDOWN. Check logs.");
  CHECK(read_file(snapshot) == backup);

  fs::remove(snapshot);
  CHECK(eventually([&] { return client("SET later v") == "+OK"; }));
  server.stop(SIGKILL);
  server.start();
  CHECK(server.connect()("EXISTS k later") == "2");
}

TEST_CASE("with no log, a snapshot that fails stops writes, and the server does not exit with 0") {
  const TempDir dir;
  const int port = free_port();
  Process server({program("cellar-server"), "--port", std::to_string(port), "--dir", dir.path(), "--appendonly", "no"});
  REQUIRE(eventually([&] { return contains(server.out(), "ready to accept"); }));
  Client client(port);
  const std::string obstacle = dir / "cellar.snapshot.tmp";
  const auto fail_to_save = [&] {
    CHECK(client("SET k v") == "+OK");
    fs::create_directories(obstacle + "/x");
    CHECK(client("SAVE").starts_with("-ERR the snapshot failed"));
  };

  fail_to_save();
  CHECK(contains(client("SET k refused"), "MISCONF writes are refused until a snapshot succeeds"));
  CHECK(client("GET k") == R"("v")");
  CHECK(client("PING") == "+PONG");
  CHECK(client("CONFIG SET stop-writes-on-bgsave-error no") == "+OK");
  CHECK(client("SET k allowed") == "+OK");
  CHECK(client("CONFIG SET stop-writes-on-bgsave-error yes") == "+OK");
  fs::remove_all(obstacle);
  CHECK(eventually([&] { return client("SET k again") == "+OK"; }));

  fail_to_save();
  client.send(encode(split("SHUTDOWN NOSAVE")));
  CHECK(server.wait() == 1);
  CHECK(contains(server.err(), "changes are lost"));
}

TEST_CASE("a lock on the folder's lock file, such as another machine's over NFS, stops the start") {
  const TempDir dir;
  const Finished refused = run({"flock", dir / "cellar.lock", program("cellar-server"), "--port",
                                std::to_string(free_port()), "--dir", dir.path()});
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "is in use by another Cellar"));
}

}  // namespace cellar::test

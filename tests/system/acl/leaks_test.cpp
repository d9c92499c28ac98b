// Passwords stay out of what other users of the machine, and other clients, can see.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

std::string command_line_of(const Process& process) {
  std::string line = read_file("/proc/" + std::to_string(process.pid()) + "/cmdline");
  std::replace(line.begin(), line.end(), '\0', ' ');
  return line;
}

mode_t mode_of(const std::string& path) {
  struct stat facts = {};
  stat(path.c_str(), &facts);
  return facts.st_mode & ACCESSPERMS;
}

TEST_CASE("passwords leave the server's command line, and CONFIG GET does not show them") {
  TestServer primary({"--requirepass", "secret"});
  TestServer replica(
      {"--RequirePass", "secret2", "--masterauth=secret", "--replicaof", "127.0.0.1", std::to_string(primary.port())});
  CHECK(contains(command_line_of(replica.process()),
                 " --RequirePass ******* --masterauth=****** --replicaof 127.0.0.1 "));
  Client client = replica.connect();
  REQUIRE(client("AUTH secret2") == "+OK");
  CHECK_FALSE(contains(client("CONFIG GET *"), "secret"));
  CHECK(client("CONFIG GET masterauth") == R"-(["masterauth", "(redacted)"])-");

  client("REPLICAOF NO ONE");
  CHECK(client("CONFIG SET masterauth (redacted)") == "+OK");
  client("REPLICAOF 127.0.0.1 " + std::to_string(primary.port()));
  CHECK(eventually([&] { return contains(client("INFO replication"), "master_link_status:up"); }));
  client("CONFIG SET masterauth ''");
  CHECK(client("CONFIG GET masterauth") == R"(["masterauth", ""])");
}

TEST_CASE("passwords leave the command line of the cellar program") {
  TestServer server({"--requirepass", "secret"});
  const TestServer source({"--requirepass", "secret2"});
  const std::string target = "127.0.0.1:" + std::to_string(server.port());
  const Request logins[] = {{"-u", "redis://" + target, "-a", "secret"},
                            {"-u", "redis://" + target, "-asecret"},
                            {"-u", "redis://default:secret@" + target}};
  const Request& login = logins[GENERATE(0, 1, 2)];
  Request command = {program("cellar"), "migrate", "--from=redis://secret2@127.0.0.1:" + std::to_string(source.port())};
  command.insert(command.end(), login.begin(), login.end());
  server.process().signal(SIGSTOP);
  Process tool(command);
  CHECK(eventually([&] {
    const std::string line = command_line_of(tool);
    return contains(line, "--from=redis://*******@127.0.0.1") && contains(line, target) && !contains(line, "secret");
  }));
  server.process().signal(SIGCONT);
  CHECK(tool.wait() == 0);
}

TEST_CASE("a file that anyone could read becomes private when a password is written to it") {
  const TempDir dir;
  const std::string settings = dir / "cellar.conf";
  const std::string users = dir / "users.acl";
  write_file(settings, "aclfile " + users + "\nport 0\nunixsocket " + dir / "s" + "\ndir " + dir / "data");
  write_file(users, "");
  for (const std::string& file : {settings, users}) chmod(file.c_str(), 0644);
  const Process server({program("cellar-server"), settings});
  REQUIRE(eventually([&] { return contains(server.out(), "ready to accept"); }));
  Client client(dir / "s");
  CHECK((client("CONFIG REWRITE") == "+OK" && client("ACL SAVE") == "+OK"));
  CHECK((mode_of(settings) == 0644 && mode_of(users) == 0644));

  write_file(settings + ".new", "");
  REQUIRE(link((settings + ".new").c_str(), (dir / "old draft").c_str()) == 0);
  client("CONFIG SET masterauth secret");
  client("ACL SETUSER ann >secret");
  CHECK((client("CONFIG REWRITE") == "+OK" && client("ACL SAVE") == "+OK"));
  CHECK((mode_of(settings) == 0600 && mode_of(users) == 0600));
  CHECK(contains(read_file(settings), "masterauth secret\n"));
  CHECK(read_file(dir / "old draft").empty());
}

}  // namespace
}  // namespace cellar::test

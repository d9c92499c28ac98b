// Passwords, users and protected mode. What Redis has too is compared with it in tests/system/session and
// tests/system/redis.
#include <arpa/inet.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "base/text.h"
#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

// From sha256sum.
const std::string kHashOfSecret = "2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b";

// Logged in as a new user with these rules.
Client user_with(const TestServer& server, const std::string& name, const std::string& rules) {
  Client client = server.connect();
  REQUIRE(client("ACL SETUSER " + name + " reset on >secret " + rules) == "+OK");
  REQUIRE(client("AUTH " + name + " secret") == "+OK");
  return client;
}

bool has_word(const Value& list, std::string_view word) {
  return std::any_of(list.elements.begin(), list.elements.end(), [&](const Value& each) { return each.text == word; });
}

// A request of the right length for each command and subcommand, with its entry in COMMAND. Those for a cluster's peers
// come apart.
std::vector<std::pair<Request, Value>> whole_table(Client& client, bool for_peers = false) {
  std::vector<std::pair<Request, Value>> table;
  for (const Value& name : ask(client, "COMMAND LIST").elements) {
    const Value info = client.call({"COMMAND", "INFO", name.text})[0];
    if (name.text.starts_with("cpeer|") != for_peers || name.text == "cpeer|help") continue;
    Request request;
    for (const std::string_view word : cellar::split(name.text, "|")) request.emplace_back(word);
    const auto length = static_cast<size_t>(std::abs(info[1].integer()));
    if (!info[9].elements.empty() && length > 1) continue;  // only its subcommands can be run
    request.resize(length, "1");
    // These write only with more words.
    if (name.text == "bitfield") request.insert(request.end(), {"SET", "u1", "1", "1"});
    if (name.text == "sort" || name.text == "georadius" || name.text == "georadiusbymember") {
      request.insert(request.end(), {"STORE", "1"});
    }
    table.emplace_back(request, info);
  }
  REQUIRE(table.size() > (for_peers ? 15 : 240));
  return table;
}

TEST_CASE("every command but the log-in ones is refused to a client that has not logged in") {
  const TestServer server({"--requirepass", "secret"});
  Client admin = server.connect();
  admin("AUTH secret");
  Client stranger = server.connect();
  for (const auto& [request, info] : whole_table(admin)) {
    const std::string name = info[0].text;
    CAPTURE(name);
    const bool logs_in_or_out = name == "auth" || name == "hello" || name == "quit" || name == "reset";
    CHECK(has_word(info[2], "no_auth") == logs_in_or_out);
    if (logs_in_or_out) continue;
    const Value reply = stranger.call(request);
    CHECK((reply.is_error() && reply.text.ends_with("NOAUTH Authentication required.")));
  }
  CHECK(admin("DBSIZE") == "0");
}

TEST_CASE("no user may send what is for a cluster's peers") {
  const TestServer server;
  Client admin = server.connect();
  for (const auto& [request, info] : whole_table(admin, true)) {
    CHECK_THAT(admin.call(request).text,
               says(request[1] == "hello" ? "cluster support disabled" : "only another node"));
  }
}

TEST_CASE("every write is refused to a read-only user, also in a transaction and in a script") {
  const TestServer server;
  Client admin = server.connect();
  const auto table = whole_table(admin);
  for (const char* line : {"SET 1 1", "CPUT 1 1 f:1 1"}) admin(line);
  const auto changes = [&] {
    const std::string info = ask(admin, "INFO persistence").text;
    const size_t start = info.find("rdb_changes_since_last_save");
    return info.substr(start, info.find('\r', start) - start);
  };
  const std::string before = changes();

  Client reader = user_with(server, "reader", "~* &* +@read +@transaction +eval");
  Client looker = user_with(server, "looker", "%R~* +@all");
  size_t writes = 0;
  for (const auto& [request, info] : table) {
    CAPTURE(info[0].text);
    if (!has_word(info[2], "write")) {
      // Nor does a write hide among the commands that such a user may run.
      if (has_word(info[6], "@read")) CHECK(!reader.call(request).text.starts_with("NOPERM"));
      continue;
    }
    ++writes;
    const std::string refusal = "User reader has no permissions to run the '" + info[0].text + "' command";
    CHECK(reader.call(request).text == "NOPERM " + refusal);
    reader("MULTI");
    CHECK(reader.call(request).text == "NOPERM " + refusal);
    CHECK(reader("EXEC").starts_with("-EXECABORT"));
    Request script = {"EVAL", "return redis.pcall(unpack(ARGV))", "0"};
    script.insert(script.end(), request.begin(), request.end());
    if (!has_word(info[2], "noscript")) CHECK(reader.call(script).text == "ERR ACL failure in script: " + refusal);

    // The first four name no key, and Redis lets whoever may read a key run the others.
    const std::set<std::string> exempt = {"flushall", "flushdb", "swapdb", "function", "pfdebug", "xreadgroup"};
    if (!exempt.contains(request[0])) CHECK(looker.call(request).text == "NOPERM No permissions to access a key");
  }
  CHECK(writes > 85);
  CHECK(changes() == before);
}

TEST_CASE("key patterns match table names, and CTABLE LIST shows only what may be read") {
  const TestServer server;
  Client admin = server.connect();
  for (const std::string name : {"app1", "app2", "log", "pay", "ref"}) admin("CPUT " + name + " r f:c 1");
  Client client = user_with(server, "app", "+@all ~app* %W~log (+@read %R~ref)");
  CHECK(client("CTABLE LIST") == R"(["app1", "app2", "ref"])");
  CHECK(client("CVAL ref r f:c") == "\"1\"");

  size_t checked = 0;
  for (auto [request, info] : whole_table(admin)) {
    if (!has_word(info[6], "@table") || request[0] == "ckey" || request.back() == "help" || request.back() == "list") {
      continue;
    }
    *std::find(request.begin(), request.end(), "1") = "pay";
    CAPTURE(request);
    CHECK(client.call(request).text == "NOPERM No permissions to access a key");
    ++checked;
  }
  CHECK(checked >= 21);

  for (const char* blind :
       {"CPUT log r f:c IF f:d WHERE", "CAPPEND log r f:c if", "CEXPIRE log r f:c EX 9", "CDEL log r FAMILY if",
        "CMUTATE log r PUT f:c INCRBY APPEND f:d IF", "CDELRANGE log PREFIX where"}) {
    CAPTURE(blind);
    CHECK(!ask(client, blind).is_error());
  }
  for (const char* telling :
       {"CGET log r", "CSCAN log", "CKEY BUCKET pay r", "CINCRBY log r f:n 0", "CINCRBYFLOAT log r f:n 0",
        "CPUT log r f:c 1 IF f:c EQ 1", "CPUT log r f:d 1 DEL f:e IF f:c EQ 1", "CAPPEND log r f:c x IF f:c EQ 1",
        "CMUTATE log r INCRBY f:n 0", "CMUTATE log r INCRBYFLOAT f:n 0", "CMUTATE log r PUT f:c 1 IF f:c EQ 1",
        "CAGG log ROWS", "CDEL log r ALL IF f:c EQ 1", "CEXPIRE log r f:c EX 9 IF f:c EQ 1",
        "CDELRANGE log WHERE f:c EQ 1"}) {
    CAPTURE(telling);
    CHECK(client(telling).starts_with("-NOPERM"));
    CHECK(!ask(admin, telling).is_error());
  }
}

TEST_CASE("a change of rules reaches clients that are queuing, blocked, subscribed or monitoring") {
  const TestServer server;
  Client admin = server.connect();
  Client queuing = user_with(server, "a", "+@all ~* &*");
  for (const char* line : {"MULTI", "SET mine 1", "SET other 1"}) queuing(line);
  Client blocked = user_with(server, "b", "+@all ~* &*");
  blocked.send("BLPOP other 0\r\n");
  Client still_blocked = user_with(server, "c", "+@all ~* &*");
  still_blocked.send("BLPOP mine 0\r\n");
  Client subscriber = user_with(server, "d", "+@all ~* &*");
  subscriber("SUBSCRIBE mine");
  Client lapsed = user_with(server, "e", "+@all ~* &*");
  lapsed("PSUBSCRIBE m*");
  REQUIRE(eventually([&] { return contains(admin("INFO clients"), "blocked_clients:2"); }));

  for (const std::string name : {"a", "b", "c", "d", "e"}) {
    admin("ACL SETUSER " + name + " resetkeys ~mine resetchannels &mine");
  }
  CHECK(queuing("EXEC") == "-EXECABORT Transaction discarded because of: NOPERM No permissions to access a key");
  CHECK(admin("EXISTS mine other") == "0");
  for (const char* line : {"RPUSH other x", "RPUSH mine y", "PUBLISH mine z"}) admin(line);
  CHECK(blocked.read().text == "NOPERM No permissions to access a key");
  CHECK(admin("LLEN other") == "1");
  CHECK(still_blocked.read().str() == R"(["mine", "y"])");
  CHECK(subscriber.read()[2].text == "z");
  CHECK(lapsed.read_to_end().empty());

  CHECK(queuing("MONITOR") == "+OK");
  admin("ACL SETUSER a -monitor");
  CHECK(queuing.read_to_end().empty());
  CHECK(contains(blocked("CLIENT INFO"), " user=b "));
  CHECK(admin("CLIENT KILL USER b") == "1");
  CHECK(blocked.read_to_end().empty());
  CHECK(still_blocked("ACL DELUSER c d") == "2");
  CHECK((still_blocked.read_to_end().empty() && subscriber.read_to_end().empty()));
}

TEST_CASE("a password joined to its setting by = is not repeated in the error") {
  const TempDir folder;
  write_file(folder / "cellar.conf", "requirepass=secret");
  const Finished refused = run({"timeout", "60", program("cellar-server"), folder / "cellar.conf", "--port",
                                std::to_string(free_port()), "--dir", folder / "data"});
  CHECK(contains(refused.err, "unknown setting 'requirepass=...'"));
  CHECK_FALSE(contains(refused.err, "secret"));
}

TEST_CASE("a password is in no reply, file or log") {
  const TempDir folder;
  write_file(folder / "users.acl", "");
  write_file(folder / "cellar.conf", "slowlog-log-slower-than 0\nloglevel debug\naclfile " + folder / "users.acl");
  const std::string port = std::to_string(free_port());
  Process server({program("cellar-server"), folder / "cellar.conf", "--port", port, "--dir", folder / "data"});
  REQUIRE(eventually([&] { return contains(server.out(), "ready to accept"); }));
  Client monitor(std::stoi(port));
  Client client(std::stoi(port));
  monitor("MONITOR");
  for (const char* line :
       {"CONFIG SET timeout 0 REQUIREPASS secret", "CONFIG SET requirepass secret timeout",
        "CONFIG SET requirepas secret", "AUTH secret", "AUTH secret secret", "AUTH default secret extra",
        "HELLO 2 AUTH default secret", "HELLO 2 AUTH secret", "ACL SETUSER u on >secret2", "ACL SETUSER u secret",
        "ACL DRYRUN u AUTH secret", "COMMAND GETKEYS AUTH secret", "CONFIG SET requirepass two secret", "MULTI",
        "AUTH secret", "ACL SETUSER u >secret3", "EXEC"}) {
    client(line);
  }
  CHECK(client("CONFIG REWRITE") == "+OK");
  CHECK(client("ACL SAVE") == "+OK");
  CHECK(ask(client, "CONFIG GET requirepass")[1].text == "#" + kHashOfSecret);
  std::string seen = read_file(folder / "cellar.conf") + read_file(folder / "users.acl");
  for (const char* line : {"SLOWLOG GET -1", "ACL LIST", "INFO all", "CLIENT LIST", "ECHO last"}) seen += client(line);
  while (!seen.ends_with(R"("ECHO" "last")")) seen += monitor.read().text;
  CHECK(contains(seen, R"-("AUTH" "(redacted)")-"));
  CHECK(contains(seen, R"-("REQUIREPASS", "(redacted)")-"));
  CHECK_FALSE(contains(seen + server.out() + server.err(), "secret"));

  const TestServer restarted({"--requirepass", "#" + kHashOfSecret});
  Client later = restarted.connect();
  CHECK(later("AUTH #" + kHashOfSecret).starts_with("-WRONGPASS"));
  CHECK(later("AUTH secret") == "+OK");
}

TEST_CASE("the ACL file is read as people save it, and is replaced whole or not at all") {
  const TempDir folder;
  const std::string file = folder / "users.acl";
  write_file(file,
             "\xEF\xBB\xBF# staff\r\n\r\nuser ann\ton  >secret ~a* +@all -@geo (+get ~b*)\r\nuser bob on nopass +ping");
  chmod(file.c_str(), 0640);
  TestServer server({"--aclfile", file, "--requirepass", "other"});
  Client ann = server.connect();
  Client bob = server.connect();
  CHECK(ann("PING").starts_with("-NOAUTH"));
  CHECK((ann("AUTH ann secret") == "+OK" && bob("AUTH bob any") == "+OK"));
  CHECK(ann(R"-(ACL SETUSER cy on ">a b" '%R~"q' %W~x) &c +select|1 "(+config -config|set ~*)")-") == "+OK");
  const std::string users = ann("ACL LIST");

  const std::pair<const char*, const char*> mistakes[] = {
      {"user ann on\nuser bob on secret\n", "line 2: rule 2: Syntax error"},
      {"user ann <secret", "line 1: rule 1: The password you are trying to remove"},
      {"user ann +nosuch", "Unknown command"},
      {"ann on >secret", "expected the word user"},
      {"user ann (secret", "no closing parenthesis"},
      {"user ann\nuser ann", "defined twice"},
      {"user default on nopass", "but requirepass is set"},
      {"\xFF\xFEu", "UTF-16"}};
  for (const auto& [text, cause] : mistakes) {
    write_file(file, text);
    const std::string refusal = ann("ACL LOAD");
    const Finished start = run({program("cellar-server"), "--port", "0", "--unixsocket", folder / "s", "--dir",
                                folder / "data", "--aclfile", file, "--requirepass", "other"});
    CAPTURE(refusal, start.err);
    CHECK((contains(refusal, cause) && start.status == 1 && contains(start.err, cause)));
    CHECK(!contains(refusal + start.err, "secret"));
    CHECK(ann("ACL LIST") == users);
  }

  CHECK(ann("ACL SAVE") == "+OK");
  struct stat saved = {};
  stat(file.c_str(), &saved);
  CHECK((saved.st_mode & 0777) == 0640);
  CHECK(ann("ACL LOAD") == "+OK");
  CHECK(ann("ACL LIST") == users);
  CHECK(bob("PING") == "+PONG");

  write_file(file, "user ann on >secret +@all");
  CHECK(ann("ACL LOAD") == "+OK");
  CHECK(bob.read_to_end().empty());
  unlink(file.c_str());
  CHECK(contains(ann("ACL LOAD"), "No such file"));
  CHECK(ann("ACL SAVE") == "+OK");
  CHECK(contains(ann("CONFIG SET aclfile " + folder / "other"), "immutable"));
  server.stop(SIGTERM);
  server.start();
  CHECK(server.connect()("AUTH ann secret") == "+OK");
  CHECK(server.connect()("AUTH other") == "+OK");
}

TEST_CASE("a client may send and leave unread only a little until it has logged in") {
  const TestServer server({"--requirepass", "secret"});
  for (const auto& [bytes, what] : {std::pair("*11\r\n", "multibulk"), std::pair("*1\r\n$16385\r\n", "bulk")}) {
    Client stranger = server.connect();
    stranger.send(bytes);
    CHECK(stranger.read_to_end() == "-ERR Protocol error: unauthenticated " + std::string(what) + " length\r\n");
  }

  Client eager = server.connect();
  eager.send(encode({"AUTH", "secret"}) + encode({"SET", "k", std::string(20000, 'v')}) + encode(Request(12, "DEL")));
  for (const char* reply : {"+OK", "+OK", "0"}) CHECK(eager.read().str() == reply);

  const Client deaf = server.connect();
  std::string requests;
  for (int i = 0; i < 10000; ++i) requests += "HELLO\r\n";
  // Their replies come to 200 MB, which is within the limit for other clients.
  CHECK_THROWS([&] {
    for (int i = 0; i < 100; ++i) deaf.send(requests);
    eventually([&] { return deaf.send("\r\n"), false; });
  }());
  CHECK(eager("STRLEN k") == "20000");
}

TEST_CASE("timeout closes idle clients, but not those that wait for something") {
  const TestServer server({"--timeout", "2", "--threads", "1"});
  Client blocked = server.connect();
  blocked.send("BLPOP list 0\r\n");
  Client subscriber = server.connect();
  subscriber("SUBSCRIBE news");
  for (int rounds = 0; rounds < 2; ++rounds) CHECK(server.connect().read_to_end().empty());
  CHECK(server.connect()("RPUSH list x") == "1");
  CHECK(blocked.read()[1].text == "x");
  CHECK(server.connect()("PUBLISH news x") == "1");
}

TEST_CASE("tcp-keepalive sets the kernel's timer on new connections") {
  const TestServer server;
  // The kernel lists the server's end as: local address, remote address, state, queues, timer. Keep-alive's is 02.
  const auto has_timer = [&](Client& client, std::string_view timer) {
    const std::string info = ask(client, "CLIENT INFO").text;
    const int port = std::stoi(info.substr(info.find(':') + 1));
    const std::string entry =
        fmt::format("0100007F:{:04X} 0100007F:{:04X} 01 00000000:00000000 {}:", server.port(), port, timer);
    return eventually([&] { return contains(run({"cat", "/proc/net/tcp"}).out, entry); });
  };
  Client probed = server.connect();
  CHECK(has_timer(probed, "02"));
  probed("CONFIG SET tcp-keepalive 0");
  Client left_alone = server.connect();
  CHECK(has_timer(left_alone, "00"));
}

// The first reply to a client whose address is not the machine's usual one.
std::string count_from_elsewhere(int port) {
  const int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in from = {AF_INET, 0, {htonl(INADDR_LOOPBACK + 1)}};
  const sockaddr_in to = {AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  REQUIRE(bind(client, reinterpret_cast<const sockaddr*>(&from), sizeof from) == 0);
  REQUIRE(connect(client, reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0);
  send(client, "INCR n\r\n", 8, MSG_NOSIGNAL);
  std::string reply(512, '\0');
  reply.resize(static_cast<size_t>(std::max<ssize_t>(recv(client, reply.data(), reply.size(), 0), 0)));
  close(client);
  return reply;
}

TEST_CASE("protected mode turns other addresses away until there is a password") {
  const TestServer server;
  Client local = server.connect();
  CHECK(count_from_elsewhere(server.port()).starts_with("-DENIED Cellar is running in protected mode"));
  local("CONFIG SET requirepass secret");
  CHECK(count_from_elsewhere(server.port()).starts_with("-NOAUTH"));
  local("CONFIG SET requirepass '' protected-mode no");
  CHECK(count_from_elsewhere(server.port()) == ":1\r\n");
}

}  // namespace
}  // namespace cellar::test

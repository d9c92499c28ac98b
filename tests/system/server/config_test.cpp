// Starting on Redis's arguments and files, and the settings that come with those.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "server/config/redis_settings.h"
#include "tests/support/keyspace.h"
#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

// A server whose first arguments the test chooses. The port and the folder are its own, whatever those say.
class Configured {
 public:
  explicit Configured(const Request& first, const Request& last = {}, std::string_view input = {})
      : process_(command(first, last), input) {
    const bool is_ready =
        eventually([&] { return !process_.running() || contains(process_.out(), "ready to accept"); });
    INFO(process_.err());
    REQUIRE((is_ready && process_.running()));
  }

  Client connect() const { return Client(port_); }
  Process& process() { return process_; }

 private:
  Request command(Request words, const Request& last) const {
    if (words.empty() || words[0] != "env") words.insert(words.begin(), program("cellar-server"));
    words.insert(words.end(), {"--port", std::to_string(port_), "--bind", "127.0.0.1", "--dir", folder_.path()});
    words.insert(words.end(), last.begin(), last.end());
    return words;
  }

  TempDir folder_;
  int port_ = free_port();
  Process process_;
};

std::string setting_of(Commander& server, const std::string& name) {
  return server.call({"CONFIG", "GET", name}).field(name).text;
}

// Why a server with these arguments does not start.
std::string refusal_of(Request arguments) {
  const TempDir folder;
  arguments.insert(arguments.begin(), program("cellar-server"));
  arguments.insert(arguments.end(), {"--port", std::to_string(free_port()), "--dir", folder.path()});
  const Finished finished = run(arguments);
  CHECK(finished.status == 1);
  return finished.err;
}

TEST_CASE("the stock files of Redis and Valkey start a server") {
  const TempDir folder;
  Request files = {"/etc/redis/redis.conf",
                   std::filesystem::path(redis_program("redis-server")).parent_path() / "../etc/redis.conf",
                   source_path("../shared/data/valkey.conf")};
  std::erase_if(files, [](const std::string& file) { return access(file.c_str(), R_OK) != 0; });
  if (files.empty()) return skip("no stock file can be read");
  for (const std::string& file : files) {
    CAPTURE(file);
    const Configured server({file}, {"--daemonize", "no", "--logfile", "", "--pidfile", folder / "missing/pid"});
    Client client = server.connect();
    CHECK(client("SET a 1") == "+OK");
    CHECK(setting_of(client, "hz") == "10");
    CHECK(setting_of(client, "appendonly") == "no");
  }
}

TEST_CASE("every setting that Redis and Valkey have is taken with their default, and shown") {
  Request programs = {redis_program("redis-server")};
  if (const char* folder = std::getenv("CELLAR_VALKEY")) programs.push_back(fmt::format("{}/valkey-server", folder));
  for (const std::string& binary : programs) {
    const TestServer redis({}, binary);
    const Value all = redis.connect().call({"CONFIG", "GET", "*"});
    std::string text;
    for (size_t i = 0; i < all.elements.size(); i += 2)
      text += fmt::format("{} \"{}\"\n", all[i].text, all[i + 1].text);
    const Configured server({"-"}, {}, text);
    const Value ours = server.connect().call({"CONFIG", "GET", "*"});
    for (size_t i = 0; i < all.elements.size(); i += 2) {
      CAPTURE(all[i].text);
      if (all[i].text != "port" && all[i].text != "dir") CHECK(ours.field(all[i].text).text == all[i + 1].text);
    }
  }
}

TEST_CASE("the manual lists every setting that has no effect, and every alias") {
  const std::string manual = read_file(source_path("docs/configuration.md"));
  const auto has = [&](std::string_view name) { return contains(manual, fmt::format("`{}`", name)); };
  for (const Setting& setting : shown_only_settings()) {
    CAPTURE(setting.name);
    CHECK((has(setting.name) || has(fmt::format("{}*", setting.name.substr(0, setting.name.find('-') + 1))) ||
           (setting.name.starts_with("active-defrag-") && has("active-defrag-*"))));
  }
  for (const auto& [alias, name] : setting_aliases()) {
    CAPTURE(alias);
    CHECK(find_setting(alias) == find_setting(name));
    CHECK((has(alias) || contains(alias, "slave") || contains(alias, "ziplist") || contains(alias, "_cpulist")));
  }
}

TEST_CASE("all that cannot be honoured is reported at once, with its place") {
  const TempDir folder;
  write_file(folder / "more.conf", "cluster-enabled yes\ninclude " + folder / "main.conf");
  write_file(folder / "main.conf", "hz 10\nloadmodule json.so\nhz often\ninclude " + folder / "more.conf" +
                                       "\nrename-command NOSUCH x\nuser ann on >secret +nosuch\ninclude gone.conf\n");
  CHECK_THAT(refusal_of({folder / "main.conf", "--maxmemory", "lots"}),
             says("8 settings") && says("main.conf, line 2: loadmodule") && says("line 3: hz") &&
                 says("more.conf, line 1: cluster-enabled") && says("includes itself") && says("no command 'NOSUCH'") &&
                 says("line 6: user: rule 3") && says("cannot read gone.conf") && says("maxmemory:") &&
                 !says("secret"));
}

TEST_CASE("settings come from a file, its includes, standard input and flags, in that order") {
  const TempDir folder;
  write_file(folder / "a.part", "timeout 1\nslowlog-max-len 1\nsave 10 1\nlua-time-limit 70");
  write_file(folder / "b.part", "slowlog-max-len 2\nmaxclients 2\ntcp-keepalive 2");
  write_file(folder / "main.conf",
             fmt::format("dir {0}\ninclude *.part\ninclude {0}/*.none\ntimeout 9\n", folder.path()));
  const Configured server(
      {folder / "main.conf", "--save 60 1", "--tcp-keepalive=4", "--io-threads", "3", "--masterauth", "--x"},
      {"--requirepass hidden", "-"}, "maxclients 30\ntcp-keepalive 3\n");
  Client client = server.connect();
  CHECK(client("AUTH hidden") == "+OK");
  for (const auto& [name, value] : {std::pair("timeout", "9"),
                                    {"slowlog-max-len", "2"},
                                    {"maxclients", "30"},
                                    {"tcp-keepalive", "4"},
                                    {"save", "10 1 60 1"},
                                    {"busy-reply-threshold", "70"},
                                    {"threads", "3"},
                                    {"primaryauth", "(redacted)"}}) {
    CHECK(setting_of(client, name) == value);
  }
  CHECK(client("CONFIG SET slave-priority 5 hz 50 active-defrag-ignore-bytes 1kb") == "+OK");
  CHECK(setting_of(client, "replica-priority") + setting_of(client, "hz") +
            setting_of(client, "active-defrag-ignore-bytes") ==
        "5501024");
  CHECK(ask(client, "CONFIG SET replica-ignore-maxmemory no").is_error());
  Configured without_saves({"--save", "--requirepass hidden", "--user", "ann on >secret"});
  const std::string listed = read_file(fmt::format("/proc/{}/cmdline", without_saves.process().pid()));
  CHECK((!contains(listed, "hidden") && !contains(listed, "secret")));
}

TEST_CASE("CONFIG REWRITE keeps users, renamed commands, and changes to what an include sets") {
  const TempDir folder;
  write_file(folder / "part", "save 10 1\nlua-time-limit 70\n");
  write_file(folder / "main.conf",
             "busy-reply-threshold 1\nrename-command KEYS \"\"\nacl-pubsub-default allchannels\n"
             "user ann on \">two words\" ~a* +get +publish (+set ~b*)\ninclude " +
                 folder / "part");
  for (const bool is_first : {true, false}) {
    const Configured server({folder / "main.conf"});
    Client client = server.connect();
    if (is_first) {
      client("CONFIG SET save \"20 2\" busy-reply-threshold 80 hz 20");
      client("ACL SETUSER bob on nopass resetchannels \"~it's\" +ping");
      REQUIRE(client("CONFIG REWRITE") == "+OK");
    }
    CHECK(setting_of(client, "save") + setting_of(client, "lua-time-limit") + setting_of(client, "hz") == "20 28020");
    CHECK(ask(client, "KEYS *").is_error());
    CHECK(ask(client, "ACL GETUSER bob").field("channels").text.empty());
    CHECK(client("AUTH ann \"two words\"") == "+OK");
    CHECK(client("PUBLISH any 1") + client("SET b 1") + client("GET a") == "0+OKnil");
    CHECK(client("GET b").starts_with("-NOPERM"));
  }
  CHECK(!contains(read_file(folder / "main.conf"), "two words"));
  CHECK_THAT(refusal_of({folder / "main.conf", "--aclfile", folder / "part"}), says("in one place"));
  CHECK_THAT(refusal_of({"--user", "default on nopass +@all", "--requirepass", "x"}), says("nopass, but requirepass"));
}

TEST_CASE("the file that Redis or Valkey has rewritten starts a server with the same users") {
  Request programs = {redis_program("redis-server")};
  if (const auto valkey = valkey_server()) programs.push_back(*valkey);
  for (const std::string& binary : programs) {
    const TempDir folder;
    const int port = free_port();
    write_file(folder / "main.conf", fmt::format("bind 127.0.0.1\nport {}\ndir {}\n", port, folder.path()));
    const Process redis({binary, folder / "main.conf"});
    REQUIRE(eventually([&] { return contains(redis.out(), "eady to accept"); }));
    Client theirs(port);
    REQUIRE(theirs("ACL SETUSER ann on >secret ~a* +@read -cluster +cluster|slots +asking -script|debug (+set ~b*)") ==
            "+OK");
    REQUIRE(theirs("CONFIG REWRITE") == "+OK");

    const Configured server({folder / "main.conf"});
    Client ours = server.connect();
    CHECK_THAT(ours("ACL GETUSER ann"), says("+asking"));
    CHECK_THAT(ours("ACL SETUSER ann -clutser"), says("Unknown command"));
    CHECK(ours("AUTH ann secret") + ours("GET a") + ours("SET b 1") == "+OKnil+OK");
    CHECK(ours("SET a 1").starts_with("-NOPERM"));
  }
  for (const std::string rule : {"db=0,1", "resetdbs"})
    CHECK_THAT(refusal_of({"--user", "ann alldbs " + rule}), says("rule 2: Cellar cannot limit a user"));
}

TEST_CASE("renamed commands and acl-pubsub-default work as in Redis") {
  const Request flags = split(
      "--rename-command CONFIG hidden --rename-command FLUSHALL \"\" --rename-command GET fetch "
      "--rename-command ECHO get --acl-pubsub-default allchannels");
  const TestServer redis(flags, redis_program("redis-server"));
  const TestServer cellar(flags);
  Client theirs = redis.connect();
  Client ours = cellar.connect();
  for (const auto* line :
       {"SET a 1", "GET a", "FETCH a", "HIDDEN GET timeout", "hidden nosuch", "FETCH", "MULTI", "fetch a", "EXEC",
        "EVAL \"return redis.call('fetch', 'a')\" 0", "COMMAND GETKEYS fetch a", "COMMAND INFO flushall config",
        "COMMAND LIST FILTERBY PATTERN flushal*", "ACL SETUSER u +fetch", "ACL SETUSER u on nopass +@all (+ping)",
        "ACL DRYRUN u PUBLISH c m", "ACL SETUSER u resetchannels reset +@all", "ACL DRYRUN u PUBLISH c m"}) {
    CAPTURE(line);
    CHECK(ours(line) == theirs(line));
  }
  for (const auto* line : {"FLUSHALL", "CONFIG GET timeout", "ECHO a"})
    CHECK(ours(line).starts_with("-ERR unknown command"));
  CHECK(ask(ours, "EVAL \"return redis.call('flushall')\" 0").is_error());
  CHECK(contains(ours("HIDDEN HELP"), "REWRITE"));
}

TEST_CASE("a replica of Redis repeats commands that rename-command has hidden from clients") {
  const Request renames = split("--rename-command DEL erase --rename-command SELECT \"\" --rename-command FUNCTION fn");
  Request flags = renames;
  flags.insert(flags.end(), {"--repl-diskless-sync-delay", "0"});
  const TestServer redis(flags, redis_program("redis-server"));
  Client primary = redis.connect();
  primary("FN LOAD \"#!lua name=own\\nredis.register_function('one', function() return 1 end)\"");
  primary("MSET a 1 b 2 c 3");
  const TestServer cellar(replica_of(redis.port(), renames));
  Client replica = cellar.connect();
  REQUIRE(catches_up(replica, primary));
  CHECK(primary("ERASE a") + primary("GETDEL b") == "1\"2\"");
  REQUIRE(catches_up(replica, primary));
  CHECK(replica("KEYS *") == R"(["c"])");
  CHECK(info_field(primary, "sync_full") == "1");
  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  CHECK(replica("FCALL one 0") == "1");
  CHECK(replica("DEL c").starts_with("-ERR unknown command"));
}

TEST_CASE("any number of databases lasts through a crash, a snapshot, a replica and an RDB") {
  TestServer server({"--databases", "300"});
  const TestServer replica(replica_of(server.port(), {"--databases", "400"}));
  const TestServer with_fewer(replica_of(server.port()));
  const auto contents = [](const TestServer& of) {
    Client client = of.connect();
    std::string text;
    for (const int number : {0, 20, 21, 299}) {
      client(fmt::format("SELECT {}", number));
      text += client("KEYS *");
    }
    return text;
  };
  {
    Client client = server.connect();
    Client follower = with_fewer.connect();
    REQUIRE(catches_up(follower, client));
    CHECK(client("SELECT 300") == "-ERR DB index is out of range");
    for (const auto* line : {"SET zero 1", "SWAPDB 0 20", "SELECT 21", "SET gone 1", "FLUSHDB", "RPUSH moved 1",
                             "MOVE moved 299", "SET kept 1", "CPUT t a d:x 1"}) {
      REQUIRE(!ask(client, line).is_error());
    }
    CHECK(catches_up(follower, client));
  }
  const std::string expected = R"([]["zero"]["kept"]["moved"])";
  CHECK(eventually([&] { return contents(replica) == expected; }));
  const TempDir folder;
  REQUIRE(run({"redis-cli", "-p", std::to_string(server.port()), "--rdb", folder / "dump.rdb"}).status == 0);
  CHECK(contents(TestServer({"--databases", "300", "--dir", folder.path()})) == expected);
  for (const int signal : {SIGKILL, SIGTERM}) {
    if (signal == SIGTERM) server.connect()("SAVE");
    server.stop(signal);
    CHECK(run({program("cellar"), "check", server.dir()}).status == 0);
    const Finished refused =
        run({program("cellar-server"), "--dir", server.dir(), "--port", std::to_string(free_port())});
    CHECK_THAT(refused.err, says("databases must be at least 300"));
    server.start();
    CHECK(contents(server) == expected);
  }
  CHECK(TestServer({"--databases", "1"}).connect()("SELECT 1") == "-ERR DB index is out of range");
}

TEST_CASE("collections change form at the encoding limits, as in Redis") {
  if (redis_is_before(7, 2)) return skip("this needs Redis 7.2's sets");
  for (const auto& [entries, bytes] : {std::pair(0, 64), {3, 5}, {600, 300}}) {
    Request flags = {"--set-max-intset-entries", std::to_string(entries / 2 + 1), "--list-max-listpack-size",
                     std::to_string(entries)};
    for (const std::string type : {"hash", "set", "zset"}) {
      flags.insert(flags.end(), {"--" + type + "-max-listpack-entries", std::to_string(entries),
                                 "--" + type + "-max-listpack-value", std::to_string(bytes)});
    }
    const TestServer redis(flags, redis_program("redis-server"));
    TestServer cellar(flags);
    Client theirs = redis.connect();
    {
      Client ours = cellar.connect();
      const auto both = [&](const std::string& line) {
        CAPTURE(line);
        REQUIRE(ours(line) == theirs(line));
      };
      const auto add = [&](const std::string& key, const std::string& element) {
        for (const auto& [command, type] : {std::pair("HSET h{0} {1} {1}", "h"),
                                            {"SADD s{0} {1}", "s"},
                                            {"ZADD z{0} 1 {1}", "z"},
                                            {"RPUSH l{0} {1}", "l"}}) {
          both(fmt::format(fmt::runtime(command), key, element));
          both(fmt::format("OBJECT ENCODING {}{}", type, key));
        }
      };
      for (int i = 0; i <= entries; ++i) {
        add("numbers", std::to_string(i));
        add("words", fmt::format("w{}", i));
        if (i == entries - 1)
          for (const auto* line : {"HGETALL hwords", "SMEMBERS swords", "ZREVRANGE zwords 1 -2"}) both(line);
      }
      for (const int size : {bytes - 1, bytes, bytes - 1, bytes + 1}) add("long", std::string(size, 'x'));
      both("SADD several 1 2 3");
      both("OBJECT ENCODING several");
    }
    cellar.stop(SIGKILL);
    cellar.start(split("--hash-max-listpack-entries 7 --zset-max-listpack-value 2 --set-max-intset-entries 1000"));
    Client ours = cellar.connect();
    CHECK(key_difference(ours, theirs).empty());
  }
}

TEST_CASE("a packed collection stays small enough to save, whatever the limits") {
  TestServer server(
      split("--hash-max-listpack-value 1mb --zset-max-listpack-value 1mb --set-max-intset-entries 100000"));
  Client client = server.connect();
  pipeline(client, 4, [](size_t i) { return fmt::format("HSET h {} {}", i, std::string(50'000, 'x')); });
  pipeline(client, 4, [](size_t i) { return fmt::format("ZADD z 1 {}{}", i, std::string(50'000, 'x')); });
  pipeline(client, 200, [](size_t i) {
    std::string line = "SADD s";
    for (size_t j = 0; j < 100; ++j) line += fmt::format(" {}", (size_t{1} << 40) + i * 100 + j);
    return line;
  });
  CHECK(client("OBJECT ENCODING h") + client("OBJECT ENCODING z") + client("OBJECT ENCODING s") ==
        R"("hashtable""skiplist""hashtable")");
  CHECK(client("SAVE") == "+OK");
}

TEST_CASE("a writable replica keeps following, and its own writes last until a full sync") {
  const TestServer primary_server;
  TestServer replica_server(replica_of(primary_server.port(), {"--slave-read-only", "no"}));
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  primary("SADD shared a");
  REQUIRE(catches_up(replica, primary));
  CHECK(replica("SUNIONSTORE own shared") + replica("SET brief 1 PX 1") + replica("SET both mine") == "1+OK+OK");
  primary("SET both theirs");
  primary("CLIENT KILL TYPE replica");
  primary("SADD shared b");
  REQUIRE(catches_up(replica, primary));
  CHECK(info_field(replica, "slave_repl_offset") == info_field(primary, "master_repl_offset"));
  CHECK(replica("SCARD own") + replica("SCARD shared") + replica("GET both") + primary("EXISTS own") ==
        "12\"theirs\"0");
  CHECK(eventually([&] { return replica("SET other 1") == "+OK" && replica("DBSIZE") == "4"; }));
  CHECK(info_field(primary, "sync_full") == "1");

  // The primary's next change does not fit what the replica has made of the key.
  replica("SET shared text");
  primary("SADD shared c");
  CHECK(eventually([&] { return replica("SCARD shared") == "3"; }));
  CHECK(becomes_equal(replica, primary));

  CHECK(replica("RPUSH list 1") == "1");
  CHECK(replica("CONFIG SET replica-read-only yes") == "+OK");
  CHECK(replica("RPUSH list 2").starts_with("-READONLY"));
  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  CHECK(replica("RPOP list") + replica("SET after 1") == "\"1\"+OK");
  const std::string promoted = everything_in(replica);
  replica_server.stop(SIGKILL);
  replica_server.start({"--replicaof", "no", "one"});
  Client restarted = replica_server.connect();
  CHECK(everything_in(restarted) == promoted);
}

TEST_CASE("a pop on a writable replica waits for a push, there or on the primary") {
  const TestServer primary_server({"--repl-diskless-sync-delay", "0"},
                                  GENERATE(true, false) ? program("cellar-server") : redis_program("redis-server"));
  const TestServer replica_server(replica_of(primary_server.port(), {"--replica-read-only", "no"}));
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  Client popper = replica_server.connect();
  Client mover = replica_server.connect();
  REQUIRE(eventually([&] { return info_field(replica, "master_link_status") == "up"; }));
  const auto block = [&](Client& client, std::string_view line, std::string_view blocked) {
    client.send(encode(split(line)));
    REQUIRE(eventually([&] { return info_field(replica, "blocked_clients") == blocked; }));
  };
  CHECK(popper("BLPOP own 0.01") == "nil");
  block(popper, "BLPOP own 0", "1");
  replica("RPUSH own a");
  CHECK(popper.read().str() == R"(["own", "a"])");

  block(popper, "BLPOP own 0", "1");
  block(mover, "BLMOVE shared own LEFT LEFT 0", "2");
  primary("RPUSH shared b");
  CHECK(mover.read().str() + popper.read().str() == R"("b"["own", "b"])");
  CHECK(replica("DBSIZE") == "0");

  block(popper, "BLPOP own 0", "1");
  replica(fmt::format("REPLICAOF 127.0.0.1 {}", free_port()));
  CHECK(popper.read().text.starts_with("UNBLOCKED"));
}

TEST_CASE("a Redis's replica can be writable too") {
  const TestServer redis({"--repl-diskless-sync-delay", "0"}, redis_program("redis-server"));
  const TestServer cellar(replica_of(redis.port(), {"--replica-read-only", "no"}));
  Client primary = redis.connect();
  Client replica = cellar.connect();
  REQUIRE(eventually([&] { return info_field(replica, "master_link_status") == "up"; }));
  CHECK(replica("RPUSH list own") == "1");
  primary("RPUSH list first");
  REQUIRE(eventually([&] { return replica("LLEN list") == "2"; }));
  primary("CLIENT KILL TYPE replica");
  primary("RPUSH list second");
  CHECK(eventually([&] { return replica("LRANGE list 0 -1") == R"(["own", "first", "second"])"; }));
}

TEST_CASE("with replica-serve-stale-data no, a replica without its link refuses what Redis's does") {
  const Request flags = replica_of(free_port(), {"--replica-serve-stale-data", "no", "--replica-announced", "no"});
  const TestServer redis(flags, redis_program("redis-server"));
  const TestServer cellar(flags);
  Client theirs = redis.connect();
  Client ours = cellar.connect();
  for (const auto* line : {"GET a", "SET a 1", "PING", "DBSIZE", "SELECT 1", "PUBLISH c m", "MULTI", "GET a", "EXEC",
                           "CONFIG GET timeout", "EVAL \"return 1\" 0", "REPLICAOF NO ONE", "GET a"}) {
    CAPTURE(line);
    if (line == std::string_view("GET a"))
      CHECK(info_field(ours, "replica_announced") == info_field(theirs, "replica_announced"));
    CHECK(ours(line) == theirs(line));
  }
}

TEST_CASE("a supervised server stays in the foreground, and tells systemd when it is ready and when it stops") {
  const TempDir folder;
  sockaddr_un address = {AF_UNIX, {}};
  (folder / "notify").copy(address.sun_path, sizeof address.sun_path - 1);
  const int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  REQUIRE(bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  const auto hears = [&](std::string_view state) {
    char message[100] = {};
    return eventually([&] { return recv(listener, message, sizeof message - 1, 0) > 0; }) && contains(message, state);
  };
  Configured server({"env", "NOTIFY_SOCKET=" + folder / "notify", program("cellar-server"), "--supervised", "auto",
                     "--daemonize", "yes"});
  CHECK(hears("READY=1"));
  server.process().signal(SIGTERM);
  CHECK(hears("STOPPING=1"));
  CHECK(server.process().wait() == 0);
  close(listener);
}

TEST_CASE("the settings for signals, the OOM killer and SLOWLOG's entries take effect") {
  TestServer server(split(
      "--appendonly no --shutdown-on-sigint nosave now --oom-score-adj absolute --oom-score-adj-values 900 950 1000 "
      "--slowlog-log-slower-than 0 --slowlog-entry-max-argc 2 --slowlog-entry-max-string-len 2"));
  CHECK(read_file(fmt::format("/proc/{}/oom_score_adj", server.process().pid())) == "900\n");
  for (const int signal : {SIGINT, SIGTERM}) {
    Client client = server.connect();
    client("SET a 1");
    CHECK(ask(client, "SLOWLOG GET 1")[0][3].str() == R"*(["SE... (1 more bytes)", "... (2 more arguments)"])*");
    server.stop(signal);
    server.start();
    CHECK(server.connect()("EXISTS a") == (signal == SIGINT ? "0" : "1"));
  }
}

}  // namespace
}  // namespace cellar::test

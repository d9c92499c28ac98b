// What reaches a replica, and how each role answers.
#include <csignal>
#include <filesystem>

#include "persistence/files/format.h"
#include "server/app/network.h"
#include "server/app/server.h"
#include "tests/support/certificates.h"
#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

void write_all_kinds(Client& client, const std::string& suffix) {
  for (const std::string_view line :
       {"CTABLE CREATE pages{0} BUCKETS 4 SALT FIELDS 1 / FAMILY meta VERSIONS 3",
        "CPUT pages{0} com.example/a meta:title first",
        "CPUT pages{0} com.example/a meta:title second",
        "CPUT pages{0} com.example/a meta:title third",
        "CPUT pages{0} org.example/b meta:title alpha meta:size 7 EX 1000",
        "CINDEX CREATE pages{0} meta:title",
        "CTABLE ALTER pages{0} FAMILY meta VERSIONS 2",
        "CDEL pages{0} org.example/b meta:size",
        "CPUT dropped{0} row f:v gone",
        "CTABLE DROP dropped{0}",
        "SET string{0} hello EX 1000",
        "MSET a{0} 1 b{0} 2 c{0} 3",
        "HSET hash{0} a 1 b 2",
        "RPUSH list{0} a b c",
        "SADD set{0} 1 2 3 4 5 6 7 8",
        "SPOP set{0} 3",
        "ZADD zset{0} 1 a 2 b",
        "XADD stream{0} * f v",
        "RENAME hash{0} renamed{0}",
        "EVAL \"return redis.call('SET', KEYS[1], redis.call('TIME')[2])\" 1 script{0}"}) {
    CAPTURE(line);
    REQUIRE_FALSE(ask(client, fmt::format(fmt::runtime(line), suffix)).is_error());
  }
}

struct Pair {
  explicit Pair(const Request& flags = {})
      : primary_server(flags), replica_server(replica_of(primary_server.port(), flags)) {
    REQUIRE(catches_up(replica, primary));
  }

  TestServer primary_server;
  TestServer replica_server;
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
};

class ShiftedTime final : public TimeSource {
 public:
  explicit ShiftedTime(int64_t shift) : hours(shift) {}
  Timestamp wall() override { return system().wall() + hours * 3600 * kMicrosPerSecond; }
  int64_t elapsed() override { return system().elapsed(); }

  std::atomic<int64_t> hours;
};

Config replica_config(const std::string& dir, int primary_port) {
  Config config = Config::defaults();
  config.port = free_port();
  config.threads = 1;
  config.dir = dir;
  config.primary = {"127.0.0.1", static_cast<size_t>(primary_port)};
  std::signal(SIGPIPE, SIG_IGN);
  return config;
}

}  // namespace

TEST_CASE("every kind of data reaches a replica, and its own replica, by a full sync and by the stream") {
  const Request flags = GENERATE(Request{"--appendfsync", "always"}, Request{"--appendonly", "no", "--save", ""});
  const TestServer first(flags);
  const TestServer second(flags);
  const TestServer third(replica_of(second.port(), flags));
  Client primary = first.connect();
  Client replica = second.connect();
  Client last = third.connect();
  write_all_kinds(primary, "-before");
  write_all_kinds(replica, "-replaced");
  REQUIRE(becomes_equal(last, replica));

  REQUIRE(replica(fmt::format("REPLICAOF 127.0.0.1 {}", first.port())) == "+OK");
  CHECK(becomes_equal(replica, primary));
  write_all_kinds(primary, "-after");
  CHECK(becomes_equal(replica, primary));
  CHECK(becomes_equal(last, primary));
  CHECK(replica("EXISTS string-before string-after string-replaced") == "2");
  CHECK(replica("CSCAN pages-after BY meta:title KEYSONLY") == R"(["0", ["org.example/b", "com.example/a"]])");
  const std::string cursor = ask(primary, "CSCAN pages-before KEYSONLY COUNT 1")[0].text;
  CHECK(ask(replica, "CSCAN pages-before KEYSONLY CURSOR " + cursor)[1].str() == R"(["org.example/b"])");
  CHECK(info_field(primary, "sync_full") == "1");
  CHECK(std::filesystem::is_empty(second.dir()) == (flags[0] == "--appendonly"));
}

TEST_CASE_METHOD(Pair, "a replica refuses writes however they come, and takes them once promoted") {
  const std::string refusal = "READONLY You can't write against a read only replica.";
  for (const char* write : {"SET k v", "CPUT t r f:v x", "FLUSHALL", "BLPOP list 0", "CTABLE CREATE t"}) {
    CHECK(replica(write) == "-" + refusal);
  }
  CHECK(contains(replica("EVAL \"return redis.call('SET', 'k', 'v')\" 0"), refusal));
  CHECK(replica("EVAL \"return redis.call('EXISTS', 'k')\" 0") == "0");
  CHECK(replica("MULTI") == "+OK");
  CHECK(replica("SET k v") == "-" + refusal);
  CHECK(replica("EXEC").starts_with("-EXECABORT"));
  CHECK(replica("WAIT 0 0").starts_with("-ERR WAIT cannot be used with replica instances"));
  CHECK(ask(replica, "HELLO").field("role").text == "replica");

  const std::string offset = info_field(primary, "master_repl_offset");
  CHECK(primary("WAIT 1 0") == "1");
  CHECK(replica("ROLE") ==
        fmt::format(R"(["slave", "127.0.0.1", {}, "connected", {}])", primary_server.port(), offset));
  CHECK(primary("ROLE") ==
        fmt::format(R"(["master", {0}, [["127.0.0.1", "{1}", "{0}"]]])", offset, replica_server.port()));
  CHECK(contains(primary("CLIENT LIST TYPE replica"), "flags=S"));
  CHECK(replica(fmt::format("SLAVEOF 127.0.0.1 {}", primary_server.port())) ==
        "+OK Already connected to specified master");
  CHECK(replica("REPLICAOF 127.0.0.1 65536") == "-ERR Invalid master port");
  CHECK(replica("REPLICAOF \"a\\r\\nrole:master\" 1") ==
        "-ERR 'a\\r\\nrole:master' is not a host name or an IP address");

  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  CHECK(replica("SET k v") == "+OK");
  CHECK(eventually([&] { return info_field(primary, "connected_slaves") == "0"; }));
}

TEST_CASE_METHOD(Pair, "a replica removes what its primary expires or evicts, and nothing else") {
  CHECK(replica("CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru") == "+OK");
  CHECK(primary("CONFIG SET maxmemory 300kb maxmemory-policy allkeys-random") == "+OK");
  pipeline(primary, 600, [](size_t i) { return fmt::format("SET k{} {}", i, std::string(1000, 'v')); });
  CHECK(primary("CONFIG SET maxmemory 0") == "+OK");
  CHECK(info_field(primary, "evicted_keys") != "0");
  CHECK(becomes_equal(replica, primary));

  const std::string size = primary("DBSIZE");
  CHECK(primary("SET brief v PX 1") == "+OK");
  CHECK_FALSE(ask(primary, "CPUT t r f:v brief PX 1").is_error());
  CHECK(primary("WAIT 1 0") == "1");
  CHECK(eventually([&] { return replica("DBSIZE") == size && info_field(replica, "table_rows") == "0"; }));
  CHECK(info_field(replica, "evicted_keys") == "0");
}

TEST_CASE_METHOD(Pair, "subscribers, watchers and blocked readers of a replica hear from the primary") {
  Client subscriber = replica_server.connect();
  Client reader = replica_server.connect();
  subscriber("SUBSCRIBE news");
  CHECK(replica("PUBLISH news local") == "1");
  CHECK(subscriber.read()[2].text == "local");
  CHECK(replica("WATCH k") == "+OK");
  reader.send(encode(split("XREAD BLOCK 0 STREAMS s $")));
  REQUIRE(eventually([&] { return info_field(replica, "blocked_clients") == "1"; }));

  for (const char* line : {"MULTI", "PUBLISH news changed", "SET k new", "XADD s 1-1 f v", "EXEC"}) primary(line);
  CHECK(subscriber.read()[2].text == "changed");
  CHECK(replica("GET k") == R"("new")");
  CHECK(reader.read().str() == R"([["s", [["1-1", ["f", "v"]]]]])");
  replica("MULTI");
  CHECK(replica("EXEC") == "nil");
}

TEST_CASE("in the stream, a transaction or script is one entry, and its messages come after it") {
  const TestServer server;
  Client client = server.connect();
  Client replica = server.connect();
  REQUIRE(replica.call({"CSYNC", "START", "1", "id", "", "1", std::string(bytes_of(kNoHistory)), "1"}).text == "FULL");
  std::string snapshot;
  for (Value piece; (piece = ask(replica, "CSYNC SNAPSHOT")).type == '$';) snapshot += piece.text;
  const Sequence cut = must(FileHeader::decode(snapshot)).first_sequence;
  for (const char* line : {"MULTI", "PUBLISH news first", "SET a 1", "CPUT t r f:v 1", "EXEC"}) client(line);
  client.call({"EVAL", "redis.call('PUBLISH', 'news', 'second') redis.call('INCR', 'a') redis.call('INCR', 'b')", "0"});

  const std::string piece = ask(replica, fmt::format("CSYNC LOG {}", cut)).text;
  const Frame frame = Frame::decode(piece, 0).value();
  Request entries;
  CHECK(must(frame.for_each_entry([&](Sequence number, EntryKind kind, std::string_view bytes) {
    if (number >= cut) entries.emplace_back(kind == EntryKind::kRecord ? "record" : bytes);
    return Status();
  })));
  CHECK(entries == Request{"record", "\x04newsfirst", "record", "\x04newssecond"});
  CHECK(replica("CSYNC LOG 1000") == "-ERR the log has not reached entry 1000");
}

TEST_CASE_METHOD(Pair, "WAIT and min-replicas-to-write count only replicas that answer") {
  CHECK(primary("CONFIG SET min-replicas-to-write 1 min-replicas-max-lag 1") == "+OK");
  CHECK(eventually([&] { return primary("SET k 1") == "+OK"; }));
  CHECK(primary("WAIT 1 0") == "1");
  CHECK(replica("GET k") == R"("1")");
  CHECK(primary("WAIT 2 10") == "1");

  replica_server.process().signal(SIGSTOP);
  CHECK(eventually([&] { return primary("SET k 2") == "-NOREPLICAS Not enough good replicas to write."; }));
  CHECK(primary("WAIT 1 10") == "0");
  primary.send(encode(split("WAIT 1 0")));
  replica_server.process().signal(SIGCONT);
  CHECK(primary.read().str() == "1");
  CHECK(eventually([&] { return primary("SET k 3") == "+OK"; }));
}

TEST_CASE("a replica that could not save its full sync confirms and accepts nothing until it can") {
  const TestServer primary_server;
  TestServer replica_server;
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  CHECK(replica("SET old 1") == "+OK");
  const std::string obstacle = replica_server.dir() + "/cellar.snapshot.tmp";
  REQUIRE(run({"mkdir", "-p", obstacle + "/x"}).err.empty());
  CHECK(primary("SET k 1") == "+OK");
  CHECK(replica(fmt::format("REPLICAOF 127.0.0.1 {}", primary_server.port())) == "+OK");
  REQUIRE(eventually([&] { return replica_server.connect()("GET k").starts_with("-MISCONF"); }));
  CHECK(primary("WAIT 1 200") == "0");
  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  CHECK(replica("SET z 1").starts_with("-MISCONF"));

  REQUIRE(run({"rm", "-r", obstacle}).err.empty());
  CHECK(replica("SAVE") == "+OK");
  CHECK(replica("SET z 2") == "+OK");
  replica_server.stop(SIGKILL);
  replica_server.start();
  CHECK(replica_server.connect()("EXISTS k z old") == "2");
}

TEST_CASE_METHOD(Pair, "a planned switch needs no full sync, and unblocks those who wait to write") {
  Client popper = primary_server.connect();
  Client waiter = primary_server.connect();
  write_all_kinds(primary, "-first");
  popper.send(encode(split("BLPOP nothing 0")));
  waiter.send(encode(split("WAIT 2 0")));
  REQUIRE(eventually(
      [&] { return contains(primary("CLIENT LIST"), "cmd=wait") && info_field(primary, "blocked_clients") == "1"; }));
  REQUIRE(primary("WAIT 1 0") == "1");

  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  CHECK(primary(fmt::format("REPLICAOF 127.0.0.1 {}", replica_server.port())) == "+OK");
  CHECK(popper.read().text.starts_with("UNBLOCKED"));
  CHECK(waiter.read().text.starts_with("UNBLOCKED"));
  write_all_kinds(replica, "-second");
  CHECK(becomes_equal(primary, replica));
  CHECK(info_field(replica, "sync_full") == "0");
}

TEST_CASE_METHOD(Pair, "a former primary's unseen writes are dropped, not merged") {
  const size_t on_new_primary = GENERATE(0, 3, 50);
  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  pipeline(primary, 4, [](size_t i) { return fmt::format("SET unseen{} v", i); });
  pipeline(replica, on_new_primary, [](size_t i) { return fmt::format("SET new{} v", i); });
  CHECK(primary("CONFIG SET appendfsync always") == "+OK");
  CHECK(primary(fmt::format("REPLICAOF 127.0.0.1 {}", replica_server.port())) == "+OK");
  CHECK(becomes_equal(primary, replica));
  CHECK(replica("SET later v") == "+OK");
  CHECK(replica("WAIT 1 0") == "1");

  primary_server.stop(SIGKILL);
  primary_server.start();
  Client restarted = primary_server.connect();
  CHECK(restarted("KEYS unseen*") == "[]");
  CHECK(everything_in(restarted) == everything_in(replica));
}

TEST_CASE("a replica whose clock is behind gives rising timestamps after promotion") {
  const bool by_stream = GENERATE(false, true);
  const TestServer primary_server;
  Client primary = primary_server.connect();
  const auto newest = [](Client& client) { return ask(client, "CGET t row")[0][1].integer(); };
  if (!by_stream) primary("CPUT t row f:v old");

  const TempDir dir;
  const Config config = replica_config(dir.path(), primary_server.port());
  ShiftedTime time(-1);
  Server server(config, time);
  must(server.start());
  const Network network(server, must(Listener::open_all(config)));
  Client replica(static_cast<int>(config.port));
  REQUIRE(catches_up(replica, primary));
  if (by_stream) primary("CPUT t row f:v old");
  REQUIRE(catches_up(replica, primary));

  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  replica("CPUT t row f:v new");
  CHECK(newest(replica) > newest(primary));
  CHECK(replica("CVAL t row f:v") == R"("new")");
  replica("CPUT t other f:v new");
  CHECK(ask(replica, "CGET t other")[0][1].integer() > newest(primary));
}

TEST_CASE("a replica that restarts with its clock ahead neither hides nor removes live keys") {
  const TestServer primary_server;
  Client primary = primary_server.connect();
  CHECK(primary("SET k v EX 1000") == "+OK");
  const TempDir dir;
  for (const int64_t hours : {0, 2}) {
    const Config config = replica_config(dir.path(), primary_server.port());
    ShiftedTime time(hours);
    Server server(config, time);
    must(server.start());
    const Network network(server, must(Listener::open_all(config)));
    Client replica(static_cast<int>(config.port));
    REQUIRE(catches_up(replica, primary));
    CHECK(replica("GET k") == R"("v")");
    if (hours == 0) continue;
    time.hours = 0;
    CHECK(replica("REPLICAOF NO ONE") == "+OK");
    CHECK(replica("GET k") == R"("v")");
  }
  CHECK(info_field(primary, "sync_full") == "1");
}

TEST_CASE("a replica with no room to save its full sync serves reads, and confirms nothing") {
  const TestServer primary_server;
  TestServer replica_server;
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  CHECK(primary("SET k 1") == "+OK");
  // Every write to this fails for lack of room. The failed snapshot removes it, so the next one works.
  std::filesystem::create_symlink("/dev/full", replica_server.dir() + "/cellar.snapshot.tmp");
  CHECK(replica(fmt::format("REPLICAOF 127.0.0.1 {}", primary_server.port())) == "+OK");
  REQUIRE(eventually([&] { return contains(replica_server.process().out(), "no link to primary"); }));
  CHECK(contains(replica_server.process().out(), "No space left"));
  CHECK(replica("GET k") == R"("1")");
  CHECK(becomes_equal(replica, primary));
}

TEST_CASE("only a user who may replicate can, and no log shows the password") {
  TestServer primary_server({"--requirepass", "default-secret", "--slowlog-log-slower-than", "0"});
  TestServer replica_server(replica_of(primary_server.port(), {"--slowlog-log-slower-than", "0"}));
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  for (const char* line : {"AUTH default-secret", "SET k v", "ACL SETUSER app on >app-secret ~* +@all -@admin",
                           "ACL SETUSER copier on >copier-secret +csync"}) {
    REQUIRE(primary(line) == "+OK");
  }
  for (const auto& [settings, refusal] : {std::pair{"masterauth \"\"", "NOAUTH"},
                                          {"masterauth wrong-secret", "WRONGPASS"},
                                          {"masteruser app masterauth app-secret", "NOPERM"}}) {
    REQUIRE(replica(fmt::format("CONFIG SET {}", settings)) == "+OK");
    CHECK(eventually([&, code = refusal] { return info_field(replica, "master_link_error").starts_with(code); }));
  }
  CHECK(replica("DBSIZE") == "0");
  REQUIRE(replica("CONFIG SET masteruser copier masterauth copier-secret") == "+OK");
  CHECK(becomes_equal(replica, primary));
  CHECK(primary("ACL DELUSER copier") == "1");
  CHECK(eventually([&] { return info_field(replica, "master_link_status") == "down"; }));
  for (const std::string& text : {primary("SLOWLOG GET -1"), replica("SLOWLOG GET -1"), primary_server.process().out(),
                                  replica_server.process().out()}) {
    CHECK_FALSE(contains(text, "-secret"));
  }
}

TEST_CASE("tls-replication carries both kinds of sync, and only from a primary that the replica trusts") {
  const Certificates files;
  const Certificates strangers;
  const int primary_port = free_port();
  const TestServer primary_server(files.server_flags(primary_port));
  Client primary = primary_server.connect();
  write_all_kinds(primary, "-before");
  const int replica_port = free_port();
  Request flags = files.server_flags(replica_port);
  flags.insert(flags.end(), {"--tls-replication", "yes", "--tls-ca-cert-file", strangers / "ca.crt"});
  const TestServer replica_server(replica_of(primary_port, flags));
  Client replica = replica_server.connect();
  CHECK(eventually([&] { return contains(info_field(replica, "master_link_error"), "its certificate is refused"); }));

  REQUIRE(replica("CONFIG SET tls-ca-cert-file " + files / "ca.crt") == "+OK");
  CHECK(becomes_equal(replica, primary));
  write_all_kinds(primary, "-after");
  CHECK(primary.call({"SET", "large", std::string(1 << 20, 'v')}).str() == "+OK");
  CHECK(becomes_equal(replica, primary));
  CHECK(contains(info_field(primary, "slave0"), fmt::format("port={},", replica_port)));
}

TEST_CASE("a replica publishes shard messages, and the keyspace events that it alone is set to") {
  const TestServer server;
  const TestServer follower(replica_of(server.port(), {"--notify-keyspace-events", "KA"}));
  Client primary = server.connect();
  REQUIRE(has_in_sync(primary, 1));
  Client listener = follower.connect();
  listener("SSUBSCRIBE news");
  listener("SUBSCRIBE __keyspace@0__:k");
  primary("SPUBLISH news hello");
  CHECK(listener.read().str() == R"(["smessage", "news", "hello"])");
  primary("SET k v PX 1");
  for (const char* event : {"set", "expire", "expired"}) CHECK(listener.read()[2].text == event);
}

TEST_CASE("a link that cannot work says why") {
  const TestServer redis({"--save", "", "--requirepass", "unknown"}, "redis-server");
  const TestServer server(replica_of(redis.port()));
  Client replica = server.connect();
  const auto says = [&](std::string_view cause) {
    return eventually([&] { return contains(info_field(replica, "master_link_error"), cause); });
  };
  CHECK(says("NOAUTH"));
  CHECK(info_field(replica, "master_link_status") == "down");
  CHECK(replica(fmt::format("REPLICAOF 127.0.0.1 {}", server.port())) == "+OK");
  CHECK(says("NOMASTERLINK"));

  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  CHECK(replica("CSYNC START 2") == "-ERR the replica reads version 2 of the stream, and this Cellar sends version 1");
  CHECK(replica("CSYNC LOG 1") == "-ERR CSYNC START must come first");
  CHECK(replica("CSYNC START 1 id \"\" 1 short 1") == "-ERR a replication id has 20 bytes, and not 5");
}

}  // namespace cellar::test

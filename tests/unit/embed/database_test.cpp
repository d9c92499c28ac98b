// Databases as wholes: their tables, memory, files and servers, and how they behave in a host.
#include <atomic>
#include <csignal>

#include "tests/unit/embed/support.h"

namespace cellar::test {
namespace {

using namespace std::chrono_literals;

// Whether the signal is in one of the masks of a process's or thread's folder in /proc.
bool has_signal(const std::string& folder, const std::string& mask, int signal) {
  const std::string status = run({"cat", folder + "/status"}).out;
  return (std::stoull(status.substr(status.find(mask + ":")).substr(mask.size() + 1), nullptr, 16) >> (signal - 1) &
          1) != 0;
}

TEST_CASE("the library defines tables as the commands do, and either reads the other's files") {
  const TempDir dir;
  {
    Database database = Database::open(dir.path());
    CHECK(database.create_table("t", {.families = {{"f", kAllVersions}, {"g", 5, 2, 24h, true}, {"h"}},
                                      .cache = true,
                                      .strict = true,
                                      .buckets = 4,
                                      .salt = Salt::fields(1, "|")}));
    CHECK_FALSE(database.create_table("t"));
    check_invalid("STRICT", [&] { database.table("t").put("r", "x:a", "v"); });
    database.alter_table("t", {.families = {{.name = "g", .versions = 4}}, .drop_families = {"h"}, .strict = false});
    database.table("t").put("abc|1", "f:a", "from the library", {.timestamp = 5});
    CHECK(database.table("t").bucket_of("abc|1") == 2);  // 0x9001 * 4 / 65536
    check_throws(Error::Code::kStorage, "in use", [&] { Database::open(dir.path()); });
  }
  {
    const std::string socket = dir / "socket";
    Process server({program("cellar-server"), "--dir", dir.path(), "--port", "0", "--unixsocket", socket});
    REQUIRE(eventually([&] { return contains(server.out(), "ready to accept"); }));
    Client client(socket);
    CHECK(client("CGET t abc|1") == R"([["f:a", 5, "from the library"]])");
    client(
        "CTABLE CREATE u BUCKETS 4 SALT FIELDS 1 | CACHE yes FAMILY f VERSIONS ALL "
        "FAMILY g VERSIONS 4 MINVERSIONS 2 TTL 86400 COMPRESS zstd");
    for (const char* field : {"buckets", "salt", "strict", "cache", "families"}) {
      CHECK(ask(client, "CTABLE INFO t").field(field).str() == ask(client, "CTABLE INFO u").field(field).str());
    }
    client("CPUT u r f:a served");
    server.signal(SIGTERM);
    CHECK(server.wait() == 0);
  }
  Database database = Database::open(dir.path());
  CHECK(database.table("u").get("r", "f:a") == "served");
  CHECK(database.truncate_table("u"));
  CHECK(database.table("u").count() == 0);
  CHECK(database.drop_table("t"));
  CHECK_FALSE(database.drop_table("t"));
  CHECK(database.table_names() == std::vector<std::string>{"u"});
}

TEST_CASE("the library refuses a bad definition or folder") {
  Database database = Database::in_memory({.max_tables = 1});
  check_invalid("BUCKETS", [&] { database.create_table("t", {.buckets = 0}); });
  check_invalid("SALT", [&] { database.create_table("t", {.salt = Salt::prefix(0)}); });
  check_invalid("salt", [&] { database.create_table("t", {.salt = {.count = 4}}); });
  check_invalid("at least 1 version", [&] { database.create_table("t", {.families = {{"f", 0}}}); });
  check_invalid("TTL", [&] { database.create_table("t", {.families = {{.name = "f", .ttl = -1s}}}); });
  check_invalid("twice", [&] { database.create_table("t", {.families = {{"f"}, {"f"}}}); });
  check_invalid("no such table", [&] { database.alter_table("t", {}); });
  CHECK(database.create_table("t"));
  check_invalid("max-tables", [&] { database.create_table("u"); });
  check_invalid("in memory", [&] { database.snapshot(); });

  const TempDir dir;
  write_file(dir / "file", "");
  check_invalid("in_memory", [&] { Database::open(""); });
  check_throws(Error::Code::kStorage, "file", [&] { Database::open(dir / "file"); });
  Database::open(dir / "data").table("t");
  write_file(dir / "data/cellar.snapshot", "not a snapshot");
  check_throws(Error::Code::kStorage, "cellar check", [&] { Database::open(dir / "data"); });
}

TEST_CASE("at its memory limit the library evicts cache rows, refuses other writes, and spares other databases") {
  constexpr size_t kLimit = 1 << 20;
  const Eviction eviction =
      GENERATE(Eviction::kLeastRecentlyUsed, Eviction::kLeastOftenUsed, Eviction::kRandom, Eviction::kSoonestToExpire);
  Database limited = Database::in_memory({.memory_limit = kLimit, .eviction = eviction});
  Database other = Database::in_memory();
  const std::string value(2000, 'v');
  for (Database* database : {&limited, &other}) {
    database->create_table("cache", {.cache = true});
    for (int i = 0; i < 1000; ++i) database->table("cache").put(std::to_string(i), "f:", value, {.expiry = 1h});
  }
  CHECK(limited.memory_used() < kLimit * 11 / 10);
  CHECK(limited.table("cache").count() > 300);
  CHECK(other.table("cache").count() == 1000);

  const Table kept = limited.table("kept");
  size_t written = 0;
  check_throws(Error::Code::kMemoryLimit, "1048576", [&] {
    for (; written < 1000; ++written) kept.put(std::to_string(written), "f:", value);
  });
  CHECK(kept.count() == written);
  check_throws(Error::Code::kMemoryLimit, "1048576", [&] { limited.create_table("new"); });
  CHECK_FALSE(limited.create_table("kept"));
  CHECK(limited.table("cache").count() == 0);
  CHECK(kept.erase_range({.from = "2"}) > 0);
  kept.put("room again", "f:", value);
  CHECK(other.table_names().size() == 1);
}

TEST_CASE("handles outlive their database, and say that it is closed") {
  const TempDir dir;
  Database database = Database::open(dir.path(), GENERATE(Durability::kBuffered, Durability::kSynced));
  const Table table = database.table("t");
  for (int i = 0; i < 100; ++i) table.put(std::to_string(i), "f:", "v");
  Scan scan = table.scan();
  Database moved = std::move(database);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  check_throws(Error::Code::kClosed, "closed", [&] { database.table("t"); });
  moved = Database::in_memory();
  check_throws(Error::Code::kClosed, "closed", [&] { table.get("1", "f:"); });
  check_throws(Error::Code::kClosed, "closed", [&] { keys_of(std::move(scan)); });
  moved.close();
  moved.close();
  check_throws(Error::Code::kClosed, "closed", [&] { Server(moved).stop(); });
  CHECK(Database::open(dir.path()).table("t").count() == 100);
}

TEST_CASE("the library's snapshot is a backup, and buffered writes reach the files at a sync or by themselves") {
  const TempDir dir;
  Database database = Database::open(dir / "live", Durability::kBuffered);
  database.table("t").put("r", "f:a", "1");
  database.snapshot();
  std::filesystem::create_directory(dir / "backup");
  std::filesystem::copy(dir / "live/cellar.snapshot", dir / "backup");
  database.table("t").put("r", "f:a", "2");
  database.sync();
  std::filesystem::copy(dir / "live", dir / "copy");
  CHECK(Database::open(dir / "backup").table("t").get("r", "f:a") == "1");
  CHECK(Database::open(dir / "copy").table("t").get("r", "f:a") == "2");

  database.table("t").put("r", "f:a", "3");
  CHECK(eventually([&] {
    const TempDir crashed;
    std::filesystem::copy(dir / "live", crashed.path());
    return Database::open(crashed.path()).table("t").get("r", "f:a") == "3";
  }));

  std::atomic<bool> warned = false;
  Database doomed = Database::open(dir / "gone", Durability::kWritten, {.on_warning = [&](auto) { warned = true; }});
  std::filesystem::remove_all(dir / "gone");
  write_file(dir / "gone", "a file, so that the folder cannot be made again");
  check_throws(Error::Code::kStorage, "snapshot failed", [&] { doomed.snapshot(); });
  CHECK(warned);
}

TEST_CASE("a write that has returned survives kill -9 of the host") {
  const TempDir dir;
  Process host({program("embed_host"), "count", dir.path()});
  REQUIRE(eventually([&] { return contains(host.out(), "\n500\n"); }));
  host.signal(SIGKILL);
  host.wait();
  const std::string out = host.out();
  const int64_t returned = std::count(out.begin(), out.end(), '\n');
  CHECK(std::stoll(Database::open(dir.path()).table("t").get("r", "f:n").value()) >= returned);
}

TEST_CASE("on a full disk the library refuses writes, and keeps all that it accepted") {
  const TempDir dir;
  const Finished host = run(
      {"bash", "-c", "trap '' XFSZ; ulimit -f 200; exec \"$@\"", "bash", program("embed_host"), "count", dir.path()});
  CHECK(host.status == 5);
  CHECK(contains(host.err, "until the disk has room"));
  const auto returned = std::count(host.out.begin(), host.out.end(), '\n');
  CHECK(Database::open(dir.path()).table("t").get("r", "f:n") == std::to_string(returned));
}

TEST_CASE("an embedded server shares the host's data and leaves the host in charge") {
  Database database = Database::in_memory({.memory_limit = 1 << 30});
  const Table table = database.table("t");
  table.put("r", "f:a", "from the host");
  const int port = free_port();
  const std::vector<Setting> settings = {{"port", std::to_string(port)}, {"threads", "2"}};
  Server server(database, settings);
  CHECK(run({"redis-cli", "-p", std::to_string(port), "CVAL", "t", "r", "f:a"}).out == "from the host\n");

  Client client(port);
  client("WATCH t");
  table.put("r", "f:a", "changed");
  client("MULTI");
  client("CPUT t r f:a lost");
  CHECK(client("EXEC") == "nil");
  client("CPUT t r f:a served");
  CHECK(table.get("r", "f:a") == "served");
  CHECK(client("CONFIG SET timeout 100") == "+OK");
  CHECK(client("CONFIG GET maxmemory") == R"(["maxmemory", "1073741824"])");
  CHECK(contains(client("SHUTDOWN NOSAVE"), "embedded"));
  CHECK(contains(client("CONFIG SET appendonly yes"), "embedded"));
  CHECK(contains(client("SAVE"), "no data folder"));

  Database second = Database::in_memory();
  check_invalid("already has a server", [&] { Server(database, settings).stop(); });
  check_throws(Error::Code::kNetwork, "in use", [&] { Server(second, settings).stop(); });
  check_invalid("colour", [&] { Server(second, {{"colour", "blue"}}).stop(); });
  check_invalid("port", [&] { Server(second, {{"port", "70000"}}).stop(); });
  check_invalid("logfile", [&] { Server(second, {{"logfile", "log"}}).stop(); });
  check_invalid("cluster-etcd", [&] { Server(second, {{"cluster-etcd", "http://127.0.0.1:1"}}).stop(); });

  client("CONFIG SET busy-reply-threshold 1");
  client.send(encode({"EVAL", "while true do end", "0"}));
  Client watcher(port);
  REQUIRE(eventually([&] { return contains(watcher("GET k"), "BUSY"); }));
  server.stop();
  CHECK(watcher.read_to_end().empty());

  const Server again(database, settings);
  server.stop();
  Client last(port);
  CHECK(last("CVAL t r f:a") == "\"served\"");
  database.close();
  CHECK(last.read_to_end().empty());
}

TEST_CASE("an embedded server's replies wait for a synced log") {
  const TempDir dir;
  Database database = Database::open(dir.path(), Durability::kSynced);
  const Server server(database, {{"port", "0"}, {"unixsocket", dir / "socket"}});
  Client client(dir / "socket");
  CHECK(client("CONFIG GET appendfsync") == R"(["appendfsync", "always"])");
  CHECK(client("CINCRBY t r f:n 1") == "1");
  CHECK(client("SAVE") == "+OK");
  database.close();
  CHECK(Database::open(dir.path()).table("t").increment("r", "f:n") == 2);
}

TEST_CASE("a replica follows the host's own writes, and an embedded database is never a replica") {
  const TempDir dir;
  Database database = Database::open(dir.path(), Durability::kBuffered);
  database.table("t").put("r", "f:a", "before");
  const std::string port = std::to_string(free_port());
  const Server server(database, {{"port", port}});
  const TestServer replica({"--replicaof", "127.0.0.1", port});
  Client client = replica.connect();
  REQUIRE(eventually([&] { return client("CVAL t r f:a") == "\"before\""; }));
  database.table("t").put("r", "f:a", "after");
  CHECK(eventually([&] { return client("CVAL t r f:a") == "\"after\""; }));
  CHECK(contains(Client(std::stoi(port))(fmt::format("REPLICAOF 127.0.0.1 {}", replica.port())), "embedded"));
}

TEST_CASE("an embedded server can be read-only and need a password") {
  const TempDir dir;
  Database database = Database::in_memory();
  database.table("t").put("r", "f:a", "v");
  const std::vector<Setting> settings = {{"port", "0"}, {"unixsocket", dir / "socket"}, {"aclfile", dir / "users"}};
  check_invalid("users", [&] { Server(database, settings).stop(); });
  write_file(dir / "users", "user default on >secret ~* +@read +@connection\n");
  const Server server(database, settings);
  Client client(dir / "socket");
  CHECK(contains(client("CVAL t r f:a"), "NOAUTH"));
  CHECK(client("AUTH secret") == "+OK");
  CHECK(client("CVAL t r f:a") == "\"v\"");
  CHECK(contains(client("CPUT t r f:a w"), "NOPERM"));
}

TEST_CASE("a host keeps its signals, output, allocator and locale, and may exit with the database open") {
  const TempDir dir;
  write_file(dir / "source", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
  run({"localedef", "--force", "--inputfile", dir / "source", dir / "comma"});  // it warns of the other categories
  const int port = free_port();
  // glibc's newlocale() leaks its copy of LOCPATH, and some libraries call it as they load.
  write_file(dir / "leaks", "leak:__argz_add_sep\n");
  Process host({"env", "--default-signal", "-u", "LC_ALL", "LOCPATH=" + dir.path(), "LANG=C", "LC_NUMERIC=comma",
                "LSAN_OPTIONS=print_suppressions=0:suppressions=" + dir / "leaks", program("embed_host"), "serve",
                dir / "data", std::to_string(port)});
  REQUIRE(eventually([&] { return !host.running() || !host.out().empty(); }));
  REQUIRE(host.running());

  Client client(port);
  CHECK(client("CINCRBYFLOAT t r f:price 0.25") == "\"1.75\"");
  CHECK(client.call({"EVAL", "redis.log(redis.LOG_WARNING, 'x') return tostring(2.5)", "0"}).text == "2.5");
  client("SETRANGE big 4000000 x");
  for (int i = 0; i < 5; ++i) Client(port).send("GET big\r\nGET big\r\nGET big\r\n");  // and hangs up
  CHECK(client("PING") == "+PONG");

  const std::string process = "/proc/" + std::to_string(host.pid());
  CHECK_FALSE(contains(run({"cat", process + "/maps"}).out, "jemalloc"));
  for (const int signal : {SIGPIPE, SIGTERM, SIGINT, SIGXFSZ}) {
    CHECK_FALSE(has_signal(process, "SigCgt", signal));
    CHECK_FALSE(has_signal(process, "SigIgn", signal));
  }
  for (const auto& thread : std::filesystem::directory_iterator(process + "/task")) {
    const bool is_hosts = thread.path().filename() == std::to_string(host.pid());
    CHECK(has_signal(thread.path(), "SigBlk", SIGPIPE) == !is_hosts);
  }

  host.signal(SIGTERM);
  CHECK(host.wait() == 0);
  CHECK(host.out() == "0,5\n");
  INFO(host.err());
  CHECK(host.err().empty());
  CHECK(Database::open(dir / "data").table("t").get("r", "f:last") == "word");
}

TEST_CASE("the example program runs") {
  const Finished example = run({program("cellar-example")});
  CHECK(example.status == 0);
  CHECK(contains(example.out, "https://shop.example.com/offers"));
}

}  // namespace
}  // namespace cellar::test

// What the server makes of the memory and cores that it may use, and how it runs as a daemon.
#include "server/config/resources.h"

#include <csignal>
#include <filesystem>
#include <map>

#include "base/limits.h"
#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

CgroupLimits cgroup_limits(const std::map<std::string, std::string>& files) {
  const TempDir root;
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root / path).parent_path());
    write_file(root / path, text + "\n");
  }
  return CgroupLimits::read(root.path());
}

// Sanitizers bring their own allocator, which reserves terabytes of addresses.
bool lacks_jemalloc() {
  if (contains(run({"ldd", program("cellar-server")}).out, "jemalloc")) return false;
  skip("this build has a sanitizer's allocator");
  return true;
}

// A server under ulimit -v 256 MiB, of which it may use 128 for its heap, and so 48 for data.
class ConfinedServer {
 public:
  explicit ConfinedServer(const std::string& settings) { write_file(dir_ / "conf", "port 0\nthreads 1\n" + settings); }
  ~ConfinedServer() { process.reset(); }  // before its folder goes, which it would make again

  Client start() {
    process.emplace(Request{"bash", "-c", "ulimit -c 0 -s 1024 -v 262144 && exec \"$@\"", "bash",
                            program("cellar-server"), dir_ / "conf", "--unixsocket", dir_ / "s", "--dir", dir_.path()});
    REQUIRE(eventually([&] { return !process->running() || contains(process->out(), "ready to accept"); }));
    return Client(dir_ / "s");
  }
  std::string file() const { return read_file(dir_ / "conf"); }

  std::optional<Process> process;

 private:
  TempDir dir_;
};

// Writes values of 1 MB until one is refused, and returns how many were taken.
size_t write_megabytes(Client& client, const std::string& prefix, size_t most) {
  const std::string value(1'000'000, 'v');
  size_t count = 0;
  while (count < most && !client.call({"SET", prefix + std::to_string(count), value}).is_error()) ++count;
  return count;
}

size_t info_figure(Client& client, const std::string& field) {
  const std::string info = ask(client, "INFO").text;
  return std::stoull(info.substr(info.find("\n" + field + ":") + field.size() + 2));
}

TEST_CASE("the tightest limit of a version 2 cgroup and its parents holds") {
  std::map<std::string, std::string> files = {
      {"proc/self/cgroup", "0::/pods/a:b/app"},
      {"proc/self/mountinfo",
       "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 20 0:26 / /c\\040g rw shared:4 - cgroup2 none rw"},
      {"c g/pods/a:b/app/memory.max", "max"},
      {"c g/pods/a:b/app/cpu.max", "max 100000"},
      {"c g/pods/other/memory.max", "4096"}};
  CHECK((!cgroup_limits(files).memory && !cgroup_limits(files).cores));
  files["c g/pods/a:b/memory.max"] = "900000000";
  files["c g/pods/memory.max"] = "500000000";
  files["c g/pods/a:b/cpu.max"] = "250000 100000";
  files["c g/pods/cpu.max"] = "200000 50000";
  CHECK((cgroup_limits(files).memory == 500'000'000 && cgroup_limits(files).cores == 3));
  files["c g/pods/a:b/app/memory.high"] = "400000000";
  files["c g/pods/a:b/app/cpu.max"] = "5000 100000";
  CHECK((cgroup_limits(files).memory == 400'000'000 && cgroup_limits(files).cores == 1));

  // A container with a cgroup namespace sees its own group as the top.
  files["proc/self/cgroup"] = "0::/";
  files["c g/memory.max"] = "700000000";
  CHECK(cgroup_limits(files).memory == 700'000'000);
  CHECK_FALSE(cgroup_limits({}).memory);
}

TEST_CASE("version 1 cgroups are found where a container has only its own mounted") {
  std::map<std::string, std::string> files = {
      {"proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/1/job\n3:cpu,cpuacct:/docker/1\n0::/"},
      {"proc/self/mountinfo",
       "31 30 0:27 /docker/1 /cg/memory ro - cgroup cgroup rw,memory\n"
       "32 30 0:27 /docker/2 /cg/other ro - cgroup cgroup rw,memory\n"
       "33 30 0:28 /docker/1 /cg/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct"},
      {"cg/other/memory.limit_in_bytes", "4096"},
      {"cg/memory/job/memory.limit_in_bytes", "9223372036854771712"},
      {"cg/memory/memory.limit_in_bytes", "300000000"},
      {"cg/cpu,cpuacct/cpu.cfs_quota_us", "-1"},
      {"cg/cpu,cpuacct/cpu.cfs_period_us", "100000"}};
  CHECK((cgroup_limits(files).memory == 300'000'000 && !cgroup_limits(files).cores));
  files["cg/memory/memory.stat"] = "cache 5\nhierarchical_memory_limit 200000000\nhierarchical_memsw_limit 7";
  files["cg/cpu,cpuacct/cpu.cfs_quota_us"] = "200000";
  CHECK((cgroup_limits(files).memory == 200'000'000 && cgroup_limits(files).cores == 2));
}

TEST_CASE("the default maxmemory refuses writes, evicts nothing, is not written down and does not stop loading") {
  if (lacks_jemalloc()) return;
  ConfinedServer server("maxmemory-policy allkeys-lru\n");
  Client client = server.start();
  CHECK(client("CONFIG GET maxmemory") == R"(["maxmemory", "50331648"])");
  CHECK(info_figure(client, "maxmemory") == 48 * limits::kMiB);
  const size_t taken = write_megabytes(client, "a", 100);
  CHECK((taken > 40 && taken < 52));
  CHECK(client("SET k v").starts_with("-OOM"));
  CHECK(client("CONFIG REWRITE") == "+OK");
  CHECK_FALSE(contains(server.file(), "maxmemory "));

  // The same figure is another matter once somebody has chosen it.
  CHECK(client("CONFIG SET maxmemory 48mb maxmemory-policy noeviction") == "+OK");
  CHECK(client("CONFIG REWRITE") == "+OK");
  CHECK(contains(server.file(), "maxmemory 50331648\n"));
  CHECK(client("CONFIG SET maxmemory 0") == "+OK");
  CHECK(client("CONFIG GET maxmemory-clients") == R"(["maxmemory-clients", "16777216"])");
  CHECK(write_megabytes(client, "b", 10) == 10);
  CHECK(client("CONFIG SET maxmemory auto maxmemory-policy allkeys-lru") == "+OK");
  CHECK(client("CONFIG REWRITE") == "+OK");
  CHECK(contains(server.file(), "maxmemory auto\n"));

  Client restarted = server.start();
  CHECK(restarted("SET k v").starts_with("-OOM"));
  CHECK(restarted("DBSIZE") == std::to_string(taken + 10));
}

TEST_CASE("the default maxmemory does not stop a replica from following its primary") {
  if (lacks_jemalloc()) return;
  const TestServer primary_server;
  Client primary = primary_server.connect();
  REQUIRE(write_megabytes(primary, "a", 55) == 55);
  ConfinedServer server("replicaof 127.0.0.1 " + std::to_string(primary_server.port()));
  Client replica = server.start();
  CHECK(eventually([&] { return replica("DBSIZE") == "55"; }));
  primary("CPUT t r f:c v");
  CHECK(eventually([&] { return replica("CVAL t r f:c") == "\"v\""; }));
}

TEST_CASE("a server that runs out of memory says so, and what to set") {
  if (lacks_jemalloc()) return;
  ConfinedServer server("maxmemory 0\nappendonly no\nsave \"\"\n");
  Client client = server.start();
  SECTION("in malloc") { CHECK_THROWS(write_megabytes(client, "a", 300)); }
  SECTION("in operator new") {
    const std::string padding(1'000'000, ' ');
    CHECK_THROWS([&] {
      for (int i = 0; i < 300; ++i) client.call({"SCRIPT", "LOAD", "return " + std::to_string(i) + padding});
    }());
  }
  CHECK(server.process->wait() == 128 + SIGABRT);
  CHECK(server.process->err().starts_with("cellar: out of memory"));
  CHECK(contains(server.process->err(), "maxmemory"));
}

TEST_CASE("a daemon reports a failure to start, serves once its parent exits, and returns freed memory") {
  const TempDir dir;
  const auto daemonize = [&](const std::string& socket) {
    return run({program("cellar-server"), "--daemonize", "yes", "--port", "0", "--unixsocket", dir / socket, "--dir",
                dir / "data", "--pidfile", dir / "pid", "--logfile", dir / "log", "--appendonly", "no"});
  };
  REQUIRE(daemonize("first").status == 0);
  const pid_t pid = std::stoi(read_file(dir / "pid"));
  const std::shared_ptr<void> stop(nullptr, [&](void* /*nothing*/) {
    kill(pid, SIGTERM);
    CHECK(eventually([&] { return !std::filesystem::exists(dir / "pid"); }));
  });
  Client client(dir / "first");
  CHECK(std::filesystem::equivalent("/proc/" + std::to_string(pid) + "/fd/2", dir / "log"));

  const Finished second = daemonize("second");
  CHECK(second.status == 1);
  CHECK(contains(second.err, dir / "data"));

  if (lacks_jemalloc()) return;
  const size_t idle = info_figure(client, "used_memory_rss");
  REQUIRE(write_megabytes(client, "a", 100) == 100);
  client("FLUSHALL");
  // Requests would make the allocator run, so this asks the system.
  CHECK(eventually([&] {
    const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
    return std::stoull(status.substr(status.find("VmRSS:") + 6)) * limits::kKiB < idle + 30 * limits::kMiB;
  }));
}

}  // namespace
}  // namespace cellar::test

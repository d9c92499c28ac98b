#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <new>

#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "server/acl/users.h"
#include "server/app/command_registry.h"
#include "server/app/daemon.h"
#include "server/app/network.h"
#include "server/app/server.h"
#include "server/app/supervisor.h"
#include "server/config/config_reader.h"
#include "server/config/resources.h"

// jemalloc reads this. It is not asked for huge pages: the first touch of one stalls every client for milliseconds.
extern "C" {
const char* malloc_conf =
    // Each further arena would hold memory in reserve, and threads have caches of their own.
    "narenas:1,"
    // These sizes would have slabs of one page, whose records take 3% as much again.
    "slab_sizes:32-32:4|64-64:8|128-128:16|256-256:16,"
    // Freed memory goes back to the system even while the server is idle.
    "background_thread:true,max_background_threads:1,dirty_decay_ms:2000";
}

namespace cellar {
namespace {

std::atomic<Server*> running = nullptr;

void on_stop_signal(int signal) {
  if (Server* server = running) server->request_stop_for(signal);
}

// Holds the process id in a file while it exists.
class PidFile {
 public:
  explicit PidFile(std::string path) : path_(std::move(path)) {}
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile() {
    if (written_) unlink(path_.c_str());
  }

  // As in Redis, whose stock file names a folder that only root may write in, a failure does not stop the server.
  void write() {
    if (path_.empty()) return;
    written_ = static_cast<bool>(std::ofstream(path_) << getpid() << '\n' << std::flush);
    if (!written_) log(LogLevel::kWarning, "cannot write pidfile {}: {}", printable(path_), std::strerror(errno));
  }

 private:
  std::string path_;
  bool written_ = false;
};

Status fit_clients(Config& config) {
  const size_t room = make_room_for_clients(config.max_clients, config.threads);
  if (room == 0) return error("the limit on open files leaves no room for clients; raise it with ulimit -n");
  if (room < config.max_clients) {
    log(LogLevel::kWarning, "maxclients is {} instead of {}, to fit the limit on open files (ulimit -n)", room,
        config.max_clients);
  }
  config.max_clients = room;
  return {};
}

Status serve(Words arguments) {
  register_commands();
  const auto is_command = [](std::string_view name) { return command_for({&name, 1}) != nullptr; };
  Config config = CELLAR_TRY(read_config(arguments, {is_command, Users::check_line}));
  config.usable_memory = usable_memory();
  if (config.is_clustered() && config.primary.is_set())
    return error("a cluster chooses its primaries; remove replicaof");
  CELLAR_TRY(fit_cluster(config));
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then acts as a full disk
  std::vector<Listener> listeners = CELLAR_TRY(Listener::open_all(config));
  CELLAR_TRY(open_log(config.log_file));
  if (config.uses_syslog) open_syslog(config.syslog_name, config.syslog_facility);
  set_log_level(config.log_level);
  const Supervisor supervisor(config.supervision);
  CELLAR_TRY(fit_clients(config));
  PidFile pid_file(config.pid_file);
  std::optional<Daemon> daemon;
  if (config.daemonize && !supervisor.is_present()) daemon = CELLAR_TRY(Daemon::fork());
  Server server(config);
  CELLAR_TRY(server.load_access());

  std::string addresses;
  for (const Listener& listener : listeners) {
    addresses += (addresses.empty() ? "" : ", ") + printable(listener.name()) + (listener.uses_tls() ? " (TLS)" : "");
  }
  CELLAR_TRY(server.start());
  pid_file.write();
  running = &server;
  std::signal(SIGTERM, on_stop_signal);
  std::signal(SIGINT, on_stop_signal);
  {
    const Network network(server, std::move(listeners));
    if (daemon) CELLAR_TRY(daemon->detach(config.log_file));
    if (server.wait_until_loaded()) {
      log(LogLevel::kNotice, "Cellar {} is ready to accept connections on {} (threads: {})", version(), addresses,
          config.threads);
      if (!config.max_memory) {
        log(LogLevel::kNotice,
            "maxmemory is not set, so writes are refused once the data takes {} MiB, of the {} MiB that the process "
            "may use",
            config.memory_limit() / limits::kMiB, config.usable_memory / limits::kMiB);
      }
      release_thread_cache();
      supervisor.report_ready();
      server.wait_for_stop_request();
    }
    log(LogLevel::kNotice, "shutting down");
    supervisor.report_stopping();
  }
  Status stopped = server.stop();
  running = nullptr;
  return stopped;
}

}  // namespace
}  // namespace cellar

int main(int argc, char** argv) {
  std::set_new_handler(cellar::out_of_memory);
  const std::vector<std::string> copies(argv + 1, argv + argc);
  const std::vector<std::string_view> arguments(copies.begin(), copies.end());
  cellar::hide_secrets({argv + 1, argv + argc});
  for (const std::string_view argument : arguments) {
    if (argument == "--help" || argument == "-h") return std::fputs(cellar::usage().c_str(), stdout) < 0 ? 1 : 0;
    if (argument == "--version" || argument == "-v") {
      fmt::print("cellar-server {}\n", cellar::version());
      return 0;
    }
  }
  const cellar::Status status = cellar::serve(arguments);
  if (!status) fmt::print(stderr, "cellar-server: {}\n", status.message());
  return status ? 0 : 1;
}

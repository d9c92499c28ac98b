#include "server/app/daemon.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/memory.h"

namespace cellar {
namespace {

Status cannot_daemonize() { return error("cannot daemonize: {}", std::strerror(errno)); }

[[noreturn]] void wait_for_daemon(pid_t child, int pipe) {
  char started = 0;
  if (TEMP_FAILURE_RETRY(read(pipe, &started, 1)) == 1) std::_Exit(EXIT_SUCCESS);
  int status = 0;
  std::_Exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

bool redirect(int stream, const char* path) {
  const int file = open(path, stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_APPEND);
  return file >= 0 && dup2(file, stream) == stream && close(file) == 0;
}

}  // namespace

Result<Daemon> Daemon::fork() {
  int ends[2] = {};
  if (pipe(ends) != 0) return cannot_daemonize();
  const pid_t child = ::fork();
  if (child < 0) return cannot_daemonize();
  close(ends[child == 0 ? 0 : 1]);
  if (child > 0) wait_for_daemon(child, ends[0]);
  setsid();
  restart_allocator_thread();
  return Daemon(ends[1]);
}

Status Daemon::detach(const std::string& log_file) const {
  constexpr const char* kNowhere = "/dev/null";
  if (!redirect(STDIN_FILENO, kNowhere) || !redirect(STDOUT_FILENO, kNowhere) ||
      !redirect(STDERR_FILENO, log_file.empty() ? kNowhere : log_file.c_str())) {
    return cannot_daemonize();
  }
  // This fails only if the parent has been killed, which is no reason to stop.
  [[maybe_unused]] const ssize_t written = write(parent_, "", 1);
  close(parent_);
  return {};
}

}  // namespace cellar

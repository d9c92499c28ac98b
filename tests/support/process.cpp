#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace cellar::test {

Process::Process(const std::vector<std::string>& command, std::string_view input) {
  const std::string paths[] = {files_ / "in", files_ / "out", files_ / "err"};
  for (const std::string& path : paths) write_file(path, &path == paths ? input : "");
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  pid_ = fork();
  if (pid_ < 0) FAIL("cannot start " << command[0]);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int i = 0; i < 3; ++i) dup2(open(paths[i].c_str(), O_RDWR | O_CLOEXEC), i);
  execvp(arguments[0], arguments.data());
  perror(arguments[0]);
  _exit(127);
}

Process::~Process() {
  signal(SIGKILL);
  wait();
}

void Process::signal(int number) const {
  if (status_) return;
  kill(pid_, number);
  // The process's threads run on for a moment after kill() has returned.
  siginfo_t stopped;
  if (number == SIGSTOP) waitid(P_PID, static_cast<id_t>(pid_), &stopped, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::reap(int options) {
  int status = 0;
  if (status_ || waitpid(pid_, &status, options) != pid_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

int Process::wait() {
  while (!status_) reap(0);
  return *status_;
}

Finished run(const std::vector<std::string>& command, std::string_view input) {
  Process process(command, input);
  return {process.wait(), process.out(), process.err()};
}

std::string program(std::string_view name) { return CELLAR_BINARY_DIR "/bin/" + std::string(name); }

bool eventually(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace cellar::test

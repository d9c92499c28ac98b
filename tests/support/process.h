#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/test.h"

namespace cellar::test {

// A program that this test started. It is killed when this goes, or when the test's process dies.
class Process {
 public:
  // The first word is a path, or a name on PATH.
  explicit Process(const std::vector<std::string>& command, std::string_view input = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool running();
  // The exit status, or 128 plus the signal that ended it.
  int wait();
  // What it has written so far.
  std::string out() const { return read_file(files_ / "out"); }
  std::string err() const { return read_file(files_ / "err"); }

 private:
  void reap(int options);

  TempDir files_;
  pid_t pid_;
  std::optional<int> status_;
};

struct Finished {
  int status;
  std::string out;
  std::string err;
};

Finished run(const std::vector<std::string>& command, std::string_view input = {});

// The path of one of this build's programs, such as "cellar-server".
std::string program(std::string_view name);

// Polls until `condition` holds, and says whether it did so within a generous time.
bool eventually(const std::function<bool()>& condition);

}  // namespace cellar::test

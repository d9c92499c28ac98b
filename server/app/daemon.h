#pragma once

#include <string>

#include "base/status.h"

namespace cellar {

// Takes the process into the background in two steps, so that whoever started it still hears of a failure to start.
class Daemon {
 public:
  // Forks, and returns only in the child. The parent exits with 0 once the child has called detach(), and otherwise
  // as the child does. No thread may have been started yet.
  static Result<Daemon> fork();

  // Lets go of the terminal. From then on standard error, where fatal errors are written, is the log file.
  Status detach(const std::string& log_file) const;

 private:
  explicit Daemon(int parent) : parent_(parent) {}

  int parent_;  // a pipe, on which the parent waits
};

}  // namespace cellar

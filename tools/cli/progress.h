#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace cellar::tools {

// A line on standard error that shows how far a job has come, and goes when this does.
// It shows nothing unless standard error is a terminal.
class Progress {
 public:
  // A total of 0 means that it is not known.
  Progress(std::string label, uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Cheap enough to call for every batch: the line is drawn a few times a second at most.
  void update(uint64_t done);

 private:
  using Time = std::chrono::steady_clock::time_point;

  std::string label_;
  uint64_t total_;
  bool on_terminal_;
  Time started_;
  Time drawn_;
};

}  // namespace cellar::tools

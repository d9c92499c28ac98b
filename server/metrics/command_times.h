#pragma once

#include <vector>

#include "server/core/command.h"
#include "server/core/node.h"

namespace cellar {

// How long one command's calls have taken, on all threads together, while latency-tracking was on.
class CommandTimes {
 public:
  CommandTimes(const Node& node, const Command& command);

  uint64_t calls() const { return steps_.empty() ? 0 : steps_.back().calls; }
  uint64_t calls_within(double micros) const;
  // In microseconds. There must be some calls.
  double percentile(double percent) const;

 private:
  struct Step {
    double micros;
    uint64_t calls;  // that took no longer
  };
  std::vector<Step> steps_;
};

}  // namespace cellar

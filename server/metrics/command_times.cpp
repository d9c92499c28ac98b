#include "server/metrics/command_times.h"

#include <algorithm>

#include "server/metrics/command_metrics.h"

namespace cellar {

CommandTimes::CommandTimes(const Node& node, const Command& command) {
  TickHistogram::Counts counts = {};
  for (const auto& worker : node.workers()) {
    if (const TickHistogram* times = CommandMetrics::of(*worker).stats_of(command).times) times->add_to(counts);
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    steps_.push_back({static_cast<double>(TickHistogram::top_of(i)) / ticks_per_microsecond(), calls() + counts[i]});
  }
}

uint64_t CommandTimes::calls_within(double micros) const {
  const auto longer =
      std::partition_point(steps_.begin(), steps_.end(), [&](const Step& step) { return step.micros <= micros; });
  return longer == steps_.begin() ? 0 : std::prev(longer)->calls;
}

double CommandTimes::percentile(double percent) const {
  const double wanted = static_cast<double>(calls()) * percent / 100;
  const auto is_short = [&](const Step& step) { return static_cast<double>(step.calls) < wanted; };
  return std::partition_point(steps_.begin(), steps_.end() - 1, is_short)->micros;
}

}  // namespace cellar

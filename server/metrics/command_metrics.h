#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/ticks.h"
#include "server/core/command.h"
#include "server/core/slots.h"
#include "server/core/worker.h"
#include "server/metrics/tick_histogram.h"

namespace cellar {

struct CommandStats {
  Counter calls;
  Counter ticks;
  Counter rejected;  // refused before running
  Counter failed;
  std::atomic<TickHistogram*> times = nullptr;  // from its first call with latency-tracking on
};

// Counts and times one thread's commands. In a batch, one command's end is the next one's start, so each costs one
// reading of the ticks. One comparison then decides whether the slow log, the latency monitor or MONITOR wants it.
class CommandMetrics {
 public:
  static constexpr auto kSlot = WorkerSlot::kMetrics;
  static CommandMetrics& of(const Worker& worker) { return *worker.locals.find<CommandMetrics>(); }

  explicit CommandMetrics(Worker& worker) : worker_(worker), commands_(all_commands().size()) {}

  // Starts the next command's time afresh, and notices new settings and monitors.
  void start();
  // Call when time will pass that is no command's.
  void stop() { mark_ = 0; }
  bool is_stopped() const { return mark_ == 0; }
  uint64_t mark() const { return mark_; }
  bool last_was_quick() const { return last_ticks_ < quick_ticks_; }

  // For a command that began at `started`, a mark(), and has just ended.
  CELLAR_INLINE void record(Session& session, const Command& command, Arguments::List request, uint64_t started) {
    mark_ = read_ticks();
    const uint64_t ticks = mark_ > started ? mark_ - started : 0;
    last_ticks_ = ticks;
    CommandStats& stats = commands_[command.index];
    stats.calls.add();
    stats.ticks.add(ticks);
    if (tracks_latency_) {
      TickHistogram* times = stats.times.load(std::memory_order_relaxed);
      (times != nullptr ? *times : start_histogram(stats)).add(ticks);
    }
    if (ticks >= notable_ticks_) [[unlikely]]
      report(session, command, request, ticks);
  }
  // For a command that has just left a suspension that works in slices. It comes after record().
  void begin_slices(Session& session, Arguments::List request) const;
  // For each later slice, which began at `started`, and then once more at the command's end.
  void record_slice(Session& session, uint64_t started);
  void end_slices(Session& session);
  // For every error reply. `command` may be null.
  void count_error(std::string_view code, const Command* command, Counter CommandStats::*kind);
  // Works out the rates since the last call.
  void sample();

  // The rest may be used from any thread.

  const CommandStats& stats_of(const Command& command) const { return commands_[command.index]; }
  void add_errors_to(std::map<std::string, uint64_t>& totals) const;
  // Also resets the worker's own counts.
  void reset();

  // For each second.
  Counter command_rate;
  Counter input_rate;
  Counter output_rate;

 private:
  [[gnu::noinline]] TickHistogram& start_histogram(CommandStats& stats);
  void report(Session& session, const Command& command, Arguments::List request, uint64_t ticks);

  void report_time(Session& session, const Command& command, uint64_t ticks,
                   FunctionRef<std::vector<std::string>()> request);

  Worker& worker_;
  uint64_t mark_ = 0;
  uint64_t last_ticks_ = 0;
  uint64_t notable_ticks_ = 0;
  bool tracks_latency_ = false;
  const double ticks_per_microsecond_ = ticks_per_microsecond();
  const uint64_t quick_ticks_ = static_cast<uint64_t>(10 * ticks_per_microsecond_);
  std::vector<CommandStats> commands_;  // by Command::index
  std::deque<TickHistogram> histograms_;

  mutable Mutex errors_mutex_;
  std::map<std::string, uint64_t, std::less<>> errors_ GUARDED_BY(errors_mutex_);  // by code

  struct Sample {
    int64_t time = 0;
    uint64_t commands = 0;
    uint64_t input = 0;
    uint64_t output = 0;
  } sample_;
};

// Shows a command to the clients that have run MONITOR, if there are any.
void show_to_monitors(Session& session, const Command& command, Arguments::List request);

}  // namespace cellar

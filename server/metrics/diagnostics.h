#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "server/core/slots.h"

namespace cellar {

// The worst that the server has seen: slow commands, latency spikes and peak memory. Thread-safe.
class Diagnostics {
 public:
  static constexpr auto kSlot = NodeSlot::kDiagnostics;

  struct SlowCommand {
    uint64_t id;
    int64_t second;
    int64_t micros;
    std::vector<std::string> request;
    std::string client_address;
    std::string client_name;
  };
  struct Spike {
    int64_t second;
    int64_t millis;  // the worst in that second
  };
  struct Spikes {
    std::deque<Spike> latest;  // oldest first
    int64_t most_millis = 0;
  };
  using SpikesByEvent = std::map<std::string, Spikes, std::less<>>;

  // As much of a request as the slow log keeps.
  static std::vector<std::string> abridge(std::span<const std::string_view> request, size_t most_words,
                                          size_t most_bytes);
  // Gives it an id, and keeps the newest `most`.
  void add_slow(SlowCommand command, size_t most);
  // Newest first.
  std::vector<SlowCommand> slow_commands(size_t most) const;
  size_t slow_count() const;
  void keep_slow(size_t most);

  void add_spike(std::string_view event, int64_t second, int64_t millis);
  SpikesByEvent spikes() const;
  // Of these events, or of all if none is named. Returns how many had any.
  size_t forget_spikes(std::span<const std::string_view> events);

  // Returns the peak.
  size_t note_memory(size_t bytes);
  void forget_peak_memory() { peak_memory_ = 0; }

 private:
  mutable Mutex mutex_;
  std::deque<SlowCommand> slow_ GUARDED_BY(mutex_);
  uint64_t next_id_ GUARDED_BY(mutex_) = 0;
  SpikesByEvent spikes_ GUARDED_BY(mutex_);
  std::atomic<size_t> peak_memory_ = 0;
};

}  // namespace cellar

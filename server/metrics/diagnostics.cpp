#include "server/metrics/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace cellar {

std::vector<std::string> Diagnostics::abridge(std::span<const std::string_view> request, size_t most_words,
                                              size_t most_bytes) {
  const size_t kept = request.size() > most_words ? most_words - 1 : request.size();
  std::vector<std::string> words;
  for (const std::string_view argument : request.first(kept)) {
    words.emplace_back(argument.substr(0, most_bytes));
    if (argument.size() > most_bytes) words.back() += fmt::format("... ({} more bytes)", argument.size() - most_bytes);
  }
  if (kept < request.size()) words.push_back(fmt::format("... ({} more arguments)", request.size() - kept));
  return words;
}

void Diagnostics::add_slow(SlowCommand command, size_t most) {
  const ScopedLock lock(mutex_);
  command.id = next_id_++;
  slow_.push_front(std::move(command));
  slow_.resize(std::min(most, slow_.size()));
}

std::vector<Diagnostics::SlowCommand> Diagnostics::slow_commands(size_t most) const {
  const ScopedLock lock(mutex_);
  return {slow_.begin(), slow_.begin() + static_cast<ptrdiff_t>(std::min(most, slow_.size()))};
}

size_t Diagnostics::slow_count() const {
  const ScopedLock lock(mutex_);
  return slow_.size();
}

void Diagnostics::keep_slow(size_t most) {
  const ScopedLock lock(mutex_);
  slow_.resize(std::min(most, slow_.size()));
}

void Diagnostics::add_spike(std::string_view event, int64_t second, int64_t millis) {
  constexpr size_t kMostSpikes = 160;
  const ScopedLock lock(mutex_);
  Spikes& spikes = spikes_[std::string(event)];
  if (spikes.latest.empty() || spikes.latest.back().second != second) spikes.latest.push_back({second, millis});
  if (spikes.latest.size() > kMostSpikes) spikes.latest.pop_front();
  spikes.latest.back().millis = std::max(spikes.latest.back().millis, millis);
  spikes.most_millis = std::max(spikes.most_millis, millis);
}

Diagnostics::SpikesByEvent Diagnostics::spikes() const {
  const ScopedLock lock(mutex_);
  return spikes_;
}

size_t Diagnostics::forget_spikes(std::span<const std::string_view> events) {
  const ScopedLock lock(mutex_);
  return std::erase_if(spikes_, [&](const auto& entry) {
    return events.empty() || std::find(events.begin(), events.end(), entry.first) != events.end();
  });
}

size_t Diagnostics::note_memory(size_t bytes) {
  size_t peak = peak_memory_;
  while (peak < bytes && !peak_memory_.compare_exchange_weak(peak, bytes)) {
  }
  return std::max(peak, bytes);
}

}  // namespace cellar

#include "server/metrics/command_metrics.h"

#include <algorithm>

#include "protocol/words.h"
#include "server/core/session.h"
#include "server/metrics/diagnostics.h"
#include "server/pubsub/pubsub.h"

namespace cellar {
namespace {

// Scripts can make up codes without end.
constexpr size_t kMostErrorCodes = 128;
constexpr size_t kLongestErrorCode = 32;

bool is_secret(const Command& command, Arguments::List request, size_t at) {
  if (command.name == "hello") {
    return same_word(request[at - 1], "AUTH") || (at > 1 && same_word(request[at - 2], "AUTH"));
  }
  if (command.name == "config|set") {
    if (request.size() % 2 == 1) return at > 2;  // names and values cannot be told apart
    const Setting* setting = find_setting(request[at - 1]);
    // The value of a setting that does not exist may have been meant for one that is secret.
    return setting != nullptr ? (setting->traits & Setting::kSecret) != 0 : at % 2 == 1;
  }
  return command.has(kSecret);
}

// The request as others may see it.
std::vector<std::string_view> without_secrets(const Command& command, Arguments::List request) {
  std::vector<std::string_view> shown(request.begin(), request.end());
  for (size_t i = command.first_argument(); i < shown.size(); ++i) {
    if (is_secret(command, request, i)) shown[i] = "(redacted)";
  }
  return shown;
}

std::vector<std::string> for_slowlog(const Session& session, const Command& command, Arguments::List request) {
  const Config& config = session.config();
  return Diagnostics::abridge(without_secrets(command, request), config.slowlog_arguments,
                              config.slowlog_argument_bytes);
}

}  // namespace

void CommandMetrics::start() {
  const Config& config = worker_.config();
  int64_t micros = config.slowlog_threshold >= 0 ? config.slowlog_threshold : INT64_MAX;
  if (config.latency_threshold > 0) {
    micros = std::min(micros, static_cast<int64_t>(config.latency_threshold) * kMicrosPerMilli);
  }
  if (worker_.node().service<PubSub>().has_monitors()) micros = 0;
  notable_ticks_ = static_cast<uint64_t>(std::min(static_cast<double>(micros) * ticks_per_microsecond_, 1e18));
  tracks_latency_ = config.tracks_latency;
  mark_ = read_ticks();
}

TickHistogram& CommandMetrics::start_histogram(CommandStats& stats) {
  stats.times = &histograms_.emplace_back();
  return histograms_.back();
}

void CommandMetrics::begin_slices(Session& session, Arguments::List request) const {
  session.suspension->time = {last_ticks_, for_slowlog(session, *session.command, request)};
}

void CommandMetrics::record_slice(Session& session, uint64_t started) {
  const uint64_t ticks = std::max(read_ticks(), started) - started;
  commands_[session.command->index].ticks.add(ticks);
  session.suspension->time->ticks += ticks;
}

void CommandMetrics::end_slices(Session& session) {
  SlicedTime& time = *session.suspension->time;
  report_time(session, *session.command, time.ticks, [&] { return std::move(time.request); });
}

void CommandMetrics::report(Session& session, const Command& command, Arguments::List request, uint64_t ticks) {
  if (!session.suspension || !session.suspension->time) {
    report_time(session, command, ticks, [&] { return for_slowlog(session, command, request); });
  }
  if (!command.has(kSkipMonitor | kAdmin)) show_to_monitors(session, command, request);
  mark_ = read_ticks();
}

void CommandMetrics::report_time(Session& session, const Command& command, uint64_t ticks,
                                 FunctionRef<std::vector<std::string>()> request) {
  const Config& config = worker_.config();
  Diagnostics& diagnostics = worker_.node().service<Diagnostics>();
  const auto micros = static_cast<int64_t>(static_cast<double>(ticks) / ticks_per_microsecond_);
  const int64_t second = session.context().now() / kMicrosPerSecond;
  if (config.slowlog_threshold >= 0 && micros >= config.slowlog_threshold && !command.has(kSkipSlowlog) &&
      !session.in_script) {
    diagnostics.add_slow({0, second, micros, request(), session.transport().peer_address, session.name},
                         config.slowlog_length);
  }
  const int64_t millis = micros / kMicrosPerMilli;
  if (config.latency_threshold > 0 && millis >= static_cast<int64_t>(config.latency_threshold)) {
    diagnostics.add_spike(command.has(kFast) ? "fast-command" : "command", second, millis);
  }
}

void CommandMetrics::count_error(std::string_view code, const Command* command, Counter CommandStats::*kind) {
  worker_.stats.errors.add();
  if (command != nullptr) (commands_[command->index].*kind).add();
  if (code.empty() || code.size() > kLongestErrorCode || !std::all_of(code.begin(), code.end(), is_word_character)) {
    code = "ERR";
  }
  const ScopedLock lock(errors_mutex_);
  if (errors_.size() < kMostErrorCodes || errors_.contains(code)) ++errors_[std::string(code)];
}

void CommandMetrics::sample() {
  const WorkerStats& stats = worker_.stats;
  const Sample now{worker_.node().time().elapsed(), stats.commands.get(), stats.input_bytes.get(),
                   stats.output_bytes.get()};
  const Sample before = std::exchange(sample_, now);
  const int64_t micros = before.time == 0 ? kMicrosPerSecond : std::max<int64_t>(now.time - before.time, 1);
  const auto rate = [&](uint64_t Sample::*count) {
    // A count that has fallen was reset.
    const uint64_t added = now.*count - (now.*count >= before.*count ? before.*count : 0);
    return added * kMicrosPerSecond / static_cast<uint64_t>(micros);
  };
  command_rate.set(rate(&Sample::commands));
  input_rate.set(rate(&Sample::input));
  output_rate.set(rate(&Sample::output));
  worker_.node().service<Diagnostics>().note_memory(worker_.node().engine().memory());
}

void CommandMetrics::add_errors_to(std::map<std::string, uint64_t>& totals) const {
  const ScopedLock lock(errors_mutex_);
  for (const auto& [code, count] : errors_) totals[code] += count;
}

void CommandMetrics::reset() {
  for (CommandStats& stats : commands_) {
    for (Counter* counter : {&stats.calls, &stats.ticks, &stats.rejected, &stats.failed}) counter->reset();
    if (TickHistogram* times = stats.times) times->reset();
  }
  WorkerStats& stats = worker_.stats;
  for (Counter* counter : {&stats.connections, &stats.commands, &stats.errors, &stats.input_bytes, &stats.output_bytes,
                           &stats.keyspace_hits, &stats.keyspace_misses, &stats.forwarded}) {
    counter->reset();
  }
  const ScopedLock lock(errors_mutex_);
  errors_.clear();
}

void show_to_monitors(Session& session, const Command& command, Arguments::List request) {
  PubSub& pubsub = session.service<PubSub>();
  if (!pubsub.has_monitors()) return;
  const Timestamp now = session.engine().clock().now();
  std::string line =
      fmt::format("{}.{:06} [{} {}]", now / kMicrosPerSecond, now % kMicrosPerSecond, session.database_number,
                  session.in_script ? "lua" : printable(session.transport().peer_address));
  for (const std::string_view argument : without_secrets(command, request)) line += ' ' + quote_word(argument);
  pubsub.tell_monitors(line);
}

}  // namespace cellar

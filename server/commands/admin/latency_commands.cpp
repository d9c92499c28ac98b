#include <algorithm>

#include "server/commands/groups.h"
#include "server/metrics/command_times.h"
#include "server/metrics/diagnostics.h"

// LATENCY: the spikes past latency-monitor-threshold, and how long each command takes.
namespace cellar {
namespace {

using Spikes = Diagnostics::Spikes;

std::optional<Spikes> spikes_of(const Session& session, std::string_view event) {
  const Diagnostics::SpikesByEvent events = session.service<Diagnostics>().spikes();
  const auto found = events.find(event);
  return found == events.end() ? std::nullopt : std::optional(found->second);
}

Status latency_latest(Session& session, Arguments& /*args*/, Reply& reply) {
  const Diagnostics::SpikesByEvent events = session.service<Diagnostics>().spikes();
  reply.array(events.size());
  for (const auto& [event, spikes] : events) {
    const Diagnostics::Spike& last = spikes.latest.back();
    reply.array(4);
    reply.bulk(event);
    for (const int64_t number : {last.second, last.millis, spikes.most_millis}) reply.integer(number);
  }
  return {};
}

Status latency_history(Session& session, Arguments& args, Reply& reply) {
  const Spikes spikes = spikes_of(session, args.next()).value_or(Spikes());
  reply.array(spikes.latest.size());
  for (const auto& [second, millis] : spikes.latest) {
    reply.array(2);
    reply.integer(second);
    reply.integer(millis);
  }
  return {};
}

Status latency_graph(Session& session, Arguments& args, Reply& reply) {
  constexpr int64_t kLongestBar = 50;
  const std::string_view event = args.next();
  const std::optional<Spikes> spikes = spikes_of(session, event);
  if (!spikes) return error("No samples available for event '{}'", printable(event));
  const auto [low, high] = std::minmax_element(spikes->latest.begin(), spikes->latest.end(),
                                               [](const auto& a, const auto& b) { return a.millis < b.millis; });
  std::string text = fmt::format("{} - high {} ms, low {} ms (all time high {} ms)\n", event, high->millis, low->millis,
                                 spikes->most_millis);
  for (const auto& [second, millis] : spikes->latest) {
    text += fmt::format("{:>8} s ago {:>6} ms {:#>{}}\n", session.context().now() / kMicrosPerSecond - second, millis,
                        "#", std::max<int64_t>(kLongestBar * millis / high->millis, 1));
  }
  reply.verbatim(text);
  return {};
}

Status latency_doctor(Session& session, Arguments& /*args*/, Reply& reply) {
  const size_t threshold = session.config().latency_threshold;
  std::string text;
  for (const auto& [event, spikes] : session.service<Diagnostics>().spikes()) {
    int64_t total = 0;
    for (const Diagnostics::Spike& spike : spikes.latest) total += spike.millis;
    text += fmt::format("{}: {} latency spikes, of {} ms on average. The worst ever was {} ms.\n", event,
                        spikes.latest.size(), total / static_cast<int64_t>(spikes.latest.size()), spikes.most_millis);
  }
  if (!text.empty()) {
    text +=
        "\nSLOWLOG GET names the commands. Transactions and scripts hold up every thread, so keep them short. Spikes "
        "of "
        "fast-command mean that the server had to wait for a processor, or for memory that was swapped out.\n";
  } else if (threshold == 0) {
    text = "Latency monitoring is off. CONFIG SET latency-monitor-threshold MILLISECONDS turns it on.\n";
  } else {
    text = fmt::format("No command has taken {} ms or more.\n", threshold);
  }
  reply.verbatim(text);
  return {};
}

Status latency_reset(Session& session, Arguments& args, Reply& reply) {
  reply.integer(session.service<Diagnostics>().forget_spikes(args.rest()));
  return {};
}

// Redis's buckets start at about a microsecond, and double. Each counts all the calls up to its bound.
void write_histogram(const CommandTimes& times, Reply& reply) {
  constexpr double kFirstBound = 1.032;
  reply.map(2);
  reply.bulk("calls");
  reply.integer(times.calls());
  reply.bulk("histogram_usec");
  const size_t opened = reply.open();
  size_t buckets = 0;
  for (uint64_t scale = 1, counted = 0; counted < times.calls(); scale *= 2) {
    const double bound = kFirstBound * static_cast<double>(scale);
    const uint64_t calls = times.calls_within(bound);
    if (std::exchange(counted, calls) == calls) continue;
    reply.integer(bound);
    reply.integer(calls);
    ++buckets;
  }
  reply.close_map(opened, buckets);
}

Status latency_histogram(Session& session, Arguments& args, Reply& reply) {
  std::vector<const Command*> commands;
  if (args.done()) commands.assign(all_commands().begin(), all_commands().end());
  for (const std::string_view name : args.rest()) {
    const Command* command = find_command(name);
    if (command == nullptr) continue;
    commands.push_back(command);
    commands.insert(commands.end(), command->subcommands.begin(), command->subcommands.end());
  }
  const size_t opened = reply.open();
  size_t shown = 0;
  for (const Command* command : commands) {
    const CommandTimes times(session.node(), *command);
    if (times.calls() == 0) continue;
    reply.bulk(command->name);
    write_histogram(times, reply);
    ++shown;
  }
  reply.close_map(opened, shown);
  return {};
}

constexpr uint32_t kShowsLatency = kAdmin | kNoScript | kLoading | kStale;

constexpr CommandSpec kLatencyCommands[] = {
    {"latency|latest", 2, kShowsLatency, 0, kNoKeys, latency_latest, "",
     "Returns the latest and the worst latency spike of each kind."},
    {"latency|history", 3, kShowsLatency, 0, kNoKeys, latency_history, "event",
     "Returns the times and lengths of the latest spikes of one kind."},
    {"latency|graph", 3, kShowsLatency, 0, kNoKeys, latency_graph, "event", "Draws the latest spikes of one kind."},
    {"latency|doctor", 2, kShowsLatency, 0, kNoKeys, latency_doctor, "", "Sums up the spikes, with advice."},
    {"latency|reset", -2, kShowsLatency, 0, kNoKeys, latency_reset, "[event]...",
     "Forgets latency spikes of these kinds, or all."},
    {"latency|histogram", -2, kShowsLatency, 0, kNoKeys, latency_histogram, "[command]...",
     "Counts the calls of commands by the microseconds that they took."},
};

}  // namespace

CommandSpecs latency_commands() { return kLatencyCommands; }

}  // namespace cellar

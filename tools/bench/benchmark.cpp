#include "tools/bench/benchmark.h"

#include <algorithm>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

// Work that is not measured goes in batches of this many operations, unless their values are large.
constexpr uint64_t kSetUpPipeline = 32;

Result<double> info_number(std::string_view info, std::string_view field) {
  for (const std::string_view line : split(info, "\r\n")) {
    const size_t colon = line.find(':');
    if (line.substr(0, colon) != field) continue;
    if (const auto number = parse_number(line.substr(colon + 1))) return static_cast<double>(*number);
  }
  return error("the server's INFO does not report {}", field);
}

Result<double> cpu_seconds(Client& client) {
  const std::string info = CELLAR_TRY(client.call({"INFO", "cpu"})).text;
  const double in_kernel = CELLAR_TRY(info_number(info, "used_cpu_sys"));
  return in_kernel + CELLAR_TRY(info_number(info, "used_cpu_user"));
}

uint64_t set_up_pipeline(const BenchSettings& settings) {
  return settings.value_size > limits::kKiB ? 1 : kSetUpPipeline;
}

// The first row and the row count of a span near `index`. A scan moves back from the end so as to return a full page.
std::pair<uint64_t, uint64_t> rows_of(Operation::Span span, uint64_t index, uint64_t keys) {
  if (span == Operation::Span::kOneRow) return {index, 1};
  const bool in_group = span == Operation::Span::kScanInGroup;
  const uint64_t low = in_group ? index - index % Keyspace::kGroupKeys : 0;
  const uint64_t high = in_group ? std::min(low + Keyspace::kGroupKeys, keys) : keys;
  const uint64_t rows = std::min(kScanRows, high - low);
  return {std::min(index, high - rows), rows};
}

}  // namespace

Benchmark::Benchmark(const BenchSettings& settings, Keyspace keys, Client control, LoadGenerator generator)
    : settings_(settings),
      keys_(std::move(keys)),
      chooser_(keys_.size(), settings.zipf),
      control_(std::move(control)),
      generator_(std::move(generator)) {}

Result<Benchmark> Benchmark::connect(const Endpoint& endpoint, const BenchSettings& settings, Keyspace keys) {
  Client control = CELLAR_TRY(Client::connect(endpoint));
  LoadGenerator generator = CELLAR_TRY(LoadGenerator::connect(endpoint, settings.clients));
  return Benchmark(settings, std::move(keys), std::move(control), std::move(generator));
}

Result<Measurement> Benchmark::run(const Workload& workload) {
  const Dataset& dataset = *workload.dataset;
  if (workload.mix.empty()) return fill(dataset, std::string(workload.name), settings_.pipeline);
  if (filled_ != &dataset) CELLAR_TRY(fill(dataset, "writing the data", set_up_pipeline(settings_)));
  return run_mix(workload);
}

Benchmark::Prepared Benchmark::prepare(const Operation& operation) const {
  const std::string value(settings_.value_size, 'x');
  return {RequestPattern(settings_.emulate ? operation.emulated : operation.native, value),
          RequestPattern(settings_.emulate ? operation.emulated_for_each_row : "", value), operation.span};
}

size_t Benchmark::render(const Prepared& operation, uint64_t index, Buffer& out) const {
  const auto [first, rows] = rows_of(operation.span, index, keys_.size());
  operation.once.render(keys_, first, out);
  if (operation.for_each_row.commands() > 0) {
    for (uint64_t row = first; row < first + rows; ++row) operation.for_each_row.render(keys_, row, out);
  }
  return operation.once.commands() + rows * operation.for_each_row.commands();
}

Status Benchmark::clear(const Dataset& dataset) {
  for (const auto& [operation, times] : {std::pair(&dataset.reset, uint64_t{1}), {&dataset.erase, keys_.size()}}) {
    const Prepared prepared = prepare(*operation);
    if (prepared.once.commands() == 0) continue;
    CELLAR_TRY(generator_.run("removing old data", times, kSetUpPipeline,
                              [&](uint64_t index, Buffer& out) { return render(prepared, index, out); }));
  }
  return {};
}

Result<Measurement> Benchmark::fill(const Dataset& dataset, const std::string& label, uint64_t pipeline) {
  CELLAR_TRY(clear(dataset));
  filled_ = &dataset;
  const Prepared prepared = prepare(dataset.fill);
  return measure(label, keys_.size(), pipeline,
                 [&](uint64_t place, Buffer& out) { return render(prepared, chooser_.shuffled(place), out); });
}

Result<Measurement> Benchmark::run_mix(const Workload& workload) {
  std::vector<Prepared> prepared;
  std::vector<size_t> by_percent;
  bool only_scans = true;
  for (const Share& share : workload.mix) {
    by_percent.insert(by_percent.end(), share.percent, prepared.size());
    prepared.push_back(prepare(share.operation));
    only_scans &= share.operation.span != Operation::Span::kOneRow;
  }
  const uint64_t operations = only_scans ? (settings_.requests + kScanRows - 1) / kScanRows : settings_.requests;
  return measure(std::string(workload.name), operations, settings_.pipeline, [&](uint64_t, Buffer& out) {
    const Prepared& operation = prepared[by_percent[chooser_.below(by_percent.size())]];
    return render(operation, chooser_.next(), out);
  });
}

Result<Measurement> Benchmark::measure(const std::string& label, uint64_t operations, uint64_t pipeline,
                                       LoadGenerator::Render render) {
  const double cpu_before = CELLAR_TRY(cpu_seconds(control_));
  Measurement measurement{operations, CELLAR_TRY(generator_.run(label, operations, pipeline, render))};
  measurement.server_cpu_seconds = CELLAR_TRY(cpu_seconds(control_)) - cpu_before;
  const std::string memory = CELLAR_TRY(control_.call({"INFO", "memory"})).text;
  measurement.server_resident_bytes = static_cast<uint64_t>(CELLAR_TRY(info_number(memory, "used_memory_rss")));
  return measurement;
}

}  // namespace cellar::tools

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
    if (const auto number = parse_number(line.substr(colon + 1))) return static_cast<double>(number->value);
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

}  // namespace

Benchmark::Benchmark(const BenchSettings& settings, Keyspace keys, Client control, LoadGenerator generator)
    : settings_(settings),
      keys_(std::move(keys)),
      chooser_(keys_.size(), settings.seed),
      control_(std::move(control)),
      generator_(std::move(generator)),
      constants_{std::string(settings.value_size, 'x')},
      rows_(keys_.size()) {}

Result<Benchmark> Benchmark::connect(const Endpoint& endpoint, const BenchSettings& settings, Keyspace keys) {
  Client control = CELLAR_TRY(Client::connect(endpoint));
  LoadGenerator generator = CELLAR_TRY(LoadGenerator::connect(endpoint, settings.clients));
  return Benchmark(settings, std::move(keys), std::move(control), std::move(generator));
}

Result<Measurement> Benchmark::run(const Workload& workload) {
  const Dataset& dataset = *workload.dataset;
  if (settings_.emulate && !dataset.script.empty()) {
    constants_.script = CELLAR_TRY(control_.call({"SCRIPT", "LOAD", dataset.script})).text;
  }
  if (workload.mix.empty()) return fill(dataset, std::string(workload.name), settings_.pipeline);
  if (filled_ != &dataset && !settings_.reuse) {
    CELLAR_TRY(fill(dataset, "writing the data", set_up_pipeline(settings_)));
  }
  return run_mix(workload);
}

Benchmark::Prepared Benchmark::prepare(const Operation& operation) const {
  return {RequestPattern(settings_.emulate ? operation.emulated : operation.native, constants_),
          RequestPattern(settings_.emulate ? operation.emulated_for_each_row : "", constants_), operation.span};
}

size_t Benchmark::render(const Prepared& operation, const RequestPattern::Variables& variables, Buffer& out) const {
  operation.once.render(keys_, variables, out);
  if (operation.for_each_row.commands() > 0) {
    for (uint64_t i = 0; i < variables.rows; ++i) operation.for_each_row.render(keys_, {variables.index + i}, out);
  }
  return operation.once.commands() + variables.rows * operation.for_each_row.commands();
}

RequestPattern::Variables Benchmark::choose(Operation::Span span, bool zipf, uint64_t number) {
  using enum Operation::Span;
  if (span == kOneRow) return {chooser_.next(zipf), 1, chooser_.below(10)};
  if (span == kRecentRow) return {rows_ - 1 - chooser_.rank()};
  if (span == kNewRow) {
    const uint64_t settled = generator_.settled();
    for (; !inserting_.empty() && inserting_.front() < settled; inserting_.pop_front()) ++rows_;
    inserting_.push_back(number);
    return {rows_ + inserting_.size() - 1};
  }
  // A scan moves back from the end, so as to return a full page.
  const uint64_t index = chooser_.next(zipf);
  const uint64_t low = span == kScanInGroup ? index - index % Keyspace::kGroupKeys : 0;
  const uint64_t high = span == kScanInGroup ? std::min(low + Keyspace::kGroupKeys, rows_) : rows_;
  const uint64_t rows = std::min(span == kShortScan ? 1 + chooser_.below(kScanRows) : kScanRows, high - low);
  return {std::min(index, high - rows), rows};
}

Status Benchmark::clear(const Dataset& dataset) {
  for (const auto& [operation, times] : {std::pair(&dataset.reset, uint64_t{1}), {&dataset.erase, rows_}}) {
    const Prepared prepared = prepare(*operation);
    if (prepared.once.commands() == 0) continue;
    CELLAR_TRY(generator_.run("removing old data", times, kSetUpPipeline,
                              [&](uint64_t index, Buffer& out) { return render(prepared, {index}, out); }));
  }
  return {};
}

Result<Measurement> Benchmark::fill(const Dataset& dataset, const std::string& label, uint64_t pipeline) {
  CELLAR_TRY(clear(dataset));
  filled_ = &dataset;
  rows_ = keys_.size();
  const Prepared prepared = prepare(dataset.fill);
  return measure(label, rows_ * dataset.passes, pipeline, [&](uint64_t place, Buffer& out) {
    return render(prepared, {chooser_.shuffled(place % rows_)}, out);
  });
}

Result<Measurement> Benchmark::run_mix(const Workload& workload) {
  std::vector<Prepared> prepared;
  std::vector<size_t> by_percent;
  for (const Share& share : workload.mix) {
    by_percent.insert(by_percent.end(), share.percent, prepared.size());
    prepared.push_back(prepare(share.operation));
  }
  const bool mostly_scans = workload.mix[0].operation.span >= Operation::Span::kScan;
  const uint64_t operations = mostly_scans ? (settings_.requests + kScanRows - 1) / kScanRows : settings_.requests;
  auto measured =
      measure(std::string(workload.name), operations, settings_.pipeline, [&](uint64_t number, Buffer& out) {
        const Prepared& operation = prepared[by_percent[chooser_.below(by_percent.size())]];
        return render(operation, choose(operation.span, settings_.zipf || workload.zipf, number), out);
      });
  rows_ += std::exchange(inserting_, {}).size();
  return measured;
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

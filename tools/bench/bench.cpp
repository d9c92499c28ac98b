#include "tools/bench/bench.h"

#include <algorithm>
#include <memory>

#include "base/limits.h"
#include "base/text.h"
#include "tools/bench/benchmark.h"

namespace cellar::tools {
namespace {

constexpr uint64_t kUsualKeys = 100'000;
// Every client's batch is in memory at once.
constexpr uint64_t kMostBytesInFlight = 4 * limits::kGiB;
constexpr uint64_t kRowOverhead = 256;

struct BenchFlags {
  BenchSettings settings;
  uint64_t keys = 0;
  std::string key_file;
  std::string tests = "load,get,scan,put,mixed";
  bool csv = false;
};

Result<const Workload*> find_workload(std::string_view name, const BenchFlags& flags) {
  const auto all = workloads();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Workload& w) { return same_word(w.name, name); });
  if (found == all.end()) return error("unknown test '{}'; cellar bench --help lists them", printable(name));
  for (const Share& share : found->mix) {
    const Operation::Span span = share.operation.span;
    if ((span == Operation::Span::kScanInGroup || span == Operation::Span::kNewRow) && !flags.key_file.empty()) {
      return error("{} needs generated keys; leave out --keys", found->name);
    }
  }
  return &*found;
}

Result<Keyspace> choose_keys(const BenchFlags& flags) {
  if (flags.key_file.empty()) return Keyspace(flags.keys != 0 ? flags.keys : kUsualKeys);
  return Keyspace::from_file(flags.key_file, flags.keys != 0 ? flags.keys : Keyspace::kMostKeys);
}

void print_heading(bool csv) {
  if (csv) return fmt::print("test,operations,ops_per_second,p50_ms,p99_ms,p99.9_ms,server_cpu_us,server_rss_bytes\n");
  fmt::print("{:<13}{:>11}{:>11}{:>10}{:>10}{:>10}{:>15}{:>12}\n", "test", "operations", "ops/s", "p50 ms", "p99 ms",
             "p99.9 ms", "server us/op", "server MiB");
}

void print_row(std::string_view name, const Measurement& measured, bool csv) {
  const auto operations = static_cast<double>(measured.operations);
  const auto millis = [&](double part) { return static_cast<double>(measured.timings.latency.percentile(part)) / 1e6; };
  fmt::print(fmt::runtime(csv ? "{},{},{:.0f},{:.3f},{:.3f},{:.3f},{:.3f},{:.0f}\n"
                              : "{:<13}{:>11}{:>11.0f}{:>10.3f}{:>10.3f}{:>10.3f}{:>15.3f}{:>12.1f}\n"),
             name, measured.operations, operations / measured.timings.seconds, millis(0.5), millis(0.99), millis(0.999),
             measured.server_cpu_seconds * 1e6 / operations,
             static_cast<double>(measured.server_resident_bytes) / static_cast<double>(csv ? 1 : limits::kMiB));
  std::fflush(stdout);
}

Status run_bench(const BenchFlags& flags, const Endpoint& endpoint) {
  const BenchSettings& settings = flags.settings;
  if (settings.clients * settings.pipeline * (10 * settings.value_size + kRowOverhead) > kMostBytesInFlight) {
    return error("that would keep more than {} GiB of requests in flight; lower -c, -P or -d",
                 kMostBytesInFlight / limits::kGiB);
  }
  std::vector<const Workload*> chosen;
  for (const std::string_view name : split(flags.tests, ",")) chosen.push_back(CELLAR_TRY(find_workload(name, flags)));
  Benchmark benchmark = CELLAR_TRY(Benchmark::connect(endpoint, settings, CELLAR_TRY(choose_keys(flags))));

  print_heading(flags.csv);
  for (const Workload* workload : chosen) {
    const auto measured = benchmark.run(*workload);
    if (!measured) {
      const std::string_view cause = measured.status().message();
      const bool lacks_tables = cause.find("unknown command 'CTABLE'") != std::string_view::npos;
      return error("{}: {}", workload->name,
                   lacks_tables ? "the server has no tables; for Redis, add --emulate" : cause);
    }
    print_row(workload->name, *measured, flags.csv);
  }
  return {};
}

std::string describe_tests() {
  std::string text = "Tests:\n";
  for (const Workload& workload : workloads()) text += fmt::format("  {:<14}{}\n", workload.name, workload.summary);
  return text +
         "\nIt replaces the table cellar-bench, or the Redis keys that it uses, and leaves them on the server.\n";
}

}  // namespace

Tool bench_tool() {
  const auto flags = std::make_shared<BenchFlags>();
  BenchSettings& settings = flags->settings;
  return {
      .name = "bench",
      .summary = "Measure a server's throughput, latency and CPU time for each operation",
      .options =
          {
              {"-c", "CLIENTS", Count{&settings.clients, 1, 10'000}, "Connections"},
              {"-P", "DEPTH", Count{&settings.pipeline, 1, 100'000}, "Operations that a connection sends at once"},
              {"-n", "COUNT", Count{&settings.requests, 1, 1'000'000'000'000},
               "Operations in a test; a test of scans does a hundredth as many"},
              {"-r", "COUNT", Count{&flags->keys, 1, Keyspace::kMostKeys}, "Different keys (100000, or all of --keys)"},
              {"-d", "BYTES", Count{&settings.value_size, 0, limits::kValue}, "The size of a value"},
              {"-t", "TESTS", &flags->tests, "The tests to run, in order"},
              {"--keys", "FILE", &flags->key_file, "Take the keys from a file, one on each line"},
              {"--zipf", "", &settings.zipf, "Choose keys by Zipf's law instead of uniformly"},
              {"--seed", "NUMBER", Count{&settings.seed, 0, UINT32_MAX}, "Another sequence of random keys"},
              {"--reuse", "", &settings.reuse, "Use the data that an earlier run left, instead of writing it first"},
              {"--emulate", "", &settings.emulate, "For Redis: keep a hash for each row and a sorted set of keys"},
              {"--csv", "", &flags->csv, "Print CSV"},
          },
      .notes = describe_tests(),
      .example = "cellar bench -p 6379 -t load,get,scan -r 1000000 -P 32",
      .run = [flags](const Endpoint& endpoint) { return run_bench(*flags, endpoint); },
  };
}

}  // namespace cellar::tools

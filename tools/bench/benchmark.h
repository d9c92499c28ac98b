#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "tools/bench/key_chooser.h"
#include "tools/bench/keyspace.h"
#include "tools/bench/load_generator.h"
#include "tools/bench/request_pattern.h"
#include "tools/bench/workloads.h"
#include "tools/client/client.h"

namespace cellar::tools {

struct BenchSettings {
  uint64_t clients = 50;
  uint64_t pipeline = 1;
  uint64_t requests = 100'000;
  uint64_t value_size = 16;
  uint64_t seed = 0;
  bool zipf = false;
  bool reuse = false;  // the server has the data already
  bool emulate = false;
};

struct Measurement {
  uint64_t operations = 0;
  Timings timings;
  double server_cpu_seconds = 0;
  uint64_t server_resident_bytes = 0;  // afterwards
};

// Runs workloads against one server, first writing the data that each needs unless it is there.
class Benchmark {
 public:
  static Result<Benchmark> connect(const Endpoint& endpoint, const BenchSettings& settings, Keyspace keys);

  Result<Measurement> run(const Workload& workload);

 private:
  // An Operation in the dialect that this server is sent.
  struct Prepared {
    RequestPattern once;
    RequestPattern for_each_row;
    Operation::Span span;
  };

  Benchmark(const BenchSettings& settings, Keyspace keys, Client control, LoadGenerator generator);

  Prepared prepare(const Operation& operation) const;
  size_t render(const Prepared& operation, const RequestPattern::Variables& variables, Buffer& out) const;
  RequestPattern::Variables choose(Operation::Span span, bool zipf, uint64_t number);
  Status clear(const Dataset& dataset);
  Result<Measurement> fill(const Dataset& dataset, const std::string& label, uint64_t pipeline);
  Result<Measurement> run_mix(const Workload& workload);
  Result<Measurement> measure(const std::string& label, uint64_t operations, uint64_t pipeline,
                              LoadGenerator::Render render);

  BenchSettings settings_;
  Keyspace keys_;
  KeyChooser chooser_;
  Client control_;
  LoadGenerator generator_;
  RequestPattern::Constants constants_;
  const Dataset* filled_ = nullptr;
  uint64_t rows_;                   // the keyspace's, and the new rows that are known to be there
  std::deque<uint64_t> inserting_;  // the numbers of the operations that write the rows after those
};

}  // namespace cellar::tools

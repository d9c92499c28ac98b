#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/function_ref.h"
#include "tools/bench/histogram.h"
#include "tools/bench/reply_counter.h"
#include "tools/client/transport.h"

namespace cellar::tools {

struct Timings {
  double seconds = 0;
  Histogram latency;  // nanoseconds from sending an operation's batch to reading its last reply
};

// Keeps many connections busy from one thread. Each sends a batch of operations, and another when all are answered.
class LoadGenerator {
 public:
  // Appends the commands of the operation with this number, and returns how many they are.
  using Render = FunctionRef<size_t(uint64_t number, Buffer& out)>;

  static Result<LoadGenerator> connect(const Endpoint& endpoint, uint64_t connections);

  // Stops at the first reply that ReplyCounter refuses; the generator is then of no more use.
  Result<Timings> run(const std::string& label, uint64_t operations, uint64_t pipeline, Render render);
  // While rendering: every operation with a lower number than this has been answered.
  uint64_t settled() const;

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Connection {
    Transport transport;
    Buffer batch;
    std::string_view unsent;
    Time sent_at;
    ReplyCounter counter;
    std::vector<uint64_t> last_replies;  // for each operation of the batch, the counter's value that completes it
    size_t completed = 0;
    uint64_t first_number = 0;

    bool is_idle() const { return completed == last_replies.size(); }
    void start_batch(uint64_t first, uint64_t operations, Render render);
    Status write();
    // Returns how many operations this completed.
    Result<size_t> read(std::span<char> room, Histogram& latency);
  };

  std::vector<Connection> connections_;
};

}  // namespace cellar::tools

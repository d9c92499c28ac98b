#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// What `cellar bench` can measure. Commands are written in the notation of request_pattern.h.
namespace cellar::tools {

constexpr uint64_t kScanRows = 100;

// One unit of work, as Cellar does it and as Redis would with a hash for each row and a sorted set of the keys.
struct Operation {
  enum class Span : uint8_t {
    kOneRow,
    kNewRow,     // after all the others
    kRecentRow,  // the newer, the likelier
    kScan,
    kScanInGroup,
    kShortScan,  // of 1 to kScanRows rows
  };

  std::string_view native;
  std::string_view emulated;
  std::string_view emulated_for_each_row;  // follows `emulated`, for each row of the span
  Span span = Span::kOneRow;
};

// Data that workloads run on. Replies to `reset` and `erase` may be empty.
struct Dataset {
  Operation reset;          // runs once
  Operation erase;          // then for each key, where it has commands
  Operation fill;           // then for each key, in random order
  uint32_t passes = 1;      // of `fill`
  std::string_view script;  // what the emulation calls as {script}
};

struct Share {
  uint32_t percent;
  Operation operation;
};

struct Workload {
  std::string_view name;
  std::string_view summary;
  const Dataset* dataset;
  std::vector<Share> mix;  // largest first; when empty, what is measured is the filling of the dataset
  bool zipf = false;       // even if not asked for
};

std::span<const Workload> workloads();

}  // namespace cellar::tools

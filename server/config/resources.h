#pragma once

#include <cstddef>
#include <optional>
#include <string>

// How much of the machine this process may use.
namespace cellar {

// The tightest limits of a process's control groups (version 1 or 2) and of the groups above them.
struct CgroupLimits {
  // Reads /proc/self and the groups' files under `root`, which is empty for the real ones.
  static CgroupLimits read(const std::string& root = {});

  std::optional<size_t> memory;
  std::optional<size_t> cores;  // the CPU quota, rounded up
};

// These two are worked out once, so that what is derived from them stays the same while the server runs.

// The least of the machine's memory, the cgroups' limits, and what ulimit -v and -d leave for the heap.
size_t usable_memory();
// The lesser of the cores that the process may run on and the cgroups' CPU quota; at least 1.
size_t usable_cores();

// The default maxmemory. The rest is for the program, the allocator's slack, and the buffers of clients and the log.
size_t memory_for_data(size_t usable);

}  // namespace cellar

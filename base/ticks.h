#pragma once

#include <cstdint>

// The cheapest measure of time that the processor has, for timing every command. Only differences mean anything.
namespace cellar {

uint64_t steady_nanoseconds();

inline uint64_t read_ticks() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return steady_nanoseconds();
#endif
}

// Measured by the first call, which takes a fraction of a millisecond.
double ticks_per_microsecond();

}  // namespace cellar

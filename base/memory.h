#pragma once

#include <bit>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>

#include "base/status.h"

namespace cellar {

// What an allocation of `size` bytes occupies: multiples of 16 up to 128, then four classes for each doubling. These
// are jemalloc's classes. Asking for whole classes lets data grow in place, and be counted without the allocator.
constexpr size_t size_class(size_t size) {
  const size_t step = size <= 128 ? 16 : std::bit_floor(size - 1) / 4;
  return (size + step - 1) & ~(step - 1);
}

// Says that memory ran out, and what to set, and aborts. It allocates nothing.
[[noreturn, gnu::cold]] void out_of_memory();

// For what a C library has allocated.
template <typename T>
T* allocated(T* memory) {
  if (memory == nullptr) [[unlikely]]
    out_of_memory();
  return memory;
}

// malloc and realloc that never return null; release with std::free.
inline void* allocate(size_t size) { return allocated(std::malloc(size)); }
inline void* reallocate(void* old, size_t size) { return allocated(std::realloc(old, size)); }

// Hands the blocks that jemalloc keeps for this thread back to it. A megabyte of them, scattered, can pin 20 MB that is
// otherwise free. Call it when the thread has time; it does nothing in a program with another allocator.
void release_thread_cache();
// Makes jemalloc return its free pages to the system now, rather than in a while.
void purge_allocator();
// jemalloc's statistics as text; nothing with another allocator.
std::optional<std::string> allocator_report();
// Call it in the child of a fork, which lacks the thread with which jemalloc returns freed memory to the system.
void restart_allocator_thread();

constexpr size_t kCacheLine = 64;
// Processors fetch cache lines in pairs, so data that different threads write is kept this far apart, to avoid false
// sharing.
constexpr size_t kApart = 2 * kCacheLine;

// Starts loading `size` bytes into the cache. The address need not be valid.
//
// Prefetches that come together have their addresses translated at once, but past about 16 lines in flight the
// processor drops them. So ask for a few at a time, with work in between, or else use touch().
inline void prefetch(const void* address, size_t size = 1) {
  for (size_t offset = 0; offset < size; offset += kCacheLine) {
    __builtin_prefetch(static_cast<const char*>(address) + offset);
  }
  // GCC takes a function that only prefetches to have no effect, and drops calls to it.
  asm volatile("");
}

// The same with real loads, which are never dropped, and which overlap in a short loop. The bytes must be readable.
inline void touch(const void* address, size_t size = 1) {
  for (size_t offset = 0; offset < size; offset += kCacheLine) {
    [[maybe_unused]] const char byte = static_cast<const volatile char*>(address)[offset];
  }
}

// Whether a long walk is quicker with its prefetches spread among its work than with them in bursts.
inline bool prefers_spread_prefetches() {
#if defined(__x86_64__)
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

}  // namespace cellar

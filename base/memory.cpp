#include "base/memory.h"

#include <cstdio>

extern "C" [[gnu::weak]] int mallctl(const char* name, void* old, size_t* old_size, void* value, size_t size);
extern "C" [[gnu::weak]] void malloc_stats_print(void (*write)(void*, const char*), void* argument,
                                                 const char* options);

namespace cellar {

void out_of_memory() {
  std::fputs(
      "cellar: out of memory. Give the process more, or set a lower limit on its data: maxmemory in the server, and "
      "Options::memory_limit in the library.\n",
      stderr);
  std::abort();
}

void restart_allocator_thread() {
  bool runs = true;
  if (mallctl != nullptr) mallctl("background_thread", nullptr, nullptr, &runs, sizeof runs);
}

void release_thread_cache() {
  if (mallctl != nullptr) mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0);
}

void purge_allocator() {
  release_thread_cache();
  // 4096 stands for all arenas.
  if (mallctl != nullptr) mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
}

std::optional<std::string> allocator_report() {
  if (malloc_stats_print == nullptr) return std::nullopt;
  std::string report;
  malloc_stats_print([](void* text, const char* more) { *static_cast<std::string*>(text) += more; }, &report, "");
  return report;
}

}  // namespace cellar

#include "base/memory.h"

#include <cstdio>

extern "C" [[gnu::weak]] int mallctl(const char* name, void* old, size_t* old_size, void* value, size_t size);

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

}  // namespace cellar

#pragma once

namespace cellar {

#ifdef __x86_64__
template <typename Work>
[[gnu::target("avx2,popcnt"), gnu::flatten]] auto run_with_avx2(const Work& work) {
  return work();
}
#endif

// Runs a loop over many bytes, compiled for the widest instructions that this processor has.
template <typename Work>
auto vectorised(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(work);
#endif
  return work();
}

}  // namespace cellar

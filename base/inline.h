#pragma once

// A compiler stops inlining once a translation unit has grown enough, and ours are large. These keep the hot paths
// whole in release builds, and cost the others no time to compile.
#ifdef NDEBUG
#define CELLAR_INLINE [[gnu::always_inline]] inline
// Inlines all that a function calls, but for what is marked noinline.
#define CELLAR_FLATTEN [[gnu::flatten]]
#else
#define CELLAR_INLINE inline
#define CELLAR_FLATTEN
#endif

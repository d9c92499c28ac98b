#pragma once

// Lock contracts, which clang checks under -Wthread-safety and other compilers ignore. The locks are in base/mutex.h.
//
// The analysis skips constructors and destructors, and takes a lambda for a function of its own. It cannot say "either
// of two locks" or "this lock, or the owning thread", so a member with such a contract has a comment instead.
#ifdef __clang__
#define CELLAR_THREAD_ANNOTATION(attribute) __attribute__((attribute))
#else
#define CELLAR_THREAD_ANNOTATION(attribute)
#endif

// On a member: it is read and written only with that lock held.
#define GUARDED_BY(lock) CELLAR_THREAD_ANNOTATION(guarded_by(lock))
// On a function or a lambda: its caller holds these locks.
#define REQUIRES(...) CELLAR_THREAD_ANNOTATION(requires_capability(__VA_ARGS__))
// On a function whose locks are chosen at run time: its body is not checked. Say why in a comment.
#define NO_THREAD_SAFETY_ANALYSIS CELLAR_THREAD_ANNOTATION(no_thread_safety_analysis)

// For the lock classes themselves.
#define CAPABILITY(kind) CELLAR_THREAD_ANNOTATION(capability(kind))
#define SCOPED_CAPABILITY CELLAR_THREAD_ANNOTATION(scoped_lockable)
#define ACQUIRE(...) CELLAR_THREAD_ANNOTATION(acquire_capability(__VA_ARGS__))
#define TRY_ACQUIRE(...) CELLAR_THREAD_ANNOTATION(try_acquire_capability(__VA_ARGS__))
#define RELEASE(...) CELLAR_THREAD_ANNOTATION(release_capability(__VA_ARGS__))
#define ASSERT_CAPABILITY(...) CELLAR_THREAD_ANNOTATION(assert_capability(__VA_ARGS__))

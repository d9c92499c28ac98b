#pragma once

#include <array>
#include <span>
#include <thread>
#include <vector>

#include "base/limits.h"
#include "base/mutex.h"
#include "engine/core/context.h"

namespace cellar {

// Applies batches of records on several threads. Records that start in buckets of the same number keep their order, and
// go to one thread together, so that the bucket's index and skip list stay in its cache. One thread calls it.
class ParallelApplier {
 public:
  static constexpr unsigned kMostThreads = 16;

  enum Use : uint8_t {
    kLoading,    // the caller holds no global lock, and nothing else frees what is discarded
    kWhileLive,  // the caller holds the exclusive lock from start() to finish(), so nobody sees a batch in part
  };

  // The caller is one of the `threads`. The others begin with the first batch that is worth it.
  ParallelApplier(Engine& engine, unsigned threads, Use use);
  ParallelApplier(const ParallelApplier&) = delete;
  ParallelApplier& operator=(const ParallelApplier&) = delete;
  ~ParallelApplier();

  unsigned threads() const { return threads_; }
  // Has the other threads begin on a batch, once the last has been finished. None of the records must_apply_alone(),
  // and their bytes last until finish().
  Status start(std::span<const std::string_view> records);
  // Joins in, and returns the number of changes once the batch is done. After a failure, any part of it may be.
  Result<uint64_t> finish();

 private:
  void help();
  void work();
  Status apply_group(Context& context, std::span<const std::string_view> records);

  Engine& engine_;
  const unsigned threads_;
  const Use use_;
  std::array<std::vector<std::string_view>, limits::kBuckets> groups_;  // by bucket
  std::vector<uint8_t> filled_;                                         // the numbers of those that have records
  std::atomic<size_t> taken_ = 0;                                       // how many of those have a thread
  std::vector<std::thread> helpers_;

  Mutex mutex_;
  ConditionVariable has_work_;
  ConditionVariable is_idle_;
  unsigned wanted_ GUARDED_BY(mutex_) = 0;  // helpers that may still join this batch
  unsigned busy_ GUARDED_BY(mutex_) = 0;
  bool is_stopping_ GUARDED_BY(mutex_) = false;
  uint64_t changes_ GUARDED_BY(mutex_) = 0;
  Status outcome_ GUARDED_BY(mutex_);
};

}  // namespace cellar

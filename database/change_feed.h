#pragma once

#include <list>
#include <thread>

#include "base/mutex.h"
#include "database/storage.h"

namespace cellar {

// One read of a table's changes. Its reader and the ChangeFeed share it. Thread-safe.
class FeedRequest {
 public:
  // With no `wait_micros` it is answered at once. Otherwise it waits that long for the first event; 0 is for ever.
  // `on_answer` is called on the feed's thread.
  FeedRequest(std::string table, FeedPosition from, size_t most, std::optional<int64_t> wait_micros,
              std::function<void()> on_answer);

  // Nothing until it has been answered. The answer is given once.
  std::optional<Result<ChangePage>> take_answer();
  // Has it answered without waiting any longer.
  void hurry() { deadline_ = 0; }
  // Once this returns, `on_answer` is not called.
  void abandon();

 private:
  friend class ChangeFeed;

  void answer(Result<ChangePage> page);
  bool is_abandoned();

  // These are for the feed's thread.
  const std::string table_;
  FeedPosition from_;
  size_t most_;
  const std::optional<int64_t> wait_micros_;
  std::atomic<int64_t> deadline_ = kNever;  // TimeSource::elapsed()
  std::optional<Sequence> read_to_;         // where the log ended when it was last found to have nothing

  Mutex mutex_;
  std::function<void()> on_answer_ GUARDED_BY(mutex_);
  std::optional<Result<ChangePage>> answer_ GUARDED_BY(mutex_);
};

// The thread that reads history for CCHANGES, so that no event loop waits for the disk. It starts with the first
// request. While some wait it looks at the log's end every few milliseconds, which costs writers nothing. Thread-safe.
class ChangeFeed {
 public:
  explicit ChangeFeed(Storage& storage) : storage_(storage) {}
  ChangeFeed(const ChangeFeed&) = delete;
  ChangeFeed& operator=(const ChangeFeed&) = delete;
  ~ChangeFeed() { stop(); }

  // START, NOW or a token. Needs the global lock.
  Result<FeedPosition> position(std::string_view table, std::string_view text) const;
  // The answer may tell of entries that are not yet acknowledged: those below ChangePage::after.end().
  void submit(std::shared_ptr<FeedRequest> request);
  // Fails the requests that wait, and all later ones.
  void stop();

 private:
  void run();
  // Returns whether it has done with the request.
  bool serve(FeedRequest& request);
  bool has_table_without_history(std::string_view name) const;

  Storage& storage_;
  Mutex mutex_;
  ConditionVariable arrival_;
  std::list<std::shared_ptr<FeedRequest>> arrived_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace cellar

#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "base/mutex.h"
#include "persistence/files/format.h"

namespace cellar {

// The log's latest entries, kept in memory for replicas, which all share them. Thread-safe.
class Backlog {
 public:
  // One replica's position in the backlog. What it has yet to read is kept until the backlog passes `limit` bytes; 0 is
  // no limit.
  class Reader {
   public:
    // `wake` is called once, under the log's locks, when entries arrive, or the reader is cut off, after a read() that
    // found nothing.
    Reader(Backlog& backlog, Sequence position, size_t limit, std::function<void()> wake);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    // Gives up the entries below `position`. Fails if some from there on have gone.
    Status move_to(Sequence position, size_t limit);
    // Writes a frame of about `most` bytes, sealed with a seed of 0, where `room` says; or else returns false. The
    // frame holds the entry at the reader's position, and may begin before it.
    Result<bool> read(size_t most, FunctionRef<char*(size_t size)> room);

   private:
    friend class Backlog;
    Status check() const REQUIRES(backlog_.mutex_);

    Backlog& backlog_;
    std::function<void()> wake_;
    Sequence position_ GUARDED_BY(&Backlog::mutex_);
    size_t limit_ GUARDED_BY(&Backlog::mutex_);
    bool waits_ GUARDED_BY(&Backlog::mutex_) = false;
    bool cut_off_ GUARDED_BY(&Backlog::mutex_) = false;
  };

  struct Extent {
    bool is_open = false;
    Sequence first = 0;
    size_t bytes = 0;
    size_t readers = 0;
  };
  Extent extent() const;
  // Sets how many bytes are kept even if no reader needs them: Redis's repl-backlog-size.
  void set_size(size_t bytes);

  // The rest is for the log, which makes one call at a time.

  // Empties it and cuts its readers off. While it is open, the entries from `next` on are kept.
  void restart(bool open, Sequence next);
  bool is_open() const { return is_open_; }
  // `entries` are those from the last call's end up to `end`.
  void append(std::string_view entries, Sequence end);

 private:
  struct Block {
    struct Mark {
      Sequence first;
      size_t offset;
    };
    size_t bytes() const { return entries.size() + marks.size() * sizeof(Mark); }

    Buffer entries;
    std::vector<Mark> marks;  // one for each append()
    Sequence end = 0;
  };

  Sequence first() const REQUIRES(mutex_) { return blocks_.empty() ? end_ : blocks_.front().marks.front().first; }
  void trim() REQUIRES(mutex_);
  void drop_oldest() REQUIRES(mutex_);
  void wake_readers() REQUIRES(mutex_);

  mutable Mutex mutex_;
  bool is_open_ = false;  // only the log changes it, under mutex_, and so may read it without
  std::deque<Block> blocks_ GUARDED_BY(mutex_);
  Block spare_ GUARDED_BY(mutex_);
  Sequence end_ GUARDED_BY(mutex_) = 1;
  size_t bytes_ GUARDED_BY(mutex_) = 0;
  size_t size_ GUARDED_BY(mutex_) = 0;
  std::vector<Reader*> readers_ GUARDED_BY(mutex_);
};

}  // namespace cellar

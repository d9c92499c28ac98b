#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "base/memory.h"
#include "base/spin_lock.h"
#include "engine/effects.h"
#include "persistence/backlog.h"
#include "persistence/folder.h"

namespace cellar {

// Gathers entries from many threads and writes them, in the order of their numbers, to a file if it has one and to
// the backlog if that is open. Thread-safe.
// Positions are exclusive: written() is the number of the first entry that has not been written.
//
// After a failed write or sync the file is never touched again, and everything fails until a new one has been started
// and heal() says that a snapshot covers what was lost.
class Log {
 public:
  // One thread's buffer. It is used under the engine's gate, which is what keeps it still for start().
  class alignas(kApart) Lane final : public EffectSink {
   public:
    explicit Lane(Log& log);
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;
    ~Lane() override;

    // Fails with MISCONF. With no bytes it does no I/O; otherwise it may have to extend the file.
    Status admit(size_t bytes) override {
      if (log_.has_failed()) return log_.health();
      return credit_ > static_cast<int64_t>(bytes) || !log_.is_running() ? Status() : log_.lend(*this, bytes);
    }
    void commit(std::string_view record) override { append(EntryKind::kRecord, record); }
    void append(EntryKind kind, std::string_view bytes);

   private:
    friend class Log;

    // Entries with consecutive numbers.
    struct Run {
      Sequence first;
      Sequence end;
      size_t end_offset;
    };
    struct Batch {
      void clear();

      Buffer frame;
      std::vector<Run> runs;
    };

    Log& log_;
    int64_t credit_ = 0;  // bytes of the file that are set aside for this lane
    SpinLock lock_;
    Batch filling_;
    Batch taken_;  // these two are the flusher's
    size_t merged_runs_ = 0;
  };

  // `on_trouble` hears of each failure, and of the disk filling up, under the log's locks.
  explicit Log(std::function<void(const Status&)> on_trouble) : on_trouble_(std::move(on_trouble)) {}

  // Sets the next number, which may be a lower one, and empties the backlog. There is no file, and no lane appends.
  void resume_at(Sequence next);
  // Begins on a file, which takes the entries from next() on. The caller holds the gate exclusively.
  void start(LogFile file);
  // Goes on in another file, which is taken only on success. The old one is synced first.
  Status rotate(LogFile& file);
  // Syncs and closes the file.
  Status stop();
  void heal();

  Backlog& backlog() { return backlog_; }
  const Backlog& backlog() const { return backlog_; }
  void keep_backlog(bool keep);

  // Writes every entry that was appended before the call.
  Status flush();
  // The same, and makes them survive a power cut.
  Status sync();
  // Extends the file ahead of need, so that admit() seldom has to. If this cannot, admit() says so when it matters.
  void reserve_ahead();

  Sequence next() const { return next_.load(std::memory_order_acquire); }
  Sequence written() const { return written_.load(std::memory_order_acquire); }
  Sequence synced() const { return synced_.load(std::memory_order_acquire); }
  uint64_t bytes_written() const { return bytes_written_; }
  // Whether there is a file that takes writes.
  bool is_running() const { return running_; }
  bool is_full() const { return full_; }
  bool has_failed() const { return failed_.load(std::memory_order_relaxed); }
  // MISCONF if it has failed.
  Status health() const;

 private:
  Status lend(Lane& lane, size_t bytes);
  // These need write_mutex_.
  Status extend(uint64_t bytes);
  Status write_pending();
  void settle_without_file();
  Buffer& merge();
  Status write_frame(Buffer& frame, Sequence end);
  Status check(Status outcome);

  std::function<void(const Status&)> on_trouble_;
  std::atomic<bool> running_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> full_ = false;
  mutable std::mutex failure_mutex_;
  Status failure_;

  alignas(kApart) std::atomic<Sequence> next_ = 1;
  alignas(kApart) std::atomic<Sequence> written_ = 1;
  std::atomic<Sequence> synced_ = 1;
  std::atomic<uint64_t> bytes_written_ = 0;
  std::atomic<int64_t> room_ = 0;  // reserved bytes that are neither used nor lent

  std::mutex sync_mutex_;   // taken first; replacing file_ needs both
  std::mutex write_mutex_;  // covers the rest
  std::vector<Lane*> lanes_;
  LogFile file_;
  uint64_t seed_ = 0;
  uint64_t reserved_ = 0;
  Buffer merged_;
  Backlog backlog_;
};

}  // namespace cellar

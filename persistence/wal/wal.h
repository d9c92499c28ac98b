#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/spin_lock.h"
#include "persistence/files/durability_state.h"
#include "persistence/files/folder.h"
#include "persistence/wal/backlog.h"

namespace cellar {

// The write-ahead log. It gathers entries from many threads and writes them, in the order of their numbers, to a file
// if it has one and to the backlog if that is open. Thread-safe.
// Positions are exclusive: written() is the number of the first entry that has not been written.
//
// Room is reserved before a change is admitted, but a change can turn out larger, and some file systems reserve
// nothing. A write that finds no room stalls the log: its entries stay in memory, no more are admitted, and retest()
// tries again.
//
// After any other failed write or sync the file is never touched again, and nothing is admitted until a new one has
// been started and heal() says that a snapshot covers what was lost.
class Wal {
 public:
  // One thread's buffer. It is used only under the engine's global lock, so start(), whose caller holds that
  // exclusively, sees no append.
  class alignas(kApart) WalBuffer {
   public:
    explicit WalBuffer(Wal& wal);
    WalBuffer(const WalBuffer&) = delete;
    WalBuffer& operator=(const WalBuffer&) = delete;
    ~WalBuffer();

    // Fails with MISCONF. With no bytes it does no I/O; otherwise it may have to extend the file.
    Status reserve(size_t bytes) {
      return credit_ > static_cast<int64_t>(bytes) || !wal_.is_running() ? Status() : wal_.lend(*this, bytes);
    }
    void append(EntryKind kind, std::string_view bytes);

   private:
    friend class Wal;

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

    Wal& wal_;
    int64_t credit_ = 0;  // bytes of the file that are set aside for this buffer
    SpinLock lock_;
    Batch filling_ GUARDED_BY(lock_);
    Batch taken_ GUARDED_BY(&Wal::write_mutex_);
    size_t merged_runs_ GUARDED_BY(&Wal::write_mutex_) = 0;
  };

  // The log records its failures in `state`. `on_trouble` is called, under the log's locks, for each failure and when
  // the disk fills up.
  Wal(DurabilityState& state, std::function<void(const Status&)> on_trouble)
      : state_(state), on_trouble_(std::move(on_trouble)) {}

  // Sets the next number, which may be a lower one, and empties the backlog. The log must have no file, and no thread
  // may be appending.
  void resume_at(Sequence next);
  // Begins on a file, which takes the entries from next() on. The caller holds the global lock exclusively.
  void start(LogFile file);
  // Switches to another file, and moves from `file` only on success. The old one is synced first.
  Status rotate(LogFile& file);
  // Syncs and closes the file.
  Status stop();
  // Clears a failure once a snapshot covers what it lost. Does nothing while the failed file is still the log's.
  void heal();

  Backlog& backlog() { return backlog_; }
  const Backlog& backlog() const { return backlog_; }
  void keep_backlog(bool keep);

  // Writes every entry that was appended before the call.
  Status flush();
  // The same, and makes them survive a power cut.
  Status sync();
  // Extends the file ahead of need, so that reserve() seldom has to. If this cannot, reserve() says so when it matters.
  // `extra` is what the caller expects to be written soon, beyond the usual.
  void reserve_ahead(int64_t extra = 0);
  // Finds out whether a full disk has room again, and if so writes what was stalled.
  void retest();
  // Whether the file still has its name and what was written to it. Only for the thread that starts and stops the log.
  bool is_file_intact();

  Sequence next() const { return next_.load(std::memory_order_acquire); }
  Sequence written() const { return written_.load(std::memory_order_acquire); }
  Sequence synced() const { return synced_.load(std::memory_order_acquire); }
  uint64_t bytes_written() const { return bytes_written_; }
  // Whether there is a file that takes writes.
  bool is_running() const { return running_; }

 private:
  bool has_failed() const { return state_.has(DurabilityState::kBrokenLog) || state_.has(DurabilityState::kFailedLog); }
  bool is_stalled() const { return state_.has(DurabilityState::kStalledLog); }
  Status lend(WalBuffer& buffer, size_t bytes);
  Status extend(uint64_t bytes) REQUIRES(write_mutex_);
  void trim_file() REQUIRES(write_mutex_);
  void release_surplus();
  void await_group() const REQUIRES(write_mutex_);
  Status write_pending() REQUIRES(write_mutex_);
  Status retry_stalled() REQUIRES(write_mutex_);
  void settle_without_file() REQUIRES(write_mutex_);
  Buffer& merge(Sequence first) REQUIRES(write_mutex_);
  Status write_frame(Buffer& frame, Sequence end) REQUIRES(write_mutex_);
  Status check(Status outcome) REQUIRES(write_mutex_);
  Status close_file() REQUIRES(write_mutex_);

  struct Taken {
    Sequence end;
    WalBuffer* only;  // the buffer that has every entry, if one does
  };
  // These two hold every buffer's lock at once, and the analysis cannot follow locks that are taken in a loop.
  Taken take_batches(Sequence from) REQUIRES(write_mutex_) NO_THREAD_SAFETY_ANALYSIS;
  void discard_batches() REQUIRES(write_mutex_) NO_THREAD_SAFETY_ANALYSIS;

  DurabilityState& state_;
  std::function<void(const Status&)> on_trouble_;
  std::atomic<bool> running_ = false;

  alignas(kApart) std::atomic<Sequence> next_ = 1;
  alignas(kApart) std::atomic<Sequence> written_ = 1;
  std::atomic<Sequence> synced_ = 1;
  alignas(kApart) std::atomic<uint64_t> bytes_written_ = 0;
  std::atomic<int64_t> room_ = 0;  // reserved bytes that are neither used nor lent

  // Waiting threads poll write_mutex_ and written_, which would slow the writer's use of anything beside those.
  alignas(kApart) Mutex sync_mutex_;  // taken before write_mutex_
  Mutex write_mutex_;
  // Replacing these two needs both mutexes, so either is enough to use them. Moving file_.end needs write_mutex_.
  alignas(kApart) LogFile file_;
  uint64_t seed_ = 0;
  std::vector<WalBuffer*> buffers_ GUARDED_BY(write_mutex_);
  size_t group_ GUARDED_BY(write_mutex_) = 0;           // how many threads were appending at the last write
  uint64_t bytes_at_sync_ GUARDED_BY(sync_mutex_) = 0;  // bytes_written() as the last sync began
  uint64_t reserved_ GUARDED_BY(write_mutex_) = 0;
  uint64_t last_frame_ GUARDED_BY(write_mutex_) = 0;     // where it starts in the file; 0 if none has been written
  uint64_t checked_frame_ GUARDED_BY(write_mutex_) = 0;  // last_frame_ at the last is_file_intact()
  Buffer merged_ GUARDED_BY(write_mutex_);
  Buffer stalled_ GUARDED_BY(write_mutex_);  // a frame of the entries from written() up to stalled_end_, or empty
  Sequence stalled_end_ GUARDED_BY(write_mutex_) = 0;
  Backlog backlog_;
};

}  // namespace cellar

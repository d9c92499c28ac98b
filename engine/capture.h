#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>

#include "engine/context.h"

namespace cellar {

// The engine's contents at one moment, read out as records while writers go on; no fork is needed. A row that is about
// to change before it has been read out is first saved into a queue here. One exists at a time.
//
// Applying header() and then the other records, in any order and on any threads (under the shared gate, whatever their
// scope), recreates those contents in any engine.
class Capture {
 public:
  // Makes the cut; the context holds the gate exclusively. It first finishes any ALTER's sweep, so finish those
  // beforehand (sweep_tables) to keep that short.
  explicit Capture(Context& context);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  // Reads out and discards whatever is left. No bucket may be locked by this thread.
  ~Capture();

  std::string_view header() const { return header_.view(); }
  // Replaces `record` with the next one, which holds whole rows; false when there are no more. It needs no gate, and
  // locks one bucket for a fraction of a millisecond.
  bool next(Buffer& record);

  // The bytes in the queue. Writers should wait, holding no lock, while this is above what the caller allows.
  size_t queued() const { return queued_.load(std::memory_order_relaxed); }

  // For Context::preserve, under the bucket's lock.
  void preserve(const Table& table, uint32_t bucket, Row& row);

 private:
  struct Walk {
    std::shared_ptr<Table> table;  // kept alive even if it is dropped
    Bucket* bucket;
    uint32_t number;
    std::string from;     // tables are walked by key
    uint64_t cursor = 0;  // and databases by hash
  };

  void start_record(Buffer& record) const;
  void save(const Table& table, Bucket& bucket, uint32_t number, Row& row, Buffer& out) const;
  bool advance(Walk& walk, Buffer& record);
  bool take_queued(Buffer& record);

  Timestamp time_;
  Buffer header_;
  std::deque<Walk> walks_;
  bool walk_next_ = false;
  SpinLock queue_lock_;
  std::deque<Buffer> queue_;
  std::atomic<size_t> queued_ = 0;
};

}  // namespace cellar

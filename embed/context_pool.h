#pragma once

#include <array>
#include <memory>

#include "base/mutex.h"
#include "base/spin_lock.h"
#include "database/writer.h"
#include "engine/tables/table_clauses.h"

namespace cellar::v1::detail {

// A pool of 64 Writers, each with its own context and WAL buffer. The library cannot tell when the host's threads start
// and end, so each call borrows one. Thread-safe.
class ContextPool {
 public:
  struct Borrowed {
    explicit Borrowed(Store& store) : writer(store, Writer::kUser) {}

    Writer writer;
    TableClauses clauses;
    size_t unflushed_bytes = 0;
  };
  // `lock` guards `borrowed`. It is not annotated, since the entry is chosen at run time and a Call keeps it locked.
  struct alignas(kApart) Entry {
    SpinLock lock;
    std::unique_ptr<Borrowed> borrowed;  // made when it is first needed
  };

  // Returns an entry with its lock held. Each thread goes back to the one that it last found free, so that threads
  // soon stop contending.
  Entry& lock_entry() {
    thread_local size_t usual = 0;
    for (Backoff backoff; !entries_[usual].lock.try_lock();) {
      usual = (usual + 1) % entries_.size();
      if (usual == 0) backoff.pause();
    }
    return entries_[usual];
  }

  // Waits for the calls that are under way.
  void clear() {
    for (Entry& entry : entries_) {
      const ScopedLock lock(entry.lock);
      entry.borrowed.reset();
    }
  }

 private:
  std::array<Entry, 64> entries_;
};

}  // namespace cellar::v1::detail

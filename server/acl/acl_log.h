#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "server/core/slots.h"

namespace cellar {

// The latest refused requests and failed log-ins, for ACL LOG. Thread-safe.
class AclLog {
 public:
  static constexpr auto kSlot = NodeSlot::kAclLog;

  // The first three are the values of Denial::Kind.
  enum Reason : uint8_t { kCommand, kKey, kChannel, kAuth };
  static constexpr std::array<std::string_view, 4> kReasonNames = {"command", "key", "channel", "auth"};

  struct Entry {
    Reason reason;
    std::string_view context;  // a literal: toplevel, multi or lua
    std::string object;
    std::string user;
    std::string client;
    Timestamp updated;
    Timestamp created = updated;
    uint64_t id = 0;
    uint64_t count = 1;
  };

  // One that repeats a recent entry is counted in it. The newest `most` are kept.
  void add(Entry entry, size_t most);
  // Newest first.
  std::vector<Entry> latest(size_t most) const;
  void clear();

  // How many refusals there have been for each Reason, whether or not they are still listed.
  std::array<uint64_t, kReasonNames.size()> totals() const;
  void reset_totals();

 private:
  mutable Mutex mutex_;
  std::deque<Entry> entries_ GUARDED_BY(mutex_);
  uint64_t next_id_ GUARDED_BY(mutex_) = 0;
  std::array<uint64_t, kReasonNames.size()> totals_ GUARDED_BY(mutex_) = {};
};

}  // namespace cellar

#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "engine/core/context.h"

namespace cellar {

// Brings a primary's clock back to the system's once it is more than Clock::kTolerance ahead, and tells the server's
// log about the clock. Thread-safe.
class Timekeeper {
 public:
  // `folder_made` is 0 if there is no folder, or its age is not known.
  Timekeeper(Timestamp folder_made, std::function<void(std::string_view)> warn);

  // Needs the global lock. Setting the clock back is logged like any other change, and needs the lock exclusively;
  // without that, this returns Status::retry_exclusively().
  Status check(Context& context);

 private:
  Timestamp earliest_;  // a system clock that reads less than this is wrong
  std::function<void(std::string_view)> warn_;
  std::atomic<bool> doubts_system_ = false;
  std::atomic<Timestamp> last_reading_ = 0;  // of a replica's clock
};

}  // namespace cellar

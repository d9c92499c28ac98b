#pragma once

#include <vector>

#include "base/arena.h"
#include "server/core/command.h"
#include "server/core/slots.h"

namespace cellar {

class Bucket;

// The commands that a client has queued since MULTI.
class Transaction {
 public:
  static constexpr auto kSlot = SessionSlot::kTransaction;

  // Copies the request. Fails once the queue would hold more than `most_bytes`.
  Status add(const Command& command, Arguments::List request, size_t most_bytes);
  // After a command has been refused, EXEC must run none.
  void abort() { aborted_ = true; }
  bool is_aborted() const { return aborted_; }

  size_t size() const { return queue_.size(); }
  size_t bytes() const { return bytes_; }
  const Command& command(size_t index) const { return *queue_[index].command; }
  Arguments::List request(size_t index) const { return {&arguments_[queue_[index].first], queue_[index].count}; }

  // What EXEC is to claim, if it runs under the shared lock. It holds only as long as that is held.
  std::vector<Bucket*> buckets;

 private:
  struct Queued {
    const Command* command;
    size_t first;  // in arguments_
    size_t count;
  };

  std::vector<Queued> queue_;
  std::vector<std::string_view> arguments_;
  Arena arena_;
  size_t bytes_ = 0;
  bool aborted_ = false;
};

}  // namespace cellar

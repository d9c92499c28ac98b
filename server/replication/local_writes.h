#pragma once

#include <set>
#include <string>

#include "server/core/command.h"

namespace cellar {

class Context;

// The keys that clients have written on a replica, with replica-read-only no. No primary will say when those expire, so
// each such write looks at a few earlier ones, and removes what has expired. It needs the exclusive lock.
class LocalWrites {
 public:
  // Call before the command runs.
  void note(Context& context, size_t database, const Command& command, Arguments::List request);
  void clear() { keys_.clear(); }

 private:
  using Name = std::pair<size_t, std::string>;  // a database and a key

  void look_at_next(Context& context);

  std::set<Name> keys_;
  Name last_seen_;
};

}  // namespace cellar

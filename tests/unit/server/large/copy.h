#pragma once

#include <deque>
#include <map>

#include "engine/catalog/snapshot_iterator.h"
#include "tests/support/local_session.h"
#include "tests/support/manual_time.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

namespace cellar::test {

// Describes all the data of a server by the names of its keys and rows.
using Contents = std::map<std::string, std::string>;
Contents contents_of(LocalSession& client);
void require_same(const Contents& found, const Contents& expected);

// A snapshot of an in-process server, which the test takes one record at a time.
class SteppedSnapshot {
 public:
  explicit SteppedSnapshot(LocalSession& client);

  // Returns whether there was another record.
  bool step();
  void finish();
  // Loads the records so far into an empty server, in a random one of the orders that a loader may choose.
  void load_into(LocalSession& copy, Random& random) const;

  const SnapshotIterator& snapshot() const { return *snapshot_; }
  size_t largest_record() const { return largest_record_; }
  size_t bytes() const { return bytes_; }

 private:
  std::optional<SnapshotIterator> snapshot_;
  std::map<uint8_t, std::deque<std::string>> records_;  // by RecordHeader::bucket
  size_t largest_record_ = 0;
  size_t bytes_ = 0;
};

// A server in this process, whose clock the test moves.
struct Local {
  Engine& engine() { return client.server().engine(); }
  // Fails the test on an error.
  Value run(const Request& request);
  // Runs `start` followed by the arguments that `add` gives for each number below `count`, a few hundred at a time.
  void fill(const Request& start, size_t count, FunctionRef<void(size_t, Request&)> add);

  ManualTime time;
  LocalSession client{time};
};

// Finishes the snapshot, and checks that it loads to `expected`.
void require_loads_to(SteppedSnapshot& snapshot, const Contents& expected, Random& random);

}  // namespace cellar::test

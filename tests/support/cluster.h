#pragma once

#include <deque>

#include "tests/support/server.h"

namespace cellar::test {

// A real etcd, and a cluster of that many shards of one node each. The last node belongs to none.
class TestCluster {
 public:
  explicit TestCluster(size_t shards);

  const std::deque<TestServer>& nodes() const { return nodes_; }

 private:
  TempDir etcd_folder_;
  std::unique_ptr<Process> etcd_;
  std::deque<TestServer> nodes_;
};

}  // namespace cellar::test

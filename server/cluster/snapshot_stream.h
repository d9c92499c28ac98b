#pragma once

#include <memory>
#include <string>

#include "server/cluster/cluster_snapshot.h"
#include "server/core/session.h"

namespace cellar::cluster {

// A cluster's snapshot on its way to a client, for CDUMP and CLUSTER BACKUP. Only a few MiB of it are here at any time,
// so it can be far larger than this node. It belongs to the client's session.
class SnapshotStream {
 public:
  static constexpr auto kSlot = SessionSlot::kSnapshotStream;

  // Offset 0 starts one. Each later request must go on where the last ended. The reply is the next bytes, or null at
  // the end.
  static Status serve(Session& session, const ClusterSnapshot::Scope& scope, uint64_t offset);

  explicit SnapshotStream(std::string table);
  SnapshotStream(const SnapshotStream&) = delete;
  SnapshotStream& operator=(const SnapshotStream&) = delete;
  ~SnapshotStream();

 private:
  class Pipe;
  class Wait;

  const std::string table_;
  const std::shared_ptr<Pipe> pipe_;
  uint64_t offset_ = 0;
};

}  // namespace cellar::cluster

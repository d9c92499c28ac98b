#pragma once

#include "database/store.h"
#include "server/core/session.h"
#include "server/core/slots.h"
#include "server/replication/replicas.h"
#include "server/replication/sync_monitor.h"

namespace cellar {

// The primary's end of one link. It belongs to the replica's session, which a failure of a request ends.
class ReplicationSource {
 public:
  static constexpr auto kSlot = SessionSlot::kReplicationSource;

  // Needs the exclusive lock. The replica is at `from`.
  ReplicationSource(Session& session, Replica replica, const Position& from);
  ReplicationSource(const ReplicationSource&) = delete;
  ReplicationSource& operator=(const ReplicationSource&) = delete;
  ~ReplicationSource();

  bool is_resumed() const { return resumed_; }

  // Each of these replies with the next piece, at once or by suspending the session.
  Status send_snapshot(Reply& reply);
  Status send_log(Sequence position, Reply& reply);
  void note_alive(std::optional<bool> promotable);
  // Ends the session too.
  void leave(InSyncSet::Farewell farewell);

 private:
  class Pull;
  // Replies and returns true, or has nothing yet.
  using Source = Result<bool> (ReplicationSource::*)(Reply&);

  Status pull(Source source, Reply& reply);
  Result<bool> attempt(Source source, Reply& reply);
  Result<bool> next_of_snapshot(Reply& reply);
  Result<bool> next_of_log(Reply& reply);
  Status end_with(Status failure);
  size_t output_limit() const { return session_.config().output_limits[OutputLimit::kReplica].hard; }
  size_t piece_size() const;

  Session& session_;
  Store& store_;
  Replicas& replicas_;
  SyncMonitor& sync_;
  const std::string name_;
  const bool resumed_;
  const Sequence start_;
  Backlog::Reader reader_;
  std::shared_ptr<TempSnapshotFile> snapshot_;  // until it has all been sent
  uint64_t sent_ = 0;
};

}  // namespace cellar

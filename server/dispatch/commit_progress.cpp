#include "server/dispatch/commit_progress.h"

#include "database/store.h"
#include "server/replication/replication.h"
#include "server/replication/replication_source.h"

namespace cellar {

CommitProgress::CommitProgress(Worker& worker) {
  const Store& store = worker.node().store();
  const Result<Sequence> flushed = worker.writer().flush();
  log_.reached = store.safe();
  position_ = flushed ? *flushed : log_.reached;
  // The durability state is read after safe(). Once a failed log has been replaced, safe() passes the entries that it
  // lost, although they are safe only when a snapshot has succeeded.
  log_.refusal = flushed ? store.durability().can_acknowledge() : flushed.status();
  if (!log_.refusal) log_.reached = 0;
  health_ = store.durability().can_read();

  if (!worker.config().wait_for_replicas) return;
  const SyncMonitor& monitor = worker.node().service<Replication>().sync();
  replicas_.reached = monitor.confirmed(worker, position_);
  if (replicas_.reached < position_) replicas_.refusal = monitor.refusal();
}

// Reads wait behind writes that are on their way, but not behind those that are stuck.
Result<bool> CommitProgress::Barrier::lets_through(OutputContents contents, Sequence position) const {
  if (position <= reached) return true;
  if (refusal) return false;
  if (!contents.acknowledges_write) return true;
  return Status(refusal.code(), fmt::format("{}. {}", refusal.message(), kRepliesWithheld));
}

Result<bool> CommitProgress::judge(const Session& session, OutputContents contents, Sequence position) const {
  if (contents.shows_data) CELLAR_TRY(health_);
  const bool is_logged = CELLAR_TRY(log_.lets_through(contents, position));
  // Sentinel's PING and INFO wait for no replica, and nor does what a replica is sent.
  if (!contents.shows_data || session.state.find<ReplicationSource>()) return is_logged;
  return CELLAR_TRY(replicas_.lets_through(contents, position)) && is_logged;
}

Result<bool> is_acknowledged(const Session& session, Sequence position) {
  const Store& store = session.node().store();
  const bool is_safe = store.safe() >= position;
  CELLAR_TRY(store.durability().can_acknowledge());
  if (!is_safe || !session.config().wait_for_replicas) return is_safe;
  const SyncMonitor& monitor = session.service<Replication>().sync();
  if (monitor.confirmed(session.worker(), position) >= position) return true;
  CELLAR_TRY(monitor.refusal());
  return false;
}

}  // namespace cellar

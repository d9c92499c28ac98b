#include "server/replication/replication_source.h"

#include "server/replication/replication.h"
#include "server/replication/stream.h"

namespace cellar {
namespace {

// Adds a bulk string, and returns its bytes for the caller to fill.
char* unfilled_bulk(Reply& reply, size_t size) {
  char* bytes = resp::write_header(reply.bytes().reserve(resp::kMaxHeader + 2 + size), '$', static_cast<int64_t>(size));
  reply.bytes().commit(copy_bytes(bytes + size, "\r\n"));
  return bytes;
}

}  // namespace

// A request that waits for something to send, but no longer than a heartbeat.
class ReplicationSource::Pull final : public Suspension {
 public:
  Pull(Source source, int64_t now) : source_(source), since_(now) {}

  Result<Progress> resume(Session& session, Reply& reply) override {
    constexpr int64_t kSnapshotPollMillis = 2;
    if (CELLAR_TRY(session.state.find<ReplicationSource>()->attempt(source_, reply))) return kDone;
    const int64_t left = replication::kHeartbeatMillis - (session.node().time().elapsed() - since_) / kMicrosPerMilli;
    if (give_way(session, reply)) return kDone;
    if (left <= 0) {
      reply.bulk("");
      return kDone;
    }
    session.transport().wake_after(source_ == &ReplicationSource::next_of_snapshot ? kSnapshotPollMillis : left);
    return kWaiting;
  }

  // A request that is waiting behind this one may be the replica's last.
  bool give_way(Session& session, Reply& reply) override {
    if (session.transport().input_size.get() == 0) return false;
    reply.bulk("");
    return true;
  }

 private:
  Source source_;
  int64_t since_;
};

ReplicationSource::ReplicationSource(Session& session, Replica replica, const Position& from)
    : session_(session),
      store_(session.node().store()),
      replicas_(session.service<Replication>().replicas()),
      sync_(session.service<Replication>().sync()),
      name_(fmt::format("{}:{}", replica.host, replica.port)),
      resumed_(store_.role().can_resume(from)),
      start_(resumed_ ? from.next : store_.role().position().next),
      reader_(store_.role().backlog(), start_, output_limit(),
              [&node = session.node(), id = session.id()] { node.wake(id); }) {
  if (resumed_) {
    ++replicas_.resumed_syncs;
    log(LogLevel::kNotice, "replica {} resumes, {} entries behind", name_, store_.role().position().next - start_);
  } else {
    ++replicas_.full_syncs;
    if (is_shared(from.history)) ++replicas_.refused_resumptions;
    snapshot_ = store_.role().export_snapshot();
    log(LogLevel::kNotice, "replica {} needs a full sync", name_);
  }
  sync_.update([&](InSyncSet& set) { set.connect(session.id(), replica.run_id, name_, resumed_, store_.safe()); });
  replicas_.add(session.id(), std::move(replica));
  session.output_class = OutputLimit::kReplica;
}

ReplicationSource::~ReplicationSource() {
  replicas_.remove(session_.id());
  sync_.update([&](InSyncSet& set) { set.disconnect(session_.id()); });
  if (snapshot_) store_.role().discard(std::move(snapshot_));
  log(LogLevel::kNotice, "replica {} has gone", name_);
}

Status ReplicationSource::end_with(Status failure) {
  log(LogLevel::kWarning, "closed replica {}: {}", name_, failure.message());
  session_.ending = Session::kAfterReplies;
  return failure;
}

size_t ReplicationSource::piece_size() const {
  return output_limit() == 0 ? replication::kPieceBytes : std::min(replication::kPieceBytes, output_limit() / 2 + 1);
}

Status ReplicationSource::send_snapshot(Reply& reply) {
  if (!snapshot_) return error("no snapshot is being sent");
  if (Status kept = reader_.move_to(start_, output_limit()); !kept) return end_with(std::move(kept));
  note_alive(std::nullopt);
  return pull(&ReplicationSource::next_of_snapshot, reply);
}

Status ReplicationSource::send_log(Sequence position, Reply& reply) {
  if (snapshot_) return error("the snapshot must be read to its end first");
  if (Status kept = reader_.move_to(position, output_limit()); !kept) return end_with(std::move(kept));
  if (position > store_.role().position().next) return end_with(error("the log has not reached entry {}", position));
  replicas_.acknowledge(session_.id(), position);
  sync_.update([&](InSyncSet& set) { set.acknowledge(session_.id(), position); }, &session_.worker());
  return pull(&ReplicationSource::next_of_log, reply);
}

void ReplicationSource::note_alive(std::optional<bool> promotable) {
  replicas_.note_loading(session_.id());
  sync_.update([&](InSyncSet& set) { set.hear(session_.id(), promotable); });
}

void ReplicationSource::leave(InSyncSet::Farewell farewell) {
  sync_.update([&](InSyncSet& set) { set.leave(session_.id(), farewell); });
  session_.ending = Session::kAfterReplies;
}

Status ReplicationSource::pull(Source source, Reply& reply) {
  if (!CELLAR_TRY(attempt(source, reply))) {
    session_.suspension = std::make_unique<Pull>(source, session_.node().time().elapsed());
  }
  return {};
}

Result<bool> ReplicationSource::attempt(Source source, Reply& reply) {
  const Status usable = session_.can_read();
  Result<bool> sent = usable ? (this->*source)(reply) : usable;
  if (!sent) return end_with(sent.status());
  session_.output_contents.shows_data |= *sent;
  return sent;
}

Result<bool> ReplicationSource::next_of_log(Reply& reply) {
  return reader_.read(piece_size(), [&](size_t size) { return unfilled_bulk(reply, size); });
}

Result<bool> ReplicationSource::next_of_snapshot(Reply& reply) {
  const std::optional<Status> outcome = snapshot_->outcome();
  if (outcome && !*outcome) return error("the snapshot failed: {}", outcome->message());
  const size_t size = std::min(CELLAR_TRY(snapshot_->size()) - sent_, piece_size());
  if (size == 0 && !outcome) return false;
  if (size == 0) {
    store_.role().discard(std::move(snapshot_));
    reply.simple("END");
    return true;
  }
  // The read may have to wait for the disk, and the global lock must not.
  session_.context().release();
  const Status read = snapshot_->read(sent_, unfilled_bulk(reply, size), size);
  session_.context().hold(GlobalLock::kShared, true);
  CELLAR_TRY(read);
  sent_ += size;
  return true;
}

}  // namespace cellar

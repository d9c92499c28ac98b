#include "server/cluster/snapshot_stream.h"

#include "base/text.h"
#include "server/cluster/operations.h"

namespace cellar::cluster {

// A file that can only be written from start to end, and whose bytes a session takes as they come.
class SnapshotStream::Pipe final : public File {
 public:
  Result<uint64_t> size() override { return error("a stream has no size"); }
  Status read(uint64_t /*offset*/, char* /*to*/, size_t /*size*/) override {
    return error("a stream cannot be read again");
  }
  Status reserve(uint64_t /*offset*/, uint64_t /*size*/) override { return {}; }
  Status truncate(uint64_t /*size*/) override { return error("a stream cannot be cut short"); }
  Status sync() override { return {}; }

  Status write(uint64_t offset, std::string_view bytes) override {
    constexpr size_t kMostHeld = 4 * limits::kMiB;
    const ScopedLock lock(mutex_);
    room_.wait(mutex_, [&]() REQUIRES(mutex_) { return is_closed_ || held_.size() < kMostHeld; });
    if (is_closed_) return error("the client has gone");
    CELLAR_ASSERT(offset == written_);
    written_ += bytes.size();
    held_.append(bytes);
    wake();
    return {};
  }

  void finish(Status outcome) {
    const ScopedLock lock(mutex_);
    outcome_ = std::move(outcome);
    wake();
  }

  void close() {
    const ScopedLock lock(mutex_);
    is_closed_ = true;
    room_.notify_one();
  }

  // Nothing while there is nothing yet, and no bytes at the end.
  Result<std::optional<Buffer>> take() {
    const ScopedLock lock(mutex_);
    if (outcome_) CELLAR_TRY(*outcome_);
    room_.notify_one();
    return held_.empty() && !outcome_ ? std::nullopt : std::optional(std::move(held_));
  }

  std::function<void()> wake;

 private:
  Mutex mutex_;
  ConditionVariable room_;
  Buffer held_ GUARDED_BY(mutex_);
  uint64_t written_ GUARDED_BY(mutex_) = 0;
  bool is_closed_ GUARDED_BY(mutex_) = false;
  std::optional<Status> outcome_ GUARDED_BY(mutex_);
};

class SnapshotStream::Wait final : public Suspension {
 public:
  Wait() { time.emplace(); }

  Result<Progress> resume(Session& session, Reply& reply) override {
    SnapshotStream& stream = *session.state.find<SnapshotStream>();
    const std::optional<Buffer> bytes = CELLAR_TRY(stream.pipe_->take());
    if (!bytes) return kWaiting;
    stream.offset_ += bytes->size();
    bytes->empty() ? reply.null() : reply.bulk(bytes->view());
    if (bytes->empty()) session.state.erase<SnapshotStream>();
    return kDone;
  }
};

SnapshotStream::SnapshotStream(std::string table) : table_(std::move(table)), pipe_(std::make_shared<Pipe>()) {}

SnapshotStream::~SnapshotStream() { pipe_->close(); }

Status SnapshotStream::serve(Session& session, const ClusterSnapshot::Scope& scope, uint64_t offset) {
  if (offset == 0) {
    Cluster& cluster = session.service<Cluster>();
    const std::shared_ptr<Pipe> pipe = session.state.emplace<SnapshotStream>(scope.table).pipe_;
    pipe->wake = [&node = session.node(), id = session.id()] { node.wake(id); };
    const Status started = cluster.operations()
                               .start([&cluster, pipe, scope](const std::stop_token& stop, Reply& /*reply*/) {
                                 const std::stop_callback on_stop(stop, [&] { pipe->close(); });
                                 ClusterSnapshot snapshot(cluster, stop);
                                 const Status opened = snapshot.open(scope);
                                 pipe->finish(opened ? snapshot.write(*pipe) : opened);
                                 return Status();
                               })
                               .status();
    if (!started) pipe->finish(started);
  }
  const SnapshotStream* stream = session.state.find<SnapshotStream>();
  if (stream == nullptr || stream->table_ != scope.table) {
    return error("this connection has no dump of '{}' under way; offset 0 starts one", printable(scope.table));
  }
  if (offset != stream->offset_)
    return error("a cluster's dump is read in order, and the next offset is {}", stream->offset_);
  session.origin = Session::kOtherNodes;
  session.suspension = std::make_unique<Wait>();
  session.wake();
  return {};
}

}  // namespace cellar::cluster

#include "server/dispatch/slices.h"

#include <array>

#include "server/dispatch/admission.h"
#include "server/replication/replication.h"

namespace cellar {
namespace {

constexpr std::string_view kSliceMustWait = "WAIT";

// Other clients' replies wait until the replicas have applied all that came before them. So a long write keeps only a
// few slices ahead of the replicas in sync.
class ReplicaPacing {
 public:
  bool must_wait(const Session& session) const {
    if (!session.config().wait_for_replicas) return false;
    const Sequence oldest = ends_[next_];
    return session.service<Replication>().sync().confirmed(session.worker(), oldest) < oldest;
  }
  void end_slice(const Session& session) {
    ends_[next_] = session.service<Replication>().position().next;
    next_ = (next_ + 1) % ends_.size();
  }

 private:
  std::array<Sequence, 8> ends_ = {};  // where the log stood after each of the latest slices
  size_t next_ = 0;
};

class SlicedCommand final : public Suspension {
 public:
  SlicedCommand(const Session& session, Slice slice, bool writes)
      : node_(session.node()), writes_(writes), slice_(std::move(slice)) {
    time.emplace();
    if (writes_) ++node_.sliced_writes;
  }
  ~SlicedCommand() override {
    if (writes_) --node_.sliced_writes;
  }

  bool must_finish() const override { return writes_; }

  Result<Progress> resume(Session& session, Reply& reply) override {
    if (writes_ && session.node().pause.holds_writes(session.context().now())) return try_again_after(session, 10);
    CELLAR_TRY(writes_ ? admit_write(session, Access::kSliceBytes) : session.can_read());
    if (writes_ && (session.writer().must_wait() || pacing_.must_wait(session))) return try_again_after(session, 1);
    bool done = false;
    const Status outcome = session.writer().apply([&]() -> Status {
      done = CELLAR_TRY(slice_(session, reply));
      return {};
    });
    if (outcome.needs_exclusive_lock()) return try_again_after(session, 10);
    if (outcome.code() == kSliceMustWait) return try_again_after(session, 1);
    if (!outcome) return outcome;
    if (writes_) pacing_.end_slice(session);
    return done ? kDone : kAgain;
  }

 private:
  static Progress try_again_after(const Session& session, int64_t milliseconds) {
    session.transport().wake_after(milliseconds);
    return kWaiting;
  }

  Node& node_;
  bool writes_;
  Slice slice_;
  ReplicaPacing pacing_;
};

Status start_slices(Session& session, Reply& reply, Slice slice, bool writes) {
  Result<bool> is_done = slice(session, reply);
  while (session.atomic && is_done && !*is_done) is_done = slice(session, reply);
  if (is_done ? *is_done : is_done.status().code() != kSliceMustWait) return std::move(is_done).status();
  session.suspension = std::make_unique<SlicedCommand>(session, std::move(slice), writes);
  return {};
}

}  // namespace

Status slice_must_wait() { return {kSliceMustWait, "for another thread"}; }

Status outcome_of(const std::shared_future<Status>& job) {
  return job.wait_for(std::chrono::seconds(0)) == std::future_status::ready ? job.get() : slice_must_wait();
}

Status run_in_slices(Session& session, Reply& reply, Slice slice) {
  return start_slices(session, reply, std::move(slice), session.command->has(kWrite));
}

Status reply_in_slices(Session& session, Reply& reply, Slice slice) {
  return start_slices(session, reply, std::move(slice), false);
}

}  // namespace cellar

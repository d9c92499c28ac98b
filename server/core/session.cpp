#include "server/core/session.h"

#include "database/store.h"
#include "server/core/command.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/replication/replication_source.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

constexpr size_t kSliceBytes = 256 * limits::kKiB;  // about the most that a slice logs

class SlicedCommand final : public Suspension {
 public:
  SlicedCommand(const Session& session, Session::Slice slice, bool writes)
      : server_(session.server()), writes_(writes), slice_(std::move(slice)) {
    time.emplace();
    if (writes_) ++server_.sliced_writes;
  }
  ~SlicedCommand() override {
    if (writes_) --server_.sliced_writes;
  }

  bool must_finish() const override { return writes_; }

  Result<Progress> resume(Session& session, Reply& reply) override {
    CELLAR_TRY(session.check_store(writes_ ? kSliceBytes : 0));
    if (writes_ && session.must_wait_to_write()) {
      session.transport().wake_after(1);
      return kWaiting;
    }
    Result<bool> done = slice_(session, reply);
    if (done.status().code() != Context::kNeedsExclusive) return CELLAR_TRY(std::move(done)) ? kDone : kAgain;
    if (session.context().hold(GlobalLock::kExclusive, true)) return resume(session, reply);
    session.transport().wake_after(10);
    return kWaiting;
  }

 private:
  Server& server_;
  bool writes_;
  Session::Slice slice_;
};

Status start_slices(Session& session, Reply& to, Session::Slice slice, bool writes) {
  while (!CELLAR_TRY(slice(session, to))) {
    if (session.atomic) continue;
    session.suspension = std::make_unique<SlicedCommand>(session, std::move(slice), writes);
    break;
  }
  return {};
}

}  // namespace

Session::Session(Worker& worker, uint64_t id, Transport& transport)
    : login(worker.server().users()),
      connected_at(worker.server().time().elapsed()),
      worker_(worker),
      id_(id),
      transport_(transport) {
  const std::lock_guard lock(worker_.sessions_mutex_);
  worker_.sessions_[id_] = this;
}

Session::~Session() {
  {
    const std::lock_guard lock(worker_.sessions_mutex_);
    worker_.sessions_.erase(id_);
  }
  subscriber.reset();  // publishers reach the other members through it
}

void Session::kill(Session& victim) {
  if (&victim == this) {
    ending = std::max(ending, kAfterReplies);
    return;
  }
  victim.killed = true;
  server().post(victim.id(), [](Session& ended) { ended.ending = kAtOnce; });
}

Status Session::check_store(size_t written_bytes) {
  const Store* store = server().store();
  if (store == nullptr) return {};
  if (store->is_loading()) return {"LOADING", "Cellar is loading the dataset in memory"};
  if (written_bytes == 0) return store->health();
  CELLAR_TRY(server().replication().admit_write(config()));
  return worker_.writer()->admit(written_bytes);
}

bool Session::must_wait_to_write() const { return server().store() != nullptr && server().store()->must_wait(); }

Status Session::run_in_slices(Reply& to, Slice slice) {
  return start_slices(*this, to, std::move(slice), command->has(kWrite));
}

Status Session::reply_in_slices(Reply& to, Slice slice) { return start_slices(*this, to, std::move(slice), false); }

}  // namespace cellar

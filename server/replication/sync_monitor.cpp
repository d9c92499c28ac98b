#include "server/replication/sync_monitor.h"

#include "database/store.h"
#include "server/core/worker.h"

namespace cellar {
namespace {

Status refusal_for(InSyncSet::Standing standing) {
  const bool is_cut_off = standing == InSyncSet::Standing::kCutOff;
  return {"NOREPLICAS",
          fmt::format("{}, so another may have taken its place. If none has, REPLICAOF NO ONE makes it accept writes",
                      is_cut_off ? "this primary hears from none of its replicas"
                                 : "a replica was detached while this primary was paused")};
}

}  // namespace

void SyncMonitor::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void SyncMonitor::update(FunctionRef<void(InSyncSet&)> event, const Worker* own) {
  {
    const std::lock_guard lock(mutex_);
    const bool was_empty = set_.empty();
    set_.observe(server_.time().elapsed());
    event(set_);
    settle_members();
    if (was_empty && !set_.empty() && !stopping_) {
      if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
      signal_.notify_one();
    }
    if (is_primary_) {
      const bool has_changed = publish_standing();
      if (confirmed_.exchange(set_.confirmed()) == set_.confirmed() && !has_changed) return;
    }
  }
  for (const auto& worker : server_.workers()) {
    if (worker.get() != own && worker->awaits_replicas.exchange(false)) worker->post([] {});
  }
}

// A lone primary is its own arbiter, and agrees at once.
void SyncMonitor::settle_members() {
  const std::optional<InSyncSet::Members> members = set_.proposal();
  if (!members) return;
  set_.adopt(*members);
  const size_t before = std::exchange(members_, members->size());
  if (is_primary_) log(members_ < before ? LogLevel::kWarning : LogLevel::kNotice, "replicas in sync: {}", members_);
}

bool SyncMonitor::publish_standing() {
  const InSyncSet::Standing standing = set_.standing();
  if (standing_.exchange(standing) == standing) return false;
  const bool is_heeded = server_.config()->wait_for_replicas;
  if (standing >= InSyncSet::Standing::kCutOff) {
    refusal_.set(refusal_for(standing));
    if (is_heeded) log(LogLevel::kWarning, "refusing writes: {}", refusal_for(standing).message());
  } else if (refusal_.clear() && is_heeded) {
    log(LogLevel::kNotice, "accepting writes again");
  }
  return true;
}

void SyncMonitor::change_role(bool is_primary) {
  update([&](InSyncSet& set) {
    set.restart();
    is_primary_ = is_primary;
    standing_ = InSyncSet::Standing::kLeading;
    if (is_primary) {
      refusal_.clear();
    } else {
      refusal_.set({"READONLY", "this server became a replica before its own replicas had confirmed the write"});
    }
  });
}

bool SyncMonitor::ask(FunctionRef<bool(const InSyncSet&)> question) const {
  const std::lock_guard lock(mutex_);
  return question(set_);
}

Sequence SyncMonitor::confirmed(Worker& worker, Sequence wanted) const {
  if (const Sequence reached = confirmed_; reached >= wanted) return reached;
  // In this order, either update() sees the flag or this sees what it published.
  worker.awaits_replicas = true;
  return confirmed_;
}

void SyncMonitor::run() {
  // A tick is skipped until every serving thread has had a turn and the global lock can be had. So whatever keeps the
  // replicas from being served, be it a script, a slow disk or a stopped process, shows as a gap and is not held
  // against them.
  const auto turns_left = std::make_shared<std::atomic<size_t>>(0);
  Context context(server_.engine());
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      signal_.wait(lock, [&] { return stopping_ || !set_.empty(); });
      if (signal_.wait_for(lock, std::chrono::microseconds(InSyncSet::kTick), [&] { return stopping_; })) return;
    }
    if (*turns_left > 0 || !context.hold(GlobalLock::kShared, true)) continue;
    context.release();

    const Store& store = *server_.store();
    update([&](InSyncSet& set) { set.tick(server_.time().elapsed(), store.safe(), !store.health()); });
    *turns_left = server_.workers().size();
    for (const auto& worker : server_.workers()) worker->post([turns_left] { --*turns_left; });
  }
}

}  // namespace cellar

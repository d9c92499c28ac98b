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
                                 : "a replica was detached while this primary was paused or could not store writes")};
}

}  // namespace

SyncMonitor::SyncMonitor(Node& node)
    : node_(node),
      is_own_arbiter_(!node.config()->is_clustered()),
      is_waiting_(node.workers().size()),
      set_(!is_own_arbiter_) {}

void SyncMonitor::stop() {
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void SyncMonitor::update(FunctionRef<void(InSyncSet&)> event, const Worker* own) {
  {
    const ScopedLock lock(mutex_);
    const bool was_empty = set_.empty();
    set_.observe(node_.time().elapsed());
    event(set_);
    if (is_own_arbiter_) settle_members();
    if (was_empty && !set_.empty() && !stopping_) {
      if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
      signal_.notify_one();
    }
    if (is_primary_) {
      const bool has_changed = publish_standing();
      if (confirmed_.exchange(set_.confirmed()) == set_.confirmed() && !has_changed) return;
    }
  }
  for (const auto& worker : node_.workers()) {
    if (worker.get() != own && is_waiting_[worker->number()].exchange(false)) worker->post([] {});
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
  const bool is_heeded = node_.config()->wait_for_replicas;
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
    mutex_.assume_held();
    set.restart();
    is_primary_ = is_primary;
    standing_ = InSyncSet::Standing::kLeading;
    if (is_primary) {
      refusal_.clear();
    } else {
      refusal_.set({is_own_arbiter_ ? "READONLY" : kUncertain,
                    "this server became a replica before its own replicas had confirmed the write"});
    }
  });
}

void SyncMonitor::refuse(const Status& refusal) {
  if (refusal ? refusal_.clear() : refusal_.set(refusal)) node_.wake_workers();
}

bool SyncMonitor::ask(FunctionRef<bool(const InSyncSet&)> question) const {
  const ScopedLock lock(mutex_);
  return question(set_);
}

Sequence SyncMonitor::confirmed(const Worker& worker, Sequence wanted) const {
  if (const Sequence reached = confirmed_; reached >= wanted) return reached;
  // In this order, either update() sees the flag or this sees what it published.
  is_waiting_[worker.number()] = true;
  return confirmed_;
}

void SyncMonitor::run() {
  constexpr auto kTick = std::chrono::microseconds(InSyncSet::kTick);
  // A tick is skipped until every serving thread has had a turn and the global lock can be had. So whatever keeps the
  // replicas from being served, be it a script, a slow disk or a stopped process, shows as a gap and is not held
  // against them.
  const auto turns_left = std::make_shared<std::atomic<size_t>>(0);
  Context context(node_.engine());
  for (Sequence last_safe = 0, last_end = 0;;) {
    {
      const ScopedLock lock(mutex_);
      signal_.wait(mutex_, [&]() REQUIRES(mutex_) { return stopping_ || !set_.empty(); });
      if (signal_.wait_for(mutex_, kTick, [&]() REQUIRES(mutex_) { return stopping_; })) return;
    }
    if (*turns_left > 0 || !context.hold(GlobalLock::kShared, true)) continue;
    context.release();

    // A log whose sync is not returning holds every reply back, PING's too, although the event loops still run.
    const Store& store = node_.store();
    const DurabilityState& durability = store.durability();
    const Sequence safe = store.safe();
    if (safe == last_safe && safe < last_end && durability.can_acknowledge()) continue;
    last_safe = safe;
    last_end = store.log_end();

    using Condition = InSyncSet::Condition;
    const Condition condition =
        !durability.can_read() ? Condition::kBroken : (durability.takes_writes() ? Condition::kFit : Condition::kUnfit);
    update([&](InSyncSet& set) { set.tick(node_.time().elapsed(), safe, condition); });
    *turns_left = node_.workers().size();
    for (const auto& worker : node_.workers()) worker->post([turns_left] { --*turns_left; });
  }
}

}  // namespace cellar

#include "server/blocking/waiters.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "server/blocking/key_lock.h"
#include "server/core/command.h"

namespace cellar {
namespace {

Result<int64_t> check_timeout(const Session& session, long double millis) {
  if (millis < 0) return error("timeout is negative");
  const int64_t longest = INT64_MAX - session.context().now() / kMicrosPerMilli;
  if (millis > longest) return error("timeout is out of range");
  return static_cast<int64_t>(millis);
}

size_t awaited_count(const BlockedRequest& request) { return request.keys.size() - (request.moves ? 1 : 0); }

}  // namespace

Result<int64_t> parse_timeout_seconds(const Session& session, std::string_view text) {
  const std::optional<long double> seconds = parse_float(text);
  if (!seconds) return error("timeout is not a float or out of range");
  return check_timeout(session, std::ceil(*seconds * 1000));
}

Result<int64_t> parse_timeout_millis(const Session& session, std::string_view text) {
  const std::optional<int64_t> millis = parse_integer(text);
  if (!millis) return error("timeout is not an integer or out of range");
  return check_timeout(session, static_cast<long double>(*millis));
}

Status unblocked_by_demotion() {
  return {"UNBLOCKED", "force unblock from blocking operation, instance state changed (master -> replica?)"};
}

Waiters::Waiter::Waiter(const Session& session, BlockedRequest blocked)
    : session_id(session.id()),
      database(session.database_number),
      command(*session.command),
      needs_keys(blocked.needs_keys),
      names(blocked.keys.begin(), blocked.keys.end()),
      keys(names.begin(), names.end()),
      login(Login::of(session)),
      request(std::move(blocked)) {
  request.keys = keys;
  reply.set_resp3(session.reply.resp3());
}

// The blocked session's side.
class Waiters::Wait final : public Suspension {
 public:
  Wait(Session& session, std::shared_ptr<Waiter> waiter)
      : waiters_(session.service<Waiters>()), waiter_(std::move(waiter)), since_(session.node().time().elapsed()) {}
  ~Wait() override {
    const ScopedLock lock(waiter_->mutex);
    waiters_.dismiss(*waiter_);
  }

  Result<Progress> resume(Session& session, Reply& reply) override {
    const bool takes = session.command->has(kWrite);
    const Role& role = session.node().store().role();
    // Like any write on a replica, this runs alone.
    const bool takes_from_replica = takes && role.is_replica() && !role.refuses_writes();
    if (takes_from_replica && !session.context().hold(GlobalLock::kExclusive, true)) {
      session.transport().wake_after(10);
      return kWaiting;
    }
    // Nobody serves a client whose key was filled by replication, or has gone.
    const bool may_write_itself = takes_from_replica || waiter_->needs_keys;
    if (takes ? may_write_itself && session.writer().admit({Access::kChange}) : static_cast<bool>(session.can_read())) {
      waiters_.serve_one(session, *waiter_, std::nullopt);
      waiters_.serve(session);  // a move has filled its destination
    }
    const ScopedLock lock(waiter_->mutex);
    if (waiter_->dismissed) {
      reply.bytes().append(waiter_->reply.bytes().view());
      return kDone;
    }
    if (takes && role.refuses_writes()) return unblocked_by_demotion();
    const int64_t timeout = waiter_->request.timeout.value_or(0);
    if (timeout == 0) return kWaiting;
    if (const int64_t left = timeout - (session.node().time().elapsed() - since_) / kMicrosPerMilli; left > 0) {
      session.transport().wake_after(left);
      return kWaiting;
    }
    waiters_.dismiss(*waiter_);
    reply.null_array();
    return kDone;
  }

  bool interrupt(const Status& outcome) override {
    const ScopedLock lock(waiter_->mutex);
    if (waiter_->dismissed) return false;
    outcome ? waiter_->reply.null_array() : waiter_->reply.error(outcome);
    waiters_.dismiss(*waiter_);
    return true;
  }

 private:
  Waiters& waiters_;
  std::shared_ptr<Waiter> waiter_;
  int64_t since_;
};

Waiters::Waiters(const Node& node) : node_(node), engine_(node.engine()) {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.listeners().add(*this);
}

Waiters::~Waiters() {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.listeners().remove(*this);
}

// Keys also go by expiry and eviction, where there is no session to serve anyone. So those who need one serve
// themselves.
void Waiters::on_change(const ChangeEvent& event) {
  if (size() == 0 || !event.table.is_database()) return;
  if (!event.is_of_row()) {
    for (Shard& shard : shards_) {
      const ScopedLock lock(shard.mutex);
      for (const auto& [key, queue] : shard.queues) wake_if_in_need(queue);
    }
  } else if (event.kind == Effect::kEraseRow || event.kind == Effect::kSetString ||
             event.kind == Effect::kDeriveString || event.kind == Effect::kMoveObject) {
    Shard& shard = shard_of(event.table.locate(event.key).bucket);
    if (shard.keys.load(std::memory_order_relaxed) == 0) return;
    const ScopedLock lock(shard.mutex);
    const auto found = shard.queues.find({event.table.database_number(), std::string(event.key)});
    if (found != shard.queues.end()) wake_if_in_need(found->second);
  }
}

void Waiters::wake_if_in_need(const Queue& queue) const {
  for (const auto& [ticket, waiter] : queue) {
    if (waiter->needs_keys) node_.wake(waiter->session_id);
  }
}

Status Waiters::take_or_wait(Session& session, BlockedRequest request, Reply& reply) {
  const KeyLock keys(session, request.keys);
  const bool may_wait = request.timeout && !session.atomic;
  if (!(may_wait && is_promised(session, request, keys)) && CELLAR_TRY(request.attempt(keys, reply))) return {};
  if (may_wait) {
    enlist(session, std::move(request), keys);
  } else {
    request.moves ? reply.null() : reply.null_array();
  }
  return {};
}

// Whether another thread has filled one of the keys and has yet to serve its waiters, who must not be overtaken.
bool Waiters::is_promised(Session& session, const BlockedRequest& request, const KeyLock& keys) {
  if (size() == 0 || request.type == Type::kStream) return false;
  bool promised = false;
  for (size_t i = 0; i < awaited_count(request); ++i) {
    const OpenKey key = keys.open(i, Key::kPeek);
    if (!key.exists()) continue;
    if (!promised && !(key.holds(request.type) && is_awaited(session.database_number, key.at()))) return false;
    promised = true;
    note(session.worker(), session.database_number, key.at());
  }
  return promised;
}

void Waiters::enlist(Session& session, BlockedRequest request, const KeyLock& keys) {
  const size_t awaited = awaited_count(request);
  auto waiter = std::make_shared<Waiter>(session, std::move(request));
  waiter->ticket = ++last_ticket_;
  for (size_t i = 0; i < awaited; ++i) waiter->buckets.push_back(keys.at(i).bucket);

  ++size_;
  if (waiter->needs_keys) engine_.listeners().add_interest();
  for (size_t i = 0; i < waiter->buckets.size(); ++i) {
    Shard& shard = shard_of(waiter->buckets[i]);
    const ScopedLock lock(shard.mutex);
    shard.queues[{waiter->database, waiter->names[i]}][waiter->ticket] = waiter;
    shard.keys = shard.queues.size();
  }
  session.suspension = std::make_unique<Wait>(session, std::move(waiter));
}

void Waiters::dismiss(Waiter& waiter) {
  if (std::exchange(waiter.dismissed, true)) return;
  for (size_t i = 0; i < waiter.buckets.size(); ++i) {
    Shard& shard = shard_of(waiter.buckets[i]);
    const ScopedLock lock(shard.mutex);
    const auto found = shard.queues.find({waiter.database, waiter.names[i]});
    if (found == shard.queues.end()) continue;  // it named the key twice
    found->second.erase(waiter.ticket);
    if (found->second.empty()) shard.queues.erase(found);
    shard.keys = shard.queues.size();
  }
  if (waiter.needs_keys) engine_.listeners().drop_interest();
  --size_;
}

std::shared_ptr<Waiters::Waiter> Waiters::next_waiter(size_t database, const RowKey& at, uint64_t after) {
  Shard& shard = shard_of(at.bucket);
  const ScopedLock lock(shard.mutex);
  const auto queue = shard.queues.find({database, std::string(at.key)});
  if (queue == shard.queues.end()) return nullptr;
  const auto next = queue->second.upper_bound(after);
  return next == queue->second.end() ? nullptr : next->second;
}

void Waiters::note(Worker& worker, size_t database, const RowKey& at) {
  OfferedKeys::of(worker).emplace_back(database, at.key);
}

void Waiters::offer_all(Worker& worker, size_t database) {
  for (Shard& shard : shards_) {
    const ScopedLock lock(shard.mutex);
    for (const auto& [key, queue] : shard.queues) {
      if (key.first == database) OfferedKeys::of(worker).push_back(key);
    }
  }
}

void Waiters::wake_all(const Node& node) {
  if (size() == 0) return;
  for (Shard& shard : shards_) {
    const ScopedLock lock(shard.mutex);
    for (const auto& [key, queue] : shard.queues) {
      for (const auto& [ticket, waiter] : queue) node.wake(waiter->session_id);
    }
  }
}

void Waiters::serve(Session& session) {
  // Serving a move offers its destination, so the list may grow.
  std::vector<std::pair<size_t, std::string>>& offered = OfferedKeys::of(session.worker());
  while (!offered.empty()) {
    for (const auto& [database, key] : std::exchange(offered, {})) {
      const RowKey at = session.engine().database(database).locate(key);
      std::shared_ptr<Waiter> waiter = next_waiter(database, at, 0);
      while (waiter != nullptr && serve_one(session, *waiter, key)) waiter = next_waiter(database, at, waiter->ticket);
    }
  }
}

// With no key, any of the waiter's will do. Returns whether the key may have something for the next waiter.
bool Waiters::serve_one(Session& session, Waiter& waiter, std::optional<std::string_view> key) {
  const ScopedLock lock(waiter.mutex);
  if (waiter.dismissed) return true;
  // The pop was admitted with the command that made it possible. It is committed before the waiter can see its reply.
  bool may_have_more = false;
  static_cast<void>(session.writer().apply([&] {
    waiter.mutex.assume_held();
    may_have_more = attempt_for(session, waiter, key);
    return Status();
  }));
  if (waiter.dismissed) session.node().wake(waiter.session_id);
  return may_have_more;
}

bool Waiters::attempt_for(Session& session, Waiter& waiter, std::optional<std::string_view> key) {
  const KeyLock keys(session, session.engine().database(waiter.database), waiter.keys);
  bool filled = waiter.needs_keys;
  for (size_t i = 0; i < keys.size() && !filled; ++i) {
    if (key && keys.name(i) != *key) continue;
    const OpenKey offered = keys.open(i, Key::kPeek);
    filled = offered.holds(waiter.request.type);
    if (key && !filled) return offered.exists();
  }
  if (!filled) return false;
  const Status permitted = waiter.login.authorize_again(waiter.command, waiter.keys);
  const Result<bool> served = permitted ? waiter.request.attempt(keys, waiter.reply) : permitted;
  if (served && !*served) return true;
  if (!served) {
    waiter.reply.bytes().clear();
    waiter.reply.error(served.status());
  }
  dismiss(waiter);
  return true;
}

}  // namespace cellar

#include "server/tracking/tracking.h"

#include "server/acl/user.h"
#include "server/pubsub/pubsub.h"
#include "server/transactions/transaction.h"

namespace cellar {
namespace {

// The tracking session whose command this thread is running, if any. A change does not say who made it.
thread_local uint64_t running_tracker = 0;

// More than one, so that the table shrinks to a limit that has been lowered.
constexpr int kMostForgottenAtOnce = 16;

}  // namespace

Tracking::Tracking(Engine& engine) : engine_(engine) {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.listeners().add(*this);
}

Tracking::~Tracking() {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.listeners().remove(*this);
}

void Tracking::on_change(const ChangeEvent& event) {
  if (event.table.is_unpublished()) return;
  if (!event.table.is_database()) return invalidate(event.table.name());
  event.is_of_row() ? invalidate(event.key) : invalidate_everything();
}

void Tracking::invalidate(std::string_view key) {
  if (const TrackedKeys::Readers readers = keys_.take(key); !readers.empty()) {
    tell_readers(key, readers, running_tracker);
  }
  if (has_audiences_.load(std::memory_order_relaxed)) broadcast(key, running_tracker);
}

void Tracking::invalidate_everything() {
  keys_.clear(engine_.reclaimer());
  const ScopedLock lock(mutex_);
  for (auto& [id, client] : clients_) tell(client, {Push::kEveryKey});
}

void Tracking::remember(std::string_view key, uint64_t reader, size_t most_keys) {
  keys_.add(key, reader, [&](uint64_t id) {
    const ScopedLock lock(mutex_);
    return !clients_.contains(id);
  });
  for (int i = 0; i < kMostForgottenAtOnce && most_keys > 0 && keys_.size() > most_keys; ++i) {
    if (const auto forgotten = keys_.take_any()) tell_readers(forgotten->first, forgotten->second, 0);
  }
}

void Tracking::tell_readers(std::string_view key, const TrackedKeys::Readers& readers, uint64_t writer) {
  const Push push{Push::kKey, std::make_shared<const std::string>(key)};
  const ScopedLock lock(mutex_);
  for (const uint64_t id : readers) {
    const auto found = clients_.find(id);
    if (found != clients_.end() && !(found->second.no_loop && id == writer)) tell(found->second, push);
  }
}

void Tracking::broadcast(std::string_view key, uint64_t writer) {
  std::shared_ptr<const std::string> copy;
  const ScopedLock lock(mutex_);
  for (const auto& [prefix, audience] : audiences_) {
    if (!key.starts_with(prefix)) continue;
    if (copy == nullptr) copy = std::make_shared<const std::string>(key);
    for (const uint64_t id : audience) {
      Client& client = clients_.at(id);
      if ((client.no_loop && id == writer) || !client.login.user().may_read(key)) continue;
      tell(client, {Push::kBroadcast, copy, prefix.size()});
    }
  }
}

void Tracking::tell(Client& client, const Push& push) {
  if (client.told->receive(push)) return;
  client.is_redirect_broken = true;
  Reply warning;
  warning.array(2);
  warning.bulk("tracking-redir-broken");
  warning.integer(client.redirect);
  client.own->receive({Push::kResp3Only, std::make_shared<const std::string>(warning.bytes().view())});
}

size_t Tracking::clients() const {
  const ScopedLock lock(mutex_);
  return clients_.size();
}

size_t Tracking::prefixes() const {
  const ScopedLock lock(mutex_);
  return audiences_.size();
}

Tracker::Tracker(Session& session) : session_(session), tracking_(session.service<Tracking>()) {
  tracking_.engine_.listeners().add_interest();
}

Tracker::~Tracker() {
  running_tracker = 0;
  tracking_.engine_.listeners().drop_interest();
  const ScopedLock lock(tracking_.mutex_);
  tracking_.clients_.erase(session_.id());
  for (const std::string& prefix : options_.prefixes) {
    const auto found = tracking_.audiences_.find(prefix);
    found->second.erase(session_.id());
    if (found->second.empty()) tracking_.audiences_.erase(found);
  }
  tracking_.has_audiences_ = !tracking_.audiences_.empty();
}

void Tracker::configure(TrackingOptions options) {
  options.prefixes.merge(options_.prefixes);
  options_ = std::move(options);
  const std::shared_ptr<Inbox>& own = Subscriber::of(session_).inbox();
  Tracking::Client client{own, options_.redirect != 0 ? session_.service<PubSub>().reach(options_.redirect) : own,
                          options_.redirect, options_.no_loop, Login::of(session_)};
  const ScopedLock lock(tracking_.mutex_);
  tracking_.clients_.insert_or_assign(session_.id(), std::move(client));
  for (const std::string& prefix : options_.prefixes) tracking_.audiences_[prefix].insert(session_.id());
  tracking_.has_audiences_ = !tracking_.audiences_.empty();
}

bool Tracker::is_redirect_broken() const {
  const ScopedLock lock(tracking_.mutex_);
  return tracking_.clients_.at(session_.id()).is_redirect_broken;
}

void Tracker::before(const Command& command, Arguments::List request) {
  running_tracker = session_.id();
  const TrackingOptions::Mode mode = options_.mode;
  const bool caches = mode == TrackingOptions::kReads || (mode == TrackingOptions::kOptIn && is_opted) ||
                      (mode == TrackingOptions::kOptOut && !is_opted);
  // A script's keys are those that its commands read.
  if (!caches || !command.has(kReadOnly) || (command.categories & acl::kScripting) != 0) return;
  for (const std::string_view key : command.keys_in(request)) {
    tracking_.remember(key, session_.id(), session_.config().max_tracked_keys);
  }
}

void Tracker::after(const Command& command) {
  running_tracker = 0;
  if (!session_.atomic && !session_.state.find<Transaction>() && !command.name.starts_with("client|")) is_opted = false;
  if (!command.has(kNoAuth)) return;
  // It may have logged in as another user.
  const ScopedLock lock(tracking_.mutex_);
  tracking_.clients_.at(session_.id()).login = Login::of(session_);
}

int64_t redirection_of(const Session& session) {
  const Tracker* tracker = session.state.find<Tracker>();
  return tracker != nullptr ? static_cast<int64_t>(tracker->options().redirect) : -1;
}

}  // namespace cellar

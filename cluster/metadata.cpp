#include "cluster/metadata.h"

#include <algorithm>

namespace cellar::cluster {
namespace {

constexpr auto kReadEvery = std::chrono::seconds(1);
constexpr auto kPauseAfterFailure = std::chrono::milliseconds(100);
constexpr int64_t kAliveSeconds = 5;

// Applies a listing of changes, unless it shows more than those: a deletion, or an etcd with another past.
bool merge_changes(const Etcd::Listing& listing, Revision since, Entries& entries) {
  for (const auto& [key, entry] : listing.entries) {
    Entry& known = entries[key];
    if (entry.revision <= since && known != entry) return false;
    known = entry;
  }
  return listing.revision >= since && entries.size() == listing.total;
}

}  // namespace

Metadata::Metadata(const EtcdSettings& settings, TimeSource& time, std::shared_ptr<const View> kept,
                   std::function<void()> on_read)
    : settings_(settings), time_(time), on_read_(std::move(on_read)), etcd_(settings), copy_{std::move(kept)} {}

void Metadata::start() {
  reader_ = std::thread([this] { keep_reading(); });
  watcher_ = std::thread([this] {
    for (Etcd etcd(settings_); !stopping_; std::this_thread::sleep_for(kPauseAfterFailure)) {
      etcd.watch([&] { ring(); }, [&] { return !stopping_; });
    }
  });
}

void Metadata::stop() {
  stopping_ = true;
  ring();
  for (std::thread* thread : {&reader_, &watcher_}) {
    if (thread->joinable()) thread->join();
  }
}

void Metadata::keep_reading() {
  while (!stopping_) {
    if (!read()) std::this_thread::sleep_for(kPauseAfterFailure);
    const ScopedLock lock(mutex_);
    bell_.wait_for(mutex_, kReadEvery, [&]() REQUIRES(mutex_) { return is_rung_; });
    is_rung_ = false;
  }
}

Metadata::Copy Metadata::copy() const {
  const ScopedLock lock(mutex_);
  return copy_;
}

void Metadata::ring() {
  const ScopedLock lock(mutex_);
  is_rung_ = true;
  bell_.notify_one();
}

Result<std::shared_ptr<const View>> Metadata::fetch(const std::shared_ptr<const View>& known) {
  Etcd::Listing listing = CELLAR_TRY(etcd_.read(revision_, {ClusterRecord::kKey, View::kWritesKey}));
  const Revision since = std::exchange(revision_, 0);
  if (since != 0) {
    Entries entries = known->entries;
    listing = merge_changes(listing, since, entries) ? Etcd::Listing{std::move(entries), 0, listing.revision}
                                                     : CELLAR_TRY(etcd_.read(0));
  }
  std::shared_ptr<const View> view = known;
  if (listing.entries != known->entries) {
    view = CELLAR_TRY(View::of(std::move(listing.entries), known.get()));
    CELLAR_TRY(view->check_follows(*known));
  }
  revision_ = listing.revision;
  return view;
}

Result<std::shared_ptr<const View>> Metadata::read() {
  ScopedLock etcd_lock(etcd_mutex_);
  const int64_t started = time_.elapsed();
  Result<std::shared_ptr<const View>> view = fetch(copy().view);
  {
    const ScopedLock lock(mutex_);
    (view ? copy_.read_at : copy_.failed_at) = started;
    copy_.health = view.status();
    if (view) copy_.view = *view;
  }
  etcd_lock.unlock();
  on_read_();
  return view;
}

Result<bool> Metadata::commit(const Change& change) {
  // A swap that is sent to an etcd in trouble would be in doubt for as long as that lasts.
  if (!copy().health) CELLAR_TRY(read());
  ScopedLock lock(etcd_mutex_);
  Result<bool> made = etcd_.swap(change.swap());
  lock.unlock();
  static_cast<void>(read());  // it reports its own failure
  return made;
}

Status Metadata::update(FunctionRef<Result<Change>(const View&)> plan) {
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries && !stopping_; ++tries) {
    const Result<std::shared_ptr<const View>> view = read();
    if (!view)
      return {"CLUSTERDOWN", fmt::format("this needs etcd, and nothing was changed: {}", view.status().message())};
    const Change change = CELLAR_TRY(plan(**view));
    if (change.empty()) return {};
    const Result<bool> made = commit(change);
    if (!made) return {kUncertain, fmt::format("the change may or may not be made: {}", made.status().message())};
    if (*made) return {};
  }
  return {"TRYAGAIN", "other changes to the cluster keep getting in first"};
}

// Nodes refuse what etcd holds until it has the cluster's record, so a placeholder takes its place until the end.
Status Metadata::rebuild(const View& newest) {
  const ScopedLock lock(etcd_mutex_);
  const Entries held = CELLAR_TRY(etcd_.read(0)).entries;
  ClusterRecord cluster = newest.cluster;
  if (const auto found = held.find(ClusterRecord::kKey); found != held.end() && found->second.value != kRecovering) {
    const ClusterRecord there = CELLAR_TRY(decode<ClusterRecord>(found->second.value));
    if (there.id != cluster.id && there.copies > 0) return error("etcd holds another cluster under this name");
    cluster.generation = std::max(cluster.generation, there.generation);
  }
  ++cluster.generation;

  std::vector<std::pair<std::string, std::optional<std::string>>> writes = {
      {std::string(ClusterRecord::kKey), std::string(kRecovering)}};
  for (const auto& [key, entry] : held) {
    if (!newest.entries.contains(key) || key.starts_with(View::kAliveFolder)) writes.emplace_back(key, std::nullopt);
  }
  for (const auto& [key, entry] : newest.entries) {
    if (key != ClusterRecord::kKey && !key.starts_with(View::kAliveFolder)) writes.emplace_back(key, entry.value);
  }
  writes.emplace_back(ClusterRecord::kKey, encode(cluster));
  for (auto& [key, value] : writes) CELLAR_TRY(etcd_.swap({.writes = {{key, std::move(value)}}}));
  return {};
}

Status Metadata::announce(const NodeId& node, const std::string& run) {
  const Copy latest = copy();
  CELLAR_TRY(latest.health);
  const ScopedLock lock(etcd_mutex_);
  const bool is_alive = lease_ != 0 && CELLAR_TRY(etcd_.renew_lease(lease_));
  if (!is_alive) lease_ = CELLAR_TRY(etcd_.grant_lease(kAliveSeconds));
  if (is_alive && latest.view->alive.contains(node) && latest.view->alive.at(node) == run) return {};
  return etcd_.swap({.writes = {{std::string(View::kAliveFolder) + node, run}}, .lease = lease_}).status();
}

void Metadata::withdraw(const NodeId& node) {
  const ScopedLock lock(etcd_mutex_);
  // If this fails, the lease ends by itself.
  if (lease_ != 0 && copy().health)
    static_cast<void>(etcd_.swap({.writes = {{std::string(View::kAliveFolder) + node, {}}}}));
}

std::string Metadata::own_host() const {
  const ScopedLock lock(etcd_mutex_);
  return etcd_.own_host();
}

}  // namespace cellar::cluster

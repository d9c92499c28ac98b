#include "server/transactions/watches.h"

#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "server/core/session.h"

namespace cellar {
namespace {

bool stores(const Table& database, std::string_view key) {
  const RowKey at = database.locate(key);
  const ScopedLock lock(database.bucket(at).lock);
  return database.bucket(at).find(at) != nullptr;
}

}  // namespace

Watches::Watches(Engine& engine) : engine_(engine) {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.listeners().add(*this);
}

Watches::~Watches() {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.listeners().remove(*this);
}

void Watches::on_change(const ChangeEvent& event) {
  event.is_of_row() ? row_changed(event.table, event.key) : table_changed(event.table);
}

void Watches::row_changed(const Table& table, std::string_view key) {
  const std::string_view name = table.is_database() ? key : table.name();
  Shard& shard = shard_of(name);
  if (!shard.in_use.load(std::memory_order_relaxed)) return;
  const ScopedLock lock(shard.mutex);
  const auto found = shard.watchers.find(name);
  if (found == shard.watchers.end()) return;
  for (const auto& [database, list] : found->second) {
    if (!table.is_database() || database == table.database_number()) list->mark_dirty();
  }
}

void Watches::table_changed(const Table& table) {
  if (!table.is_database()) return row_changed(table, {});
  // This locks a bucket after a shard, against the usual order. It cannot deadlock: under the exclusive lock, no thread
  // that holds a bucket waits for a shard.
  for (Shard& shard : shards_) {
    const ScopedLock lock(shard.mutex);
    for (const auto& [name, watchers] : shard.watchers) {
      for (const auto& [database, list] : watchers) {
        if (database == table.database_number() && stores(table, name)) list->mark_dirty();
      }
    }
  }
}

WatchList& WatchList::of(Session& session) {
  if (session.state.find<WatchList>() == nullptr) session.state.emplace<WatchList>(session.service<Watches>());
  return *session.state.find<WatchList>();
}

WatchList::WatchList(Watches& watches) : watches_(watches) {
  ++watches_.clients_;
  watches_.engine_.listeners().add_interest();
}

WatchList::~WatchList() {
  for (const auto& [database, name] : names_) {
    Watches::Shard& shard = watches_.shard_of(name);
    const ScopedLock lock(shard.mutex);
    const auto found = shard.watchers.find(name);
    found->second.erase({database, this});
    if (found->second.empty()) shard.watchers.erase(found);
    shard.in_use = !shard.watchers.empty();
  }
  watches_.engine_.listeners().drop_interest();
  --watches_.clients_;
}

void WatchList::add(Context& context, size_t database, std::string_view name) {
  if (!names_.emplace(database, name).second) return;
  Table& table = context.engine().database(database);
  const RowKey at = table.locate(name);
  const BucketLock bucket_lock(context, table.bucket(at));
  // Opening the key first removes it if it has already expired, which must not count as a change.
  first_deadline_ = std::min(first_deadline_, Key(context, table, at, Key::kPeek).deadline());

  Watches::Shard& shard = watches_.shard_of(name);
  const ScopedLock lock(shard.mutex);
  shard.watchers[std::string(name)].emplace(database, this);
  shard.in_use = true;
}

}  // namespace cellar

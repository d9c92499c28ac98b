#pragma once

#include <array>
#include <vector>

#include "base/limits.h"
#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "server/core/arguments.h"
#include "server/core/session.h"

// How commands reach Redis keys. Only one lock may exist at a time.
namespace cellar {

Status wrong_type();

constexpr KeyEvent::Class event_class_of(Type type) {
  constexpr KeyEvent::Class kClasses[] = {KeyEvent::kString, KeyEvent::kHash,      KeyEvent::kList,
                                          KeyEvent::kSet,    KeyEvent::kSortedSet, KeyEvent::kStream};
  return kClasses[static_cast<size_t>(type)];
}

// A Key as a command uses it: it checks types, counts hits and misses, raises keyspace events, and can tell blocked
// clients of new data.
class OpenKey : public Key {
 public:
  OpenKey(Session& session, Table& database, const RowKey& at, Intent intent)
      : Key(session.context(), database, at, intent), session_(session) {
    if (intent == kRead) count_lookup();
  }

  // Counts a hit or a miss, as opening with kRead does.
  void count_lookup() const {
    (exists() ? session_.worker().stats.keyspace_hits : session_.worker().stats.keyspace_misses).add();
    if (!exists()) notify(KeyEvent::kMiss, "keymiss");
  }

  bool holds(Type wanted) const { return exists() && type() == wanted; }
  // WRONGTYPE if the key exists as anything else.
  Status expect(Type wanted) const { return !exists() || type() == wanted ? Status() : wrong_type(); }

  // The key's collection, or an empty one if it is missing. It stays the same object for as long as the key exists.
  template <typename Collection>
  Result<const Collection*> as() const {
    static const Collection empty;
    CELLAR_TRY(expect(Collection::kType));
    return exists() ? static_cast<const Collection*>(object()) : &empty;
  }

  // Key::change, after checking the type. If anything changes it raises the event, unless that is empty, and then
  // "del" if the collection has become empty.
  template <typename Collection, typename Change>
  Status edit(std::string_view event, const Change& typed) {
    CELLAR_TRY(expect(Collection::kType));
    const bool existed = exists();
    if (change<Collection>(typed) && !event.empty()) notify_edit(Collection::kType, event);
    if (Collection::kType == Type::kStream || !existed) offer();
    return {};
  }
  template <typename Collection, typename Change>
  Status edit(const Change& typed) {
    return edit<Collection>({}, typed);
  }
  // The events of edit(), for a change that was made without them.
  void notify_edit(Type type, std::string_view event) const {
    notify(event_class_of(type), event);
    if (!exists()) notify(KeyEvent::kGeneric, "del");
  }
  // erase() with its event, as DEL does it.
  bool remove() {
    if (!erase()) return false;
    notify(KeyEvent::kGeneric, "del");
    return true;
  }

  // Has the clients that are blocked on this key served, once the current command or transaction is over.
  void offer() const;

 private:
  Session& session_;
};

namespace detail {
// A base class, so that the bucket is locked before the key is opened.
struct LocatedLock {
  LocatedLock(Session& session, std::string_view name)
      : table(session.database()),
        located(session.context().locate(table, name)),
        lock(session.context(), table.bucket(located)) {}

  Table& table;
  RowKey located;
  BucketLock lock;
};
}  // namespace detail

// One key of the selected database, with its bucket locked.
class LockedKey : private detail::LocatedLock, public OpenKey {
 public:
  LockedKey(Session& session, std::string_view name, Intent intent)
      : LocatedLock(session, name), OpenKey(session, table, located, intent) {}
};

// Locks the buckets of several keys, and opens them by position. A key may be named twice, so open it afresh after
// changing another.
class KeyLock {
 public:
  // Every `step`th name.
  KeyLock(Session& session, Table& database, Arguments::List names, size_t step = 1);
  KeyLock(Session& session, Arguments::List names, size_t step = 1)
      : KeyLock(session, session.database(), names, step) {}
  // Also locks the rest of the selected database, for a command that finds more of its keys as it goes.
  enum Extent : uint8_t { kWholeDatabase };
  KeyLock(Session& session, Arguments::List names, Extent extent);
  // A key of the selected database, and one of any.
  KeyLock(Session& session, std::string_view first, Table& other_database, std::string_view second);

  Session& session() const { return session_; }
  size_t size() const { return places_.size(); }
  const RowKey& at(size_t index) const { return places_[index].at; }
  std::string_view name(size_t index) const { return at(index).key; }
  OpenKey open(size_t index, Key::Intent intent) const {
    return {session_, *places_[index].database, places_[index].at, intent};
  }

 private:
  struct Place {
    Table* database;
    RowKey at;
  };

  void add(Table& database, std::string_view name);
  void lock();

  Session& session_;
  std::vector<Place> places_;
  std::array<Bucket*, 2 * limits::kBuckets> buckets_;
  size_t bucket_count_ = 0;
  std::optional<BucketLock> lock_;
};

}  // namespace cellar

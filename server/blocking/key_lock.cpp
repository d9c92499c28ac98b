#include "server/blocking/key_lock.h"

#include <algorithm>

#include "server/blocking/waiters.h"

namespace cellar {

Status wrong_type() { return {"WRONGTYPE", "Operation against a key holding the wrong kind of value"}; }

void OpenKey::offer() const {
  if (exists()) session_.service<Waiters>().offer(session_.worker(), database().database_number(), at());
}

KeyLock::KeyLock(Session& session, Table& database, Arguments::List names, size_t step) : session_(session) {
  places_.reserve(names.size() / step);
  for (size_t i = 0; i < names.size(); i += step) add(database, names[i]);
  lock();
}

KeyLock::KeyLock(Session& session, Arguments::List names, Extent /*extent*/) : session_(session) {
  for (const std::string_view name : names) add(session.database(), name);
  bucket_count_ = 0;
  for (Bucket& bucket : session.database().buckets()) buckets_[bucket_count_++] = &bucket;
  lock();
}

KeyLock::KeyLock(Session& session, std::string_view first, Table& other_database, std::string_view second)
    : session_(session) {
  places_.reserve(2);
  add(session.database(), first);
  add(other_database, second);
  lock();
}

void KeyLock::add(Table& database, std::string_view name) {
  places_.push_back({&database, session_.context().locate(database, name)});
  Bucket* bucket = &database.bucket(places_.back().at);
  Bucket** end = buckets_.data() + bucket_count_;
  if (std::find(buckets_.data(), end, bucket) == end) buckets_[bucket_count_++] = bucket;
}

void KeyLock::lock() {
  std::sort(buckets_.data(), buckets_.data() + bucket_count_, std::less<>());
  lock_.emplace(session_.context(), std::span(buckets_.data(), bucket_count_));
  if (size() < 3) return;
  for (const auto& [database, at] : places_) database->bucket(at).index.prefetch_slot(at.hash);
  for (const auto& [database, at] : places_) prefetch(database->bucket(at).index.likely_item(at.hash));
}

}  // namespace cellar

#include "server/replication/local_writes.h"

#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"

namespace cellar {

void LocalWrites::note(Context& context, size_t database, const Command& command, Arguments::List request) {
  if ((command.categories & acl::kTable) != 0) return;
  const std::vector<std::string_view> named = command.keys_in(request);
  // More are looked at than added, so that the set stays within a few times the keys that have yet to expire.
  for (size_t i = 0; i < 2 * named.size() && !keys_.empty(); ++i) look_at_next(context);
  for (size_t i = 0; i < named.size(); ++i) {
    if ((command.access_to_key(i, request) & KeyAccess::kWrite) != 0) keys_.emplace(database, named[i]);
  }
}

void LocalWrites::look_at_next(Context& context) {
  auto next = keys_.upper_bound(last_seen_);
  if (next == keys_.end()) next = keys_.begin();
  last_seen_ = *next;
  Table& database = context.engine().database(next->first);
  const RowKey at = database.locate(last_seen_.second);
  const BucketLock lock(context, database.bucket(at));
  // Opening a key for writing removes it if it has expired.
  const bool is_live = Key(context, database, at, Key::kPeek).exists();
  if (Key(context, database, at, is_live ? Key::kPeek : Key::kWrite).deadline() == kNever) keys_.erase(next);
}

}  // namespace cellar

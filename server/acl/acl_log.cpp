#include "server/acl/acl_log.h"

#include <algorithm>

namespace cellar {

void AclLog::add(Entry entry, size_t most) {
  constexpr size_t kRecentEntries = 10;
  constexpr int64_t kRecentMicros = 60 * kMicrosPerSecond;
  const ScopedLock lock(mutex_);
  ++totals_[entry.reason];
  const auto end = entries_.begin() + static_cast<ptrdiff_t>(std::min(kRecentEntries, entries_.size()));
  const auto repeated = std::find_if(entries_.begin(), end, [&](const Entry& old) {
    return old.reason == entry.reason && old.context == entry.context && old.object == entry.object &&
           old.user == entry.user && entry.updated - old.updated <= kRecentMicros;
  });
  if (repeated == end) {
    entry.id = next_id_++;
  } else {
    entry.id = repeated->id;
    entry.created = repeated->created;
    entry.count += repeated->count;
    entries_.erase(repeated);
  }
  entries_.push_front(std::move(entry));
  while (entries_.size() > most) entries_.pop_back();
}

std::vector<AclLog::Entry> AclLog::latest(size_t most) const {
  const ScopedLock lock(mutex_);
  return {entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(std::min(most, entries_.size()))};
}

void AclLog::clear() {
  const ScopedLock lock(mutex_);
  entries_.clear();
}

std::array<uint64_t, AclLog::kReasonNames.size()> AclLog::totals() const {
  const ScopedLock lock(mutex_);
  return totals_;
}

void AclLog::reset_totals() {
  const ScopedLock lock(mutex_);
  totals_ = {};
}

}  // namespace cellar

#include "engine/cells/column.h"

#include <deque>

#include "engine/reclaimer.h"

namespace cellar {
namespace {

// Up to this many versions are removed one by one.
constexpr size_t kMostErasedSingly = 256;

size_t bytes_of_versions(const History& history, size_t rank, size_t count) {
  size_t bytes = 0;
  for (auto at = history.at(rank); count > 0; --count, at.next()) {
    prefetch(at.ahead(8));
    bytes += at->bytes();
  }
  return bytes;
}

}  // namespace

History::~History() {
  for (auto at = first(); at; at.next()) std::free(at.get());
}

LoneVersion* LoneVersion::make(Timestamp timestamp, std::string_view value, bool compressed, Usage& usage) {
  std::string_view stored = compressed && value.size() > Column::kLongestPacked ? compress(value) : value;
  if (stored.size() >= value.size()) stored = value;
  const size_t bytes = size_class(sizeof(LoneVersion) + stored.size());
  usage.bytes += bytes;
  auto* version = new (allocate(bytes)) LoneVersion(timestamp, stored.size());
  if (stored.size() < value.size()) version->full_size_ = static_cast<uint32_t>(value.size());
  copy_bytes(reinterpret_cast<char*>(version + 1), stored);
  return version;
}

void LoneVersion::free(Usage& usage) {
  usage.bytes -= bytes();
  std::free(this);
}

History::Cursor Column::edge(TimeWindow window, bool oldest) const {
  return oldest ? history_->last_before(LoneVersion::Order(window.since - 1).key())
                : history_->lower_bound(LoneVersion::Order(window.until - 1).key());
}

void Column::put(Timestamp timestamp, std::string_view value, bool compressed, Usage& usage) {
  if (history_ == nullptr && count_ == kMostPacked) move_to_history(usage);
  if (history_ != nullptr) return put_in_history(LoneVersion::make(timestamp, value, compressed, usage), usage);

  const Version added = value.size() > kLongestPacked
                            ? Version::of(LoneVersion::make(timestamp, value, compressed, usage))
                            : Version{timestamp, value.data(), value.size()};
  size_t rank = 0;
  while (rank < count_ && few_[rank].timestamp > timestamp) ++rank;
  if (rank == count_ || few_[rank].timestamp < timestamp) {
    for (size_t i = count_++; i > rank; --i) few_[i] = few_[i - 1];
    ++usage.cells;
  } else if (LoneVersion* old = few_[rank].lone()) {
    old->free(usage);
  }
  few_[rank] = added;
}

bool Column::recode(bool compressed, Timestamp& until, Usage& usage, Budget& budget) {
  for (bool found = true; found && !budget.is_spent();) {
    found = false;
    for_each({0, until}, false, [&](const Version version) {
      until = version.timestamp;
      found = version.length() > kLongestPacked && version.lone()->is_compressed() != compressed;
      budget.spend(found ? Budget::kUnknown + version.length() : Budget::kVisit);
      if (found) put(version.timestamp, version.value(), compressed, usage);
      return !found && !budget.is_spent();
    });
  }
  return !budget.is_spent();
}

size_t Column::erase(TimeWindow window, Bucket& bucket) {
  Usage& usage = bucket.usage;
  const size_t before = size();
  if (history_ == nullptr) {
    count_ = 0;
    for (size_t i = 0; i < before; ++i) {
      const Version& version = few_[i];
      if (version.timestamp < window.since || version.timestamp >= window.until) {
        few_[count_++] = version;
      } else if (LoneVersion* lone = version.lone()) {
        lone->free(usage);
      }
    }
  } else {
    erase_from_history(window, bucket);
  }
  if (empty()) clear_deadline();
  usage.cells -= before - size();
  return before - size();
}

void Column::put_in_history(LoneVersion* added, Usage& usage) {
  if (watcher != nullptr) (*watcher)({added->timestamp(), added->timestamp() + 1}, true);
  usage.bytes -= history_->bytes();
  history_->version_bytes += added->bytes();
  if (LoneVersion* old = history_->insert_or_replace(added)) {
    history_->version_bytes -= old->bytes();
    old->free(usage);
  } else {
    ++usage.cells;
  }
  usage.bytes += history_->bytes();
}

void Column::erase_from_history(TimeWindow window, Bucket& bucket) {
  const size_t rank = history_->rank(LoneVersion::Order(window.until - 1).key());
  const size_t end = history_->rank(LoneVersion::Order(window.since - 1).key());
  if (rank >= end) return;
  if (watcher != nullptr) (*watcher)(window, false);
  bucket.usage.bytes -= history_->total_bytes();
  const bool are_many = end - rank > kMostErasedSingly && bucket.reclaimer != nullptr;
  if (end - rank == history_->size()) {
    std::unique_ptr<History> gone(std::exchange(history_, nullptr));
    if (are_many) bucket.reclaimer->discard(std::move(gone));
    return;
  }
  if (are_many) {
    discard_versions(rank, end - rank, *bucket.reclaimer);
  } else {
    for (size_t left = end - rank; left > 0; --left) {
      LoneVersion* gone = history_->erase(history_->at(rank)->key());
      history_->version_bytes -= gone->bytes();
      std::free(gone);
    }
  }
  bucket.usage.bytes += history_->total_bytes();
}

void Column::discard_versions(size_t rank, size_t count, Reclaimer& reclaimer) {
  // It adds up the versions that go or those that stay, whichever are fewer.
  const size_t after = history_->size() - rank - count;
  history_->version_bytes =
      count < rank + after ? history_->version_bytes - bytes_of_versions(*history_, rank, count)
                           : bytes_of_versions(*history_, 0, rank) + bytes_of_versions(*history_, rank + count, after);
  auto pieces = std::make_shared<std::deque<History>>();
  for (; count > 0; count -= pieces->back().size()) history_->move_some(rank, count, pieces->emplace_back());
  reclaimer.discard(std::move(pieces));
}

void Column::move_to_history(Usage& usage) {
  history_ = new History;
  for (size_t i = 0; i < count_; ++i) {
    const Version& version = few_[i];
    LoneVersion* lone = version.lone() != nullptr ? version.lone()
                                                  : LoneVersion::make(version.timestamp, version.value(), false, usage);
    history_->insert(lone);
    history_->version_bytes += lone->bytes();
  }
  count_ = 0;
  usage.bytes += size_class(sizeof(History)) + history_->bytes();
}

}  // namespace cellar

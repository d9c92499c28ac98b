#include "engine/tables/column.h"

#include <deque>
#include <functional>

#include "engine/core/reclaimer.h"
#include "engine/tables/row_save.h"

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

[[gnu::noinline]] void remove_from(Bucket& bucket, LoneVersion& version) {
  bucket.usage.bytes -= version.bytes();
  version.release_from(bucket);
}

}  // namespace

History::~History() {
  for (auto at = first(); at; at.next()) at->release();
}

LoneVersion* LoneVersion::make_blank(Timestamp timestamp, size_t size, size_t full_size) {
  return new (allocate(bytes_for(size, std::max(size, full_size)))) LoneVersion(timestamp, size, full_size);
}

[[gnu::noinline]] LoneVersion* LoneVersion::make(Timestamp timestamp, std::string_view value, bool compressed) {
  std::string_view stored = compressed && value.size() > Column::kLongestPacked ? compress(value) : value;
  if (stored.size() >= value.size()) stored = value;
  LoneVersion* version = make_blank(timestamp, stored.size(), stored.size() < value.size() ? value.size() : 0);
  copy_bytes(version->data(), stored);
  return version;
}

void LoneVersion::release() {
  if ((size_.load(std::memory_order_acquire) & kShared) == 0) return std::free(this);
  lender().lend(bytes());
  unshare();
}

void LoneVersion::release_from(Bucket& bucket) {
  if (bytes() <= Reclaimer::kLargestBlock || bucket.reclaimer == nullptr) return release();
  bucket.reclaimer->discard(std::shared_ptr<LoneVersion>(this, std::mem_fn(&LoneVersion::release)));
}

void LoneVersion::share(Reclaimer& reclaimer) {
  store(data() + stored_size(), &reclaimer);
  size_ |= kShared;
}

void LoneVersion::unshare() {
  if ((size_.fetch_and(~kShared) & kShared) != 0) return;
  lender().take_back(bytes());
  std::free(this);
}

size_t Column::count_since(Timestamp since) const {
  if (history_ != nullptr) return history_->rank(LoneVersion::Order(since - 1).key());
  return std::count_if(few_, few_ + count_, [&](const Version& version) { return version.timestamp >= since; });
}

size_t Column::bytes_apart() const {
  size_t bytes = history_ != nullptr ? history_->total_bytes() : 0;
  for (const Version& version : std::span(few_, count_)) {
    if (const LoneVersion* lone = version.lone()) bytes += lone->bytes();
  }
  return bytes;
}

void Column::release_apart() const {
  delete history_;
  for (const Version& version : std::span(few_, count_)) {
    if (LoneVersion* lone = version.lone()) lone->release();
  }
}

History::Cursor Column::edge(TimeWindow window, bool oldest) const {
  return oldest ? history_->last_before(LoneVersion::Order(window.since - 1).key())
                : history_->lower_bound(LoneVersion::Order(window.until - 1).key());
}

void Column::put(Timestamp timestamp, std::string_view value, bool compressed, Bucket& bucket) {
  if (history_ == nullptr && count_ < kMostPacked && value.size() <= kLongestPacked) {
    put_among_few({timestamp, value.data(), value.size()}, bucket);
  } else {
    put(LoneVersion::make(timestamp, value, compressed), bucket);
  }
}

[[gnu::noinline]] void Column::put(LoneVersion* version, Bucket& bucket) {
  bucket.usage.bytes += version->bytes();
  if (history_ == nullptr && count_ == kMostPacked) move_to_history(bucket.usage);
  history_ != nullptr ? put_in_history(version, bucket) : put_among_few(Version::of(version), bucket);
}

void Column::put_among_few(const Version& added, Bucket& bucket) {
  if (watcher != nullptr) (*watcher)({added.timestamp, added.timestamp + 1}, true);
  size_t rank = 0;
  while (rank < count_ && few_[rank].timestamp > added.timestamp) ++rank;
  if (rank == count_ || few_[rank].timestamp < added.timestamp) {
    for (size_t i = count_++; i > rank; --i) few_[i] = few_[i - 1];
    ++bucket.usage.cells;
  } else if (LoneVersion* old = few_[rank].lone()) {
    remove_from(bucket, *old);
  }
  few_[rank] = added;
}

bool Column::recode(bool compressed, Timestamp& until, Bucket& bucket, Budget& budget) {
  for (bool found = true; found && !budget.is_spent();) {
    found = false;
    for_each({0, until}, false, [&](const Version version) {
      until = version.timestamp;
      found = version.length() > kLongestPacked && version.lone()->is_compressed() != compressed;
      budget.spend(found ? Budget::kUnknown + version.length() : Budget::kVisit);
      if (found) put(version.timestamp, version.value(), compressed, bucket);
      return !found && !budget.is_spent();
    });
  }
  return !budget.is_spent();
}

size_t Column::erase(TimeWindow window, Bucket& bucket) {
  Usage& usage = bucket.usage;
  const size_t before = size();
  if (history_ == nullptr) {
    if (watcher != nullptr) (*watcher)(window, false);
    count_ = 0;
    for (size_t i = 0; i < before; ++i) {
      const Version& version = few_[i];
      if (version.timestamp < window.since || version.timestamp >= window.until) {
        few_[count_++] = version;
      } else if (LoneVersion* lone = version.lone()) {
        remove_from(bucket, *lone);
      }
    }
  } else {
    erase_from_history(window, bucket);
  }
  if (empty()) clear_deadline();
  usage.cells -= before - size();
  return before - size();
}

void Column::put_in_history(LoneVersion* added, Bucket& bucket) {
  Usage& usage = bucket.usage;
  added->set_save_mark(history_->save_mark);
  if (watcher != nullptr) (*watcher)({added->timestamp(), added->timestamp() + 1}, true);
  usage.bytes -= history_->bytes();
  history_->version_bytes += added->bytes();
  if (LoneVersion* old = history_->insert_or_replace(added)) {
    history_->version_bytes -= old->bytes();
    if (history_->save != nullptr) history_->save->preserve(*old);
    remove_from(bucket, *old);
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
  HistorySave* save = history_->save;
  if (end - rank == history_->size()) {
    std::unique_ptr<History> gone(std::exchange(history_, nullptr));
    const size_t bytes = gone->total_bytes();
    if (save != nullptr) {
      save->row.adopt(std::move(gone), bytes);
    } else if (bytes > Reclaimer::kLargestCollection && bucket.reclaimer != nullptr) {
      bucket.reclaimer->discard(std::move(gone));
    }
    return;
  }
  if (end - rank > kMostErasedSingly && bucket.reclaimer != nullptr) {
    discard_versions(rank, end - rank, *bucket.reclaimer);
  } else {
    for (size_t left = end - rank; left > 0; --left) {
      LoneVersion* gone = history_->erase(history_->at(rank)->key());
      history_->version_bytes -= gone->bytes();
      if (save != nullptr) save->preserve(*gone);
      gone->release_from(bucket);
    }
  }
  bucket.usage.bytes += history_->total_bytes();
}

void Column::discard_versions(size_t rank, size_t count, Reclaimer& reclaimer) {
  const size_t bytes_before = history_->total_bytes();
  // It adds up the versions that go or those that stay, whichever are fewer.
  const size_t after = history_->size() - rank - count;
  history_->version_bytes =
      count < rank + after ? history_->version_bytes - bytes_of_versions(*history_, rank, count)
                           : bytes_of_versions(*history_, 0, rank) + bytes_of_versions(*history_, rank + count, after);
  auto pieces = std::make_shared<std::deque<History>>();
  for (; count > 0; count -= pieces->back().size()) history_->move_some(rank, count, pieces->emplace_back());
  HistorySave* save = history_->save;
  if (save == nullptr) return reclaimer.discard(std::move(pieces));
  for (const History& piece : *pieces) save->removed.push_back(piece.first());
  save->row.adopt(std::move(pieces), bytes_before - std::min(bytes_before, history_->total_bytes()));
}

void Column::move_to_history(Usage& usage) {
  history_ = new History;
  for (size_t i = 0; i < count_; ++i) {
    const Version& version = few_[i];
    LoneVersion* lone = version.lone();
    if (lone == nullptr) {
      lone = LoneVersion::make(version.timestamp, version.value(), false);
      usage.bytes += lone->bytes();
    }
    history_->insert(lone);
    history_->version_bytes += lone->bytes();
  }
  count_ = 0;
  usage.bytes += size_class(sizeof(History)) + history_->bytes();
}

}  // namespace cellar

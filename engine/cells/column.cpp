#include "engine/cells/column.h"

namespace cellar {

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
  usage.bytes -= size_class(sizeof(LoneVersion) + size_);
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

void Column::recode(bool compressed, Usage& usage) {
  for (size_t rank = 0; rank < size(); ++rank) {
    const Version version = at(rank);
    if (version.lone() == nullptr || version.lone()->is_compressed() == compressed) continue;
    put(version.timestamp, version.value(), compressed, usage);
  }
}

size_t Column::erase(TimeWindow window, Usage& usage) {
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
    erase_from_history(window, usage);
  }
  if (empty()) clear_deadline();
  usage.cells -= before - size();
  return before - size();
}

void Column::put_in_history(LoneVersion* added, Usage& usage) {
  usage.bytes -= history_->bytes();
  if (LoneVersion* old = history_->insert_or_replace(added)) {
    old->free(usage);
  } else {
    ++usage.cells;
  }
  usage.bytes += history_->bytes();
}

void Column::erase_from_history(TimeWindow window, Usage& usage) {
  usage.bytes -= history_->bytes();
  if (history_->first()->timestamp() < window.until && history_->last()->timestamp() >= window.since) {
    for (auto at = history_->first(); at; at.next()) at->free(usage);
    history_->clear();
  }
  for (auto at = edge(window, false); at && at->timestamp() >= window.since; at = edge(window, false)) {
    history_->erase(at->key())->free(usage);
  }
  usage.bytes += history_->bytes();
  if (history_->empty()) {
    usage.bytes -= size_class(sizeof(History));
    delete std::exchange(history_, nullptr);
  }
}

void Column::move_to_history(Usage& usage) {
  history_ = new History;
  for (size_t i = 0; i < count_; ++i) {
    const Version& version = few_[i];
    history_->insert(version.lone() != nullptr ? version.lone()
                                               : LoneVersion::make(version.timestamp, version.value(), false, usage));
  }
  count_ = 0;
  usage.bytes += size_class(sizeof(History)) + history_->bytes();
}

}  // namespace cellar

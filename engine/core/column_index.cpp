#include "engine/core/column_index.h"

namespace cellar {
namespace {

size_t allocation_for(std::string_view entry) { return size_class(sizeof(IndexEntry) + entry.size()); }

}  // namespace

ColumnIndex::Part::~Part() {
  for (auto at = entries.first(); at; at.next()) std::free(at.get());
  for (const SkipListCore::Edit& edit : waiting) std::free(edit.item);
}

void ColumnIndex::Part::update(Usage& usage) {
  usage.bytes -= bytes();
  entries.edit(waiting);
  for (const auto& [item, erases, removed] : waiting) {
    const size_t size = allocation_for(static_cast<IndexEntry*>(item)->key());
    entry_bytes += (erases ? 0 : size) - (removed != nullptr ? size : 0);
    std::free(removed);
    if (erases) std::free(item);
  }
  waiting.clear();
  usage.bytes += bytes();
}

ColumnIndex::ColumnIndex(std::string_view column_name, bool is_numeric, size_t buckets)
    : column(column_name), numeric(is_numeric), parts_to_build(buckets), parts_(buckets) {
  for (auto& part : parts_) part = std::make_unique<Part>();
}

void ColumnIndex::grow_to(size_t buckets) {
  while (parts_.size() < buckets) parts_.emplace_back(std::make_unique<Part>())->build_cursor.reset();
}

size_t ColumnIndex::memory_for(std::string_view entry) {
  // Keys that come in no order leave nodes four fifths full. Each node has a separator, which may be as long as a key.
  constexpr size_t kEntriesInNode = SkipListCore::kWidth * 4 / 5;
  const size_t node = size_class(sizeof(SkipListCore::Node)) * 11 / 10 + allocation_for(entry);
  return entry.empty() ? 0 : allocation_for(entry) + node / kEntriesInNode;
}

void ColumnIndex::replace(const RowKey& at, std::string_view old_entry, std::string_view new_entry,
                          Usage& usage) const {
  if (old_entry == new_entry) return;
  Part& own = part(at.bucket);
  const auto queue = [&](std::string_view key, bool erases) {
    auto* entry = new (allocate(allocation_for(key)))
        IndexEntry{static_cast<uint32_t>(key.size()), static_cast<uint32_t>(key.size() - at.key.size())};
    copy_bytes(reinterpret_cast<char*>(entry + 1), key);
    own.waiting.push_back({entry, erases});
  };
  if (!old_entry.empty()) queue(old_entry, true);
  if (!new_entry.empty()) queue(new_entry, false);
  // What waits is not counted, so it must be little. And a row that is evicted must give its memory back at once.
  constexpr size_t kLongestWaiting = 256;
  const bool may_wait = !new_entry.empty() && std::max(old_entry.size(), new_entry.size()) <= kLongestWaiting;
  if (!may_wait || own.waiting.size() + 2 > SkipListCore::kMostChanges) own.update(usage);
}

void ColumnIndex::encode(Buffer& out) const {
  out.put_string(column);
  out.put_byte(numeric ? 1 : 0);
}

}  // namespace cellar

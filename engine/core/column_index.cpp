#include "engine/core/column_index.h"

namespace cellar {
namespace {

size_t allocation_for(std::string_view entry) { return size_class(sizeof(IndexEntry) + entry.size()); }

}  // namespace

ColumnIndex::Part::~Part() {
  for (auto at = entries.first(); at; at.next()) std::free(at.get());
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
  usage.bytes -= own.bytes();
  if (!old_entry.empty() && (!own.build_cursor || own.entries.find(old_entry) != nullptr)) {
    std::free(own.entries.erase(old_entry));
    own.entry_bytes -= allocation_for(old_entry);
  }
  if (!new_entry.empty()) {
    auto* entry = new (allocate(allocation_for(new_entry)))
        IndexEntry{static_cast<uint32_t>(new_entry.size()), static_cast<uint32_t>(new_entry.size() - at.key.size())};
    copy_bytes(reinterpret_cast<char*>(entry + 1), new_entry);
    IndexEntry* same = own.entries.insert_or_replace(entry);
    if (same == nullptr) own.entry_bytes += allocation_for(new_entry);
    std::free(same);
  }
  usage.bytes += own.bytes();
}

void ColumnIndex::encode(Buffer& out) const {
  out.put_string(column);
  out.put_byte(numeric ? 1 : 0);
}

}  // namespace cellar

#include "engine/core/bucket.h"

#include <utility>

namespace cellar {

Bucket::~Bucket() {
  reclaimer = nullptr;
  for (const auto& change : unordered_) std::free(change.old);
  index.for_each([&](Row* row) { release(row); });
}

[[gnu::noinline]] Row* Bucket::add(const RowKey& at, Row::Kind kind, size_t body_size, uint8_t rules_mark,
                                   ReleaseContents release_contents) {
  const Row header{kind,
                   snapshot_mark,
                   rules_mark,
                   false,
                   0,
                   static_cast<uint16_t>(body_size),
                   static_cast<uint32_t>(at.key.size())};
  const size_t bytes = size_class(header.size());
  usage.bytes += bytes;
  row_bytes_ += bytes;
  release_contents_ = release_contents;
  Row* row = new (allocate(bytes)) Row(header);
  copy_bytes(reinterpret_cast<char*>(row + 1), at.key);
  index.insert(at.hash, row);
  if (ordered) note_for_order(nullptr, row);
  return row;
}

Row* Bucket::move(const RowKey& at, Row* row, size_t old_bytes, size_t keep) {
  const size_t bytes = size_class(row->size());
  usage.bytes += bytes - old_bytes;
  row_bytes_ += bytes - old_bytes;
  auto* moved = static_cast<Row*>(allocate(bytes));
  std::memcpy(moved, row, sizeof(Row) + row->key_size + keep);
  index.replace(at.hash, row, moved);
  ordered ? note_for_order(row, moved) : std::free(row);
  return moved;
}

void Bucket::remove(const RowKey& at, Row* row) {
  unlink(at, row);
  release(row);
}

void Bucket::remove_emptied(const RowKey& at, Row* row) {
  unlink(at, row);
  free_row(row);
}

void Bucket::unlink(const RowKey& at, Row* row) {
  index.erase(at.hash, row);
  update_order();
  if (ordered) order.erase(at.key);
}

[[gnu::noinline]] void Bucket::note_for_order(Row* old, Row* row) {
  for (auto& change : unordered_) {
    if (change.item != old) continue;
    change.item = row;
    return std::free(old);
  }
  unordered_.push_back({old, row});
  if (unordered_.size() == SkipListCore::kMostChanges) update_order();
}

void Bucket::return_to(Timestamp time) {
  now = std::min(now, time);
  for (Timestamp& stamp : stamps) {
    if (stamp <= time) continue;
    // The versions that were stamped later now count as if their writers had chosen the timestamps.
    highest_given = std::max(highest_given, std::exchange(stamp, time));
  }
}

void Bucket::update_order() {
  if (unordered_.empty()) return;
  order.apply(unordered_);
  for (const auto& change : unordered_) std::free(change.old);
  unordered_.clear();
}

void Bucket::release(Row* row) {
  release_contents_(*this, *row);
  free_row(row);
}

void Bucket::free_row(Row* row) {
  usage.bytes -= size_class(row->size());
  row_bytes_ -= size_class(row->size());
  std::free(row);
}

}  // namespace cellar

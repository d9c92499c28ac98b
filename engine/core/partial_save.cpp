#include "engine/core/partial_save.h"

#include "engine/core/context.h"

namespace cellar {
namespace {

constexpr size_t kPiecesInStep = 4096;
// Each record repeats the row's key, so a smaller one is not worth queueing.
constexpr size_t kLeastQueued = 2 * limits::kKiB;

}  // namespace

PartialSave::PartialSave(const SavedRow& row)
    : snapshot_(row.snapshot),
      table_(row.table.shared_from_this()),
      bucket_(row.bucket),
      key_(row.key),
      home_{table_, &row.table.bucket(row.bucket)} {}

PartialSave::~PartialSave() {
  for (auto& [removed, bytes] : adopted_) {
    reclaimer().take_back(bytes);
    reclaimer().discard(std::move(removed));
  }
}

Reclaimer& PartialSave::reclaimer() const { return snapshot_.engine().reclaimer(); }

PartialSave::Home PartialSave::home() {
  const ScopedLock lock(home_lock_);
  return home_;
}

void PartialSave::move_to(Table& table, Bucket& bucket) {
  const ScopedLock lock(home_lock_);
  home_ = {table.shared_from_this(), &bucket};
}

void PartialSave::adopt(std::shared_ptr<void> removed, size_t bytes) {
  reclaimer().lend(bytes);
  adopted_.emplace_back(std::move(removed), bytes);
}

bool PartialSave::run_slice() {
  for (;;) {
    const Home locked = home();
    locked.bucket->lock.let_waiters_pass();
    const ScopedLock lock(locked.bucket->lock);
    if (home().bucket != locked.bucket) continue;
    in_step_ = true;
    pieces_in_step_ = 0;
    const bool more = save_more();
    in_step_ = false;
    if (!more) start_effect(Effect::kEndParts);
    queue_record();
    return more;
  }
}

bool PartialSave::has_room() {
  return ++pieces_in_step_ <= kPiecesInStep && record_.size() < RunningSnapshot::kRecordBytes + 2 * key_.size();
}

void PartialSave::open_record() {
  if (record_.empty()) snapshot_.start_record(record_, in_step_ ? RunningSnapshot::kRecordBytes : kLeastQueued);
}

Buffer& PartialSave::start_effect(Effect effect) {
  close_effect();
  open_record();
  put_row_effect(record_, effect, table_->id(), bucket_, key_);
  return record_;
}

void PartialSave::end_piece() {
  if (!in_step_ && record_.size() >= kLeastQueued + 2 * key_.size()) queue_record();
}

void PartialSave::queue_record() {
  close_effect();
  if (!record_.empty()) snapshot_.queue_part(std::move(record_));
}

}  // namespace cellar

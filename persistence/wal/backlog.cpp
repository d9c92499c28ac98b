#include "persistence/wal/backlog.h"

#include <algorithm>

#include "base/limits.h"

namespace cellar {
namespace {

constexpr size_t kBlockBytes = 128 * limits::kKiB;

}  // namespace

Backlog::Reader::Reader(Backlog& backlog, Sequence position, size_t limit, std::function<void()> wake)
    : backlog_(backlog), wake_(std::move(wake)), position_(position), limit_(limit) {
  const ScopedLock lock(backlog_.mutex_);
  backlog_.readers_.push_back(this);
}

Backlog::Reader::~Reader() {
  const ScopedLock lock(backlog_.mutex_);
  std::erase(backlog_.readers_, this);
  backlog_.trim();
}

Status Backlog::Reader::check() const {
  if (cut_off_) return error("the stream was broken off by a full sync or a failure of the log");
  if (position_ >= backlog_.first()) return {};
  return error("the replica fell further behind than client-output-buffer-limit allows");
}

Status Backlog::Reader::move_to(Sequence position, size_t limit) {
  const ScopedLock lock(backlog_.mutex_);
  position_ = position;
  limit_ = limit;
  backlog_.trim();
  return check();
}

Result<bool> Backlog::Reader::read(size_t most, FunctionRef<char*(size_t size)> room) {
  ScopedLock lock(backlog_.mutex_);
  CELLAR_TRY(check());
  waits_ = position_ >= backlog_.end_;
  if (waits_) return false;

  auto& blocks = backlog_.blocks_;
  const Sequence position = position_;
  auto block = std::partition_point(blocks.begin(), blocks.end(), [&](const Block& b) { return b.end <= position; });
  const auto is_reached = [&](const Block::Mark& mark) { return mark.first <= position; };
  const Block::Mark start = *std::prev(std::partition_point(block->marks.begin(), block->marks.end(), is_reached));
  if (limit_ > 0 && block->entries.size() > std::max(limit_, kBlockBytes)) {
    // This block is too large to send to any replica, so no replica may resume from before it.
    while (position_ >= backlog_.first()) backlog_.drop_oldest();
    return error("one change is larger than client-output-buffer-limit allows");
  }
  size_t size = Frame::kHeaderSize + block->entries.size() - start.offset;
  auto past = std::next(block);
  for (; past != blocks.end() && size + past->entries.size() <= most; ++past) size += past->entries.size();
  const Frame frame{start.first, std::prev(past)->end - start.first};
  char* const out = room(size);
  char* to = copy_bytes(out + Frame::kHeaderSize, block->entries.view().substr(start.offset));
  while (++block != past) to = copy_bytes(to, block->entries.view());
  lock.unlock();
  frame.seal(out, size, 0);
  return true;
}

Backlog::Extent Backlog::extent() const {
  const ScopedLock lock(mutex_);
  return {is_open_, first(), bytes_, readers_.size()};
}

void Backlog::set_size(size_t bytes) {
  const ScopedLock lock(mutex_);
  size_ = bytes;
  trim();
}

void Backlog::restart(bool open, Sequence next) {
  const ScopedLock lock(mutex_);
  is_open_ = open;
  blocks_.clear();
  spare_ = {};
  bytes_ = 0;
  end_ = next;
  for (Reader* reader : readers_) reader->cut_off_ = true;
  wake_readers();
}

void Backlog::append(std::string_view entries, Sequence end) {
  const ScopedLock lock(mutex_);
  if (blocks_.empty() || blocks_.back().entries.size() + entries.size() > kBlockBytes) {
    blocks_.push_back(std::exchange(spare_, {}));
    blocks_.back().entries.reserve(kBlockBytes);
  }
  Block& block = blocks_.back();
  block.marks.push_back({end_, block.entries.size()});
  block.entries.append(entries);
  block.end = end_ = end;
  bytes_ += entries.size() + sizeof(Block::Mark);
  trim();
  wake_readers();
}

void Backlog::trim() {
  const auto needs_oldest = [&](const Reader* reader) REQUIRES(mutex_) {
    return !reader->cut_off_ && reader->position_ >= first() && reader->position_ < blocks_.front().end &&
           (reader->limit_ == 0 || bytes_ <= reader->limit_);
  };
  while (blocks_.size() > 1 && bytes_ > size_ && std::none_of(readers_.begin(), readers_.end(), needs_oldest)) {
    drop_oldest();
  }
}

void Backlog::drop_oldest() {
  bytes_ -= blocks_.front().bytes();
  spare_ = std::move(blocks_.front());
  blocks_.pop_front();
  spare_.entries.reset(2 * kBlockBytes);
  spare_.marks.clear();
}

void Backlog::wake_readers() {
  for (Reader* reader : readers_) {
    if (std::exchange(reader->waits_, false)) reader->wake_();
  }
}

}  // namespace cellar

#include "persistence/wal/wal.h"

#include <algorithm>

#include "base/limits.h"
#include "base/ticks.h"

namespace cellar {
namespace {

constexpr int64_t kReserveStep = 4 * limits::kMiB;
constexpr int64_t kEnoughRoom = kReserveStep / 4;
constexpr int64_t kMostRoomForSync = 32 * limits::kMiB;
// Each buffer claims this much of the reserved file space at a time, so that it seldom touches a shared counter.
constexpr int64_t kLoan = 32 * limits::kKiB;
// Reserved space that no buffer may claim. It is for frame headers, and for changes that turn out larger than was
// admitted.
constexpr int64_t kMargin = 128 * limits::kKiB;
constexpr size_t kKeptBuffer = 2 * limits::kMiB;

Status no_room(const Status& cause) {
  return {"MISCONF", fmt::format("writes are refused until the disk has room: {}", cause.message())};
}

}  // namespace

void Wal::WalBuffer::Batch::clear() {
  frame.reset(kKeptBuffer);
  Frame::start(frame);
  runs.clear();
}

Wal::WalBuffer::WalBuffer(Wal& wal) : wal_(wal) {
  filling_.clear();
  taken_.clear();
  const ScopedLock lock(wal_.write_mutex_);
  wal_.buffers_.push_back(this);
}

Wal::WalBuffer::~WalBuffer() {
  const ScopedLock lock(wal_.write_mutex_);
  // A failure stays in the durability state, where whoever waits for these entries finds it.
  if (!filling_.runs.empty()) static_cast<void>(wal_.write_pending());
  wal_.room_ += credit_;
  std::erase(wal_.buffers_, this);
}

void Wal::WalBuffer::append(EntryKind kind, std::string_view bytes) {
  const ScopedLock lock(lock_);
  // Numbered under the lock, so that whoever holds every buffer's lock sees no gap.
  const Sequence number = wal_.next_.fetch_add(1, std::memory_order_acq_rel);
  auto& [frame, runs] = filling_;
  const size_t before = frame.size();
  put_entry(frame, kind, bytes);
  credit_ -= static_cast<int64_t>(frame.size() - before);
  if (runs.empty() || runs.back().end != number) runs.push_back({number, number, 0});
  runs.back().end = number + 1;
  runs.back().end_offset = frame.size();
}

Status Wal::lend(WalBuffer& buffer, size_t bytes) {
  const int64_t loan = static_cast<int64_t>(bytes) + kLoan - buffer.credit_;
  if (room_.fetch_sub(loan) - loan < kMargin) {
    room_ += loan;
    if (bytes == 0) return {"MISCONF", "the log has no room"};
    const ScopedLock lock(write_mutex_);
    if (!running_) return state_.log_works();
    const int64_t lacking = kMargin + loan - room_;
    if (lacking > 0 && !extend(lacking + kReserveStep)) {
      if (const Status extended = extend(lacking); !extended) {
        if (state_.set(DurabilityState::kFullDisk, no_room(extended))) on_trouble_(no_room(extended));
        return no_room(extended);
      }
    }
    room_ -= loan;
  }
  state_.clear(DurabilityState::kFullDisk);
  buffer.credit_ += loan;
  return {};
}

Status Wal::extend(uint64_t bytes) {
  // Never over what has been written, which is past the reservation if a change was far larger than admitted.
  const uint64_t from = std::max(reserved_, file_.end);
  if (reserved_ + bytes > from) CELLAR_TRY(file_.file->reserve(from, reserved_ + bytes - from));
  reserved_ += bytes;
  room_ += static_cast<int64_t>(bytes);
  return {};
}

// Only to free space, so a failure does no harm: readers skip the zeros.
void Wal::trim_file() { static_cast<void>(file_.file->truncate(std::max(reserved_, file_.end))); }

Status Wal::check(Status outcome) {
  if (outcome) return outcome;
  const bool is_broken = outcome.code() != kNoSpace;
  Status failure("MISCONF", fmt::format("{} until a snapshot succeeds, because the log failed: {}",
                                        is_broken ? "data is not served" : "writes are refused", outcome.message()));
  state_.set(is_broken ? DurabilityState::kBrokenLog : DurabilityState::kFailedLog, failure);
  state_.clear(DurabilityState::kStalledLog);
  running_ = false;
  on_trouble_(failure);
  return failure;
}

void Wal::heal() {
  const ScopedLock lock(write_mutex_);
  if (!running_ && file_.file != nullptr) return;
  state_.clear(DurabilityState::kBrokenLog);
  state_.clear(DurabilityState::kFailedLog);
}

void Wal::resume_at(Sequence next) {
  const ScopedLock lock(write_mutex_);
  next_ = written_ = synced_ = next;
  backlog_.restart(backlog_.is_open(), next);
}

void Wal::keep_backlog(bool keep) {
  const ScopedLock lock(write_mutex_);
  backlog_.restart(keep, written());
}

void Wal::discard_batches() {
  for (WalBuffer* buffer : buffers_) buffer->lock_.lock();
  written_ = next();
  for (WalBuffer* buffer : buffers_) {
    buffer->filling_.clear();
    buffer->lock_.unlock();
  }
}

// Brings written() and synced() up to next(). What a failure left unwritten is forgotten.
void Wal::settle_without_file() {
  if (!retry_stalled()) {
    stalled_ = {};
    discard_batches();
    backlog_.restart(backlog_.is_open(), written());
  }
  synced_ = written();
}

void Wal::start(LogFile file) {
  const ScopedLock sync_lock(sync_mutex_);
  const ScopedLock write_lock(write_mutex_);
  settle_without_file();
  for (WalBuffer* buffer : buffers_) buffer->credit_ = 0;
  file_ = std::move(file);
  seed_ = file_.header.seed();
  last_frame_ = checked_frame_ = 0;
  reserved_ = file_.end;
  room_ = 0;
  running_ = true;
}

// Gives back the room that was reserved for a sync and not used.
void Wal::release_surplus() {
  constexpr int64_t kUsualRoom = kEnoughRoom + kReserveStep;
  const ScopedLock sync_lock(sync_mutex_);
  const ScopedLock write_lock(write_mutex_);
  for (int64_t room = room_; running_ && room > kUsualRoom;) {
    if (!room_.compare_exchange_weak(room, kUsualRoom)) continue;  // buffers borrow without a lock
    reserved_ -= static_cast<uint64_t>(room - kUsualRoom);
    trim_file();
    return;
  }
}

Status Wal::rotate(LogFile& file) {
  // Each sync leaves less for the next, and so for the one that holds writers up.
  constexpr int kEarlySyncs = 3;
  for (int i = 0; i < kEarlySyncs; ++i) {
    CELLAR_TRY(sync());
    release_surplus();  // or the disk would need room for it in both files
  }
  LogFile old;
  {
    const ScopedLock sync_lock(sync_mutex_);
    const ScopedLock write_lock(write_mutex_);
    CELLAR_TRY(write_pending());
    const uint64_t unused = reserved_ - std::min(reserved_, file_.end);
    if (unused > 0) CELLAR_TRY(file.file->reserve(file.end, unused));
    // Otherwise a power cut could keep the new file's entries and lose earlier ones.
    if (synced() < written()) CELLAR_TRY(check(file_.file->sync()));
    synced_ = written();
    room_ += static_cast<int64_t>(file_.end - std::min(reserved_, file_.end));
    old = std::exchange(file_, std::move(file));
    seed_ = file_.header.seed();
    last_frame_ = checked_frame_ = 0;
    reserved_ = file_.end + unused;
  }
  static_cast<void>(old.file->truncate(old.end));  // only to free space: readers skip the zeros
  return {};
}

Status Wal::close_file() {
  // A frame with no entries marks a clean stop, so that damage before it is never taken for a torn write.
  Frame::start(merged_);
  Frame{written(), 0, written()}.seal(merged_, seed_);
  CELLAR_TRY(file_.file->truncate(file_.end));
  // The entries are safe without it, so a disk too full for it is no failure.
  if (!file_.file->write(file_.end, merged_.view())) CELLAR_TRY(file_.file->truncate(file_.end));
  return file_.file->sync();
}

Status Wal::stop() {
  retest();
  const Status synced = sync();
  const ScopedLock sync_lock(sync_mutex_);
  const ScopedLock write_lock(write_mutex_);
  const Status closed = running_ && reserved_ > FileHeader::kSize ? close_file() : Status();
  running_ = false;
  state_.clear(DurabilityState::kFullDisk);
  file_ = {};
  settle_without_file();
  return synced ? closed : synced;
}

Status Wal::flush() {
  const Sequence wanted = next();
  // This spins rather than sleeps: another thread's write ends sooner than a thread can sleep and wake, and often
  // includes this thread's entries.
  for (Backoff backoff;; backoff.pause()) {
    if (written() >= wanted) return {};
    if (write_mutex_.try_lock()) break;
  }
  ScopedLock lock(write_mutex_, std::adopt_lock);
  if (written() >= wanted) return {};
  if (group_ > 1) await_group();
  CELLAR_TRY(write_pending());
  // Entries that came during the write are another thread's.
  if (next() > written()) ++group_;
  lock.unlock();
  if (!state_.has(DurabilityState::kFullDisk)) reserve_ahead();
  return {};
}

// Group commit. Threads that flush after every entry would take turns at the file, each making its entry during
// another's write. Waiting a moment for the rest lets one write serve them all.
void Wal::await_group() const {
  constexpr double kLongestMicros = 2;  // about as long as a write takes
  static const auto longest = static_cast<uint64_t>(kLongestMicros * ticks_per_microsecond());
  const uint64_t start = read_ticks();
  while (next() - written() < group_ && read_ticks() - start < longest) relax();
}

void Wal::reserve_ahead(int64_t extra) {
  const auto is_short = [&] { return running_ && room_ < kEnoughRoom + extra; };
  if (!is_short()) return;
  const ScopedLock lock(write_mutex_);
  if (!is_short()) return;
  if (extend(kReserveStep + std::max<int64_t>(0, extra - room_))) {
    state_.clear(DurabilityState::kFullDisk);
  } else if (extra > 0) {
    trim_file();  // a file system may keep what it found before it ran out
  }
}

void Wal::retest() {
  if (!state_.has(DurabilityState::kFullDisk) && !is_stalled()) return;
  const ScopedLock lock(write_mutex_);
  if (!running_) return;
  // Reserving is cheap, and where it works at all it spares a large write that would fail.
  if (is_stalled() && file_.file->reserve(file_.end, stalled_.size())) static_cast<void>(retry_stalled());
  if (running_ && (room_ >= kEnoughRoom || extend(kEnoughRoom - room_))) state_.clear(DurabilityState::kFullDisk);
}

bool Wal::is_file_intact() {
  ScopedLock lock(write_mutex_);
  if (!running_) return true;
  // This checks the frame that was last at the previous call. The newest would prove nothing, since it may have been
  // written after somebody overwrote the file.
  const uint64_t offset = std::exchange(checked_frame_, last_frame_);
  lock.unlock();
  char header[Frame::kHeaderSize];
  return file_.file->is_at_its_path() &&
         (offset == 0 || (file_.file->read(offset, header, sizeof header) && Frame::body_size(header, seed_)));
}

Status Wal::sync() {
  const ScopedLock sync_lock(sync_mutex_);
  // What was written before a stall is still worth syncing.
  Status flushed = flush();
  if (!running_) return state_.log_works();
  const Sequence covered = written();
  if (synced() >= covered) return flushed;
  // Extending a file waits for its sync, and so would every writer. So this reserves for the writes expected during
  // the sync: a quarter of the bytes written since the last one.
  const uint64_t bytes_before = std::exchange(bytes_at_sync_, bytes_written());
  const auto unsynced = static_cast<int64_t>(bytes_at_sync_ - bytes_before);
  if (flushed) reserve_ahead(std::min(unsynced / 4, kMostRoomForSync));
  if (Status outcome = file_.file->sync(); !outcome) {
    const ScopedLock write_lock(write_mutex_);
    return check(std::move(outcome));
  }
  synced_ = covered;
  return flushed;
}

// Moves each buffer's entries, which are those from `from` on, to its taken_.
Wal::Taken Wal::take_batches(Sequence from) {
  for (WalBuffer* buffer : buffers_) buffer->lock_.lock();
  const Sequence end = next();
  WalBuffer* only = nullptr;
  group_ = 0;
  for (WalBuffer* buffer : buffers_) {
    if (!buffer->filling_.runs.empty()) {
      ++group_;
      std::swap(buffer->filling_, buffer->taken_);
      const WalBuffer::Run& run = buffer->taken_.runs.front();
      if (run.first == from && run.end == end) only = buffer;
    }
    buffer->lock_.unlock();
  }
  return {end, only};
}

Status Wal::write_pending() {
  if (!running_ && has_failed()) return state_.log_works();
  const Sequence from = stalled_.empty() ? written() : stalled_end_;
  const auto [end, only] = take_batches(from);
  if (end == from) return is_stalled() ? state_.log_works() : Status();

  Buffer& frame = only != nullptr ? only->taken_.frame : merge(from);
  Status outcome = is_stalled() ? state_.log_works() : Status();
  if (outcome) {
    outcome = write_frame(frame, end);
  } else {
    stalled_.append(frame.view().substr(Frame::kHeaderSize));
    stalled_end_ = end;
  }
  for (WalBuffer* buffer : buffers_) {
    if (!buffer->taken_.runs.empty()) buffer->taken_.clear();
  }
  merged_.reset(kKeptBuffer);
  return outcome;
}

// Writes what is stalled, if anything is, and then the rest.
Status Wal::retry_stalled() {
  if (is_stalled()) {
    Buffer frame = std::move(stalled_);
    CELLAR_TRY(write_frame(frame, stalled_end_));
    state_.clear(DurabilityState::kStalledLog);
  }
  return write_pending();
}

Buffer& Wal::merge(Sequence first) {
  Frame::start(merged_);
  for (WalBuffer* buffer : buffers_) buffer->merged_runs_ = 0;
  for (Sequence wanted = first, before = 0; wanted != before;) {
    before = wanted;
    for (WalBuffer* buffer : buffers_) {
      const auto& [frame, runs] = buffer->taken_;
      const size_t i = buffer->merged_runs_;
      if (i == runs.size() || runs[i].first != wanted) continue;
      const size_t from = i == 0 ? Frame::kHeaderSize : runs[i - 1].end_offset;
      merged_.append(frame.view().substr(from, runs[i].end_offset - from));
      wanted = runs[i].end;
      ++buffer->merged_runs_;
    }
  }
  return merged_;
}

Status Wal::write_frame(Buffer& frame, Sequence end) {
  if (running_) {
    Frame{written(), end - written(), synced()}.seal(frame, seed_);
    const Status outcome = file_.file->write(file_.end, frame.view());
    if (outcome.code() == kNoSpace) {
      // The part that was written is a torn tail, until a frame at least as long takes its place.
      stalled_.swap(frame);
      stalled_end_ = end;
      if (state_.set(DurabilityState::kStalledLog, no_room(outcome))) on_trouble_(no_room(outcome));
      return no_room(outcome);
    }
    CELLAR_TRY(check(outcome));
    last_frame_ = file_.end;
    file_.end += frame.size();
    bytes_written_ += frame.size();
    room_ -= static_cast<int64_t>(Frame::kHeaderSize);
  } else {
    synced_ = end;
  }
  if (backlog_.is_open()) backlog_.append(frame.view().substr(Frame::kHeaderSize), end);
  written_.store(end, std::memory_order_release);
  return {};
}

}  // namespace cellar

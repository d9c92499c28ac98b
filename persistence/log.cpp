#include "persistence/log.h"

#include <algorithm>

#include "base/limits.h"

namespace cellar {
namespace {

constexpr int64_t kReserveStep = 4 * limits::kMiB;
// Lanes borrow this much at a time, so that they seldom touch a shared counter.
constexpr int64_t kLoan = 32 * limits::kKiB;
// Never lent: it takes frame headers, and changes that turn out larger than was admitted.
constexpr int64_t kMargin = 128 * limits::kKiB;
constexpr size_t kKeptBuffer = 2 * limits::kMiB;

}  // namespace

void Log::Lane::Batch::clear() {
  frame.reset(kKeptBuffer);
  Frame::start(frame);
  runs.clear();
}

Log::Lane::Lane(Log& log) : log_(log) {
  filling_.clear();
  taken_.clear();
  const std::lock_guard lock(log_.write_mutex_);
  log_.lanes_.push_back(this);
}

Log::Lane::~Lane() {
  const std::lock_guard lock(log_.write_mutex_);
  // A failure stays in health(), where whoever waits for these entries finds it.
  if (!filling_.runs.empty()) static_cast<void>(log_.write_pending());
  log_.room_ += credit_;
  std::erase(log_.lanes_, this);
}

void Log::Lane::append(EntryKind kind, std::string_view bytes) {
  const std::lock_guard lock(lock_);
  // Numbered under the lock, so that whoever holds every lane's lock sees no gap.
  const Sequence number = log_.next_.fetch_add(1, std::memory_order_acq_rel);
  auto& [frame, runs] = filling_;
  const size_t before = frame.size();
  put_entry(frame, kind, bytes);
  credit_ -= static_cast<int64_t>(frame.size() - before);
  if (runs.empty() || runs.back().end != number) runs.push_back({number, number, 0});
  runs.back().end = number + 1;
  runs.back().end_offset = frame.size();
}

Status Log::lend(Lane& lane, size_t bytes) {
  const int64_t loan = static_cast<int64_t>(bytes) + kLoan - lane.credit_;
  if (room_.fetch_sub(loan) - loan < kMargin) {
    room_ += loan;
    if (bytes == 0) return {"MISCONF", "the log has no room"};
    const std::lock_guard lock(write_mutex_);
    if (!running_) return health();
    const int64_t lacking = kMargin + loan - room_;
    if (lacking > 0 && !extend(lacking + kReserveStep)) {
      if (const Status extended = extend(lacking); !extended) {
        Status refusal("MISCONF", fmt::format("writes are refused until the disk has room: {}", extended.message()));
        if (!full_.exchange(true)) on_trouble_(refusal);
        return refusal;
      }
    }
    room_ -= loan;
  }
  full_ = false;
  lane.credit_ += loan;
  return {};
}

Status Log::extend(uint64_t bytes) {
  // Never over what has been written, which is past the reservation if a change was far larger than admitted.
  const uint64_t from = std::max(reserved_, file_.end);
  if (reserved_ + bytes > from) CELLAR_TRY(file_.file->reserve(from, reserved_ + bytes - from));
  reserved_ += bytes;
  room_ += static_cast<int64_t>(bytes);
  return {};
}

Status Log::health() const {
  if (!has_failed()) return {};
  const std::lock_guard lock(failure_mutex_);
  return failure_;
}

Status Log::check(Status outcome) {
  if (outcome) return outcome;
  Status failure("MISCONF", fmt::format("data is not served until a snapshot succeeds, because the log failed: {}",
                                        outcome.message()));
  {
    const std::lock_guard lock(failure_mutex_);
    failure_ = failure;
    failed_ = true;
  }
  running_ = false;
  on_trouble_(failure);
  return failure;
}

void Log::heal() {
  const std::lock_guard lock(write_mutex_);
  if (running_ || file_.file == nullptr) failed_ = false;
}

void Log::resume_at(Sequence next) {
  const std::lock_guard lock(write_mutex_);
  next_ = written_ = synced_ = next;
  backlog_.restart(backlog_.is_open(), next);
}

void Log::keep_backlog(bool keep) {
  const std::lock_guard lock(write_mutex_);
  backlog_.restart(keep, written());
}

// Brings written() and synced() up to next(). What a failure left unwritten is forgotten.
void Log::settle_without_file() {
  if (!write_pending()) {
    for (Lane* lane : lanes_) lane->lock_.lock();
    written_ = next();
    for (Lane* lane : lanes_) {
      lane->filling_.clear();
      lane->lock_.unlock();
    }
    backlog_.restart(backlog_.is_open(), written());
  }
  synced_ = written();
}

void Log::start(LogFile file) {
  const std::scoped_lock lock(sync_mutex_, write_mutex_);
  settle_without_file();
  for (Lane* lane : lanes_) lane->credit_ = 0;
  file_ = std::move(file);
  seed_ = file_.header.seed();
  reserved_ = file_.end;
  room_ = 0;
  running_ = true;
}

Status Log::rotate(LogFile& file) {
  CELLAR_TRY(sync());  // leaves little for the sync that holds writers up
  LogFile old;
  {
    const std::lock_guard sync_lock(sync_mutex_);
    const std::lock_guard write_lock(write_mutex_);
    CELLAR_TRY(write_pending());
    const uint64_t unused = reserved_ - std::min(reserved_, file_.end);
    if (unused > 0) CELLAR_TRY(file.file->reserve(file.end, unused));
    // Otherwise a power cut could keep the new file's entries and lose earlier ones.
    if (synced() < written()) CELLAR_TRY(check(file_.file->sync()));
    synced_ = written();
    room_ += static_cast<int64_t>(file_.end - std::min(reserved_, file_.end));
    old = std::exchange(file_, std::move(file));
    seed_ = file_.header.seed();
    reserved_ = file_.end + unused;
  }
  static_cast<void>(old.file->truncate(old.end));  // only to free space: readers skip the zeros
  return {};
}

Status Log::stop() {
  const Status synced = sync();
  const std::scoped_lock lock(sync_mutex_, write_mutex_);
  const auto close = [&]() -> Status {
    // An empty frame vouches for all before it, so that damage there is never taken for a torn write.
    Frame::start(merged_);
    Frame{written(), 0, written()}.seal(merged_, seed_);
    CELLAR_TRY(file_.file->truncate(file_.end));
    // The entries are safe without it, so a disk too full for it is no failure.
    if (!file_.file->write(file_.end, merged_.view())) CELLAR_TRY(file_.file->truncate(file_.end));
    return file_.file->sync();
  };
  const Status closed = running_ && reserved_ > FileHeader::kSize ? close() : Status();
  running_ = false;
  full_ = false;
  file_ = {};
  settle_without_file();
  return synced ? closed : synced;
}

Status Log::flush() {
  const Sequence wanted = next();
  std::unique_lock lock(write_mutex_, std::defer_lock);
  // A write is over sooner than a thread can sleep and wake, and may well cover this one's entries.
  for (Backoff backoff; written() < wanted && !lock.try_lock();) backoff.pause();
  if (!lock || written() >= wanted) return {};
  CELLAR_TRY(write_pending());
  lock.unlock();
  if (!full_) reserve_ahead();
  return {};
}

void Log::reserve_ahead() {
  const auto is_short = [&] { return running_ && room_ < kReserveStep / 4; };
  if (!is_short()) return;
  const std::lock_guard lock(write_mutex_);
  if (is_short() && extend(kReserveStep)) full_ = false;
}

Status Log::sync() {
  const std::lock_guard sync_lock(sync_mutex_);
  CELLAR_TRY(flush());
  if (!running_) return health();
  const Sequence covered = written();
  if (synced() >= covered) return {};
  if (Status outcome = file_.file->sync(); !outcome) {
    const std::lock_guard write_lock(write_mutex_);
    return check(std::move(outcome));
  }
  synced_ = covered;
  return {};
}

Status Log::write_pending() {
  if (!running_ && has_failed()) return health();
  for (Lane* lane : lanes_) lane->lock_.lock();
  const Sequence end = next();
  Lane* only = nullptr;
  for (Lane* lane : lanes_) {
    if (!lane->filling_.runs.empty()) {
      std::swap(lane->filling_, lane->taken_);
      const Lane::Run& run = lane->taken_.runs.front();
      if (run.first == written() && run.end == end) only = lane;
    }
    lane->lock_.unlock();
  }
  if (end == written()) return {};
  Status outcome = write_frame(only != nullptr ? only->taken_.frame : merge(), end);
  for (Lane* lane : lanes_) {
    if (!lane->taken_.runs.empty()) lane->taken_.clear();
  }
  merged_.reset(kKeptBuffer);
  return outcome;
}

Buffer& Log::merge() {
  Frame::start(merged_);
  for (Lane* lane : lanes_) lane->merged_runs_ = 0;
  for (Sequence wanted = written(), before = 0; wanted != before;) {
    before = wanted;
    for (Lane* lane : lanes_) {
      const auto& [frame, runs] = lane->taken_;
      const size_t i = lane->merged_runs_;
      if (i == runs.size() || runs[i].first != wanted) continue;
      const size_t from = i == 0 ? Frame::kHeaderSize : runs[i - 1].end_offset;
      merged_.append(frame.view().substr(from, runs[i].end_offset - from));
      wanted = runs[i].end;
      ++lane->merged_runs_;
    }
  }
  return merged_;
}

Status Log::write_frame(Buffer& frame, Sequence end) {
  if (running_) {
    Frame{written(), end - written(), synced()}.seal(frame, seed_);
    CELLAR_TRY(check(file_.file->write(file_.end, frame.view())));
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

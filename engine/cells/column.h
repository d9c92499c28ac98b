#pragma once

#include <algorithm>
#include <string_view>

#include "base/budget.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/limits.h"
#include "engine/bucket.h"
#include "engine/cells/compression.h"

namespace cellar {

// Timestamps from `since` up to but not including `until`.
struct TimeWindow {
  Timestamp since = 0;
  Timestamp until = limits::kTimestamp + 1;

  bool operator==(const TimeWindow&) const = default;
};

// A version in an allocation of its own: a large value, or any version of a long history. The value follows.
class LoneVersion {
 public:
  [[gnu::noinline]] static LoneVersion* make(Timestamp timestamp, std::string_view value, bool compressed,
                                             Usage& usage);
  void free(Usage& usage);

  // Eight bytes that sort newer timestamps first.
  struct Order {
    explicit Order(Timestamp timestamp) : bits(__builtin_bswap64(static_cast<uint64_t>(kNever - 1 - timestamp))) {}
    std::string_view key() const { return {reinterpret_cast<const char*>(&bits), sizeof bits}; }
    uint64_t bits;
  };

  std::string_view key() const { return order_.key(); }
  Timestamp timestamp() const { return kNever - 1 - static_cast<Timestamp>(__builtin_bswap64(order_.bits)); }
  bool is_compressed() const { return full_size_ != 0; }
  size_t length() const { return is_compressed() ? full_size_ : size_; }
  // The memory that it takes, and how much more it would take if it were not compressed.
  size_t bytes() const { return size_class(sizeof(LoneVersion) + size_); }
  size_t bytes_saved() const { return size_class(sizeof(LoneVersion) + length()) - bytes(); }
  // A compressed one's is valid only until this thread reads another.
  std::string_view value() const {
    const std::string_view stored(reinterpret_cast<const char*>(this + 1), size_);
    return is_compressed() ? decompress(stored, full_size_) : stored;
  }

 private:
  LoneVersion(Timestamp timestamp, size_t size) : order_(timestamp), size_(static_cast<uint32_t>(size)) {}

  Order order_;
  uint32_t size_;
  uint32_t full_size_ = 0;
};

// A version as it is read. It borrows its value.
struct Version {
  static constexpr size_t kLone = SIZE_MAX;

  static Version of(LoneVersion* lone, Timestamp timestamp) { return {timestamp, lone, kLone}; }
  static Version of(LoneVersion* lone) { return of(lone, lone->timestamp()); }

  LoneVersion* lone() const { return size == kLone ? static_cast<LoneVersion*>(const_cast<void*>(data)) : nullptr; }
  size_t length() const { return size == kLone ? lone()->length() : size; }
  std::string_view value() const {
    return size == kLone ? static_cast<const LoneVersion*>(data)->value()
                         : std::string_view(static_cast<const char*>(data), size);
  }

  Timestamp timestamp;
  const void* data;
  size_t size;
};

// A column's versions, newest first, when they are many. It owns them.
struct History : SkipList<LoneVersion> {
  ~History();
  // All the memory that it takes.
  size_t total_bytes() const { return size_class(sizeof(History)) + bytes() + version_bytes; }

  size_t version_bytes = 0;
};

// One column, unpacked to be read or changed. Its versions, newest first, are in an array while they are few and in a
// History beyond that. It borrows from the row that it came from and from the values that it is given, until it has
// been packed again (packing.h).
class Column {
 public:
  static constexpr size_t kMostPacked = 32;
  static constexpr size_t kLongestPacked = 256;  // a longer value is kept apart, so that other writes do not copy it

  // Starts again as a column with no version.
  void reset(std::string_view column_name) {
    name = column_name;
    clear_deadline();
    history_ = nullptr;
    count_ = 0;
  }

  void clear_deadline() { deadline = temporary_since = kNever; }

  size_t size() const { return history_ != nullptr ? history_->size() : count_; }
  bool empty() const { return size() == 0; }
  // 0 is the newest.
  Version at(size_t rank) const { return history_ != nullptr ? Version::of(history_->at(rank).get()) : few_[rank]; }

  // Calls `visit` for each version in the window until it returns false.
  template <typename Visit>
  void for_each(TimeWindow window, bool oldest_first, Visit visit) const {
    const auto offer = [&](const Version& version) {
      if (version.timestamp >= window.until) return !oldest_first;
      if (version.timestamp < window.since) return oldest_first;
      return visit(version);
    };
    if (history_ == nullptr) {
      for (size_t i = 0; i < count_ && offer(few_[oldest_first ? count_ - 1 - i : i]); ++i) {
      }
      return;
    }
    for (auto at = edge(window, oldest_first); at && offer(Version::of(at.get()));) at.step(oldest_first);
  }

  // Adds a version, in place of any with the same timestamp.
  void put(Timestamp timestamp, std::string_view value, bool compressed, Usage& usage);
  // Stores the large values before `until` again, compressed or not, and lowers `until` past them. Returns false if the
  // budget ran out first.
  bool recode(bool compressed, Timestamp& until, Usage& usage, Budget& budget);
  // Removes the versions in the window, and returns their number. A column left empty loses its deadline. Many
  // versions take hardly longer than a few, since they are freed in the background.
  size_t erase(TimeWindow window, Bucket& bucket);

  std::string_view name;
  Deadline deadline = kNever;
  // The timestamp of the first write that set the deadline. The versions from there on were written as temporary. It is
  // kNever if there is no deadline, or if only CEXPIRE has set one.
  Timestamp temporary_since = kNever;
  uint8_t rules_mark = 0;  // set only for a column of a wide row

  // If set, it is called before the versions of a History change: with those that go, or the one that is added.
  using Watcher = FunctionRef<void(TimeWindow window, bool adds)>;
  const Watcher* watcher = nullptr;

 private:
  friend struct ColumnCodec;

  History::Cursor edge(TimeWindow window, bool oldest) const;
  [[gnu::noinline]] void move_to_history(Usage& usage);
  [[gnu::noinline]] void put_in_history(LoneVersion* added, Usage& usage);
  [[gnu::noinline]] void erase_from_history(TimeWindow window, Bucket& bucket);
  void discard_versions(size_t rank, size_t count, Reclaimer& reclaimer);

  History* history_ = nullptr;
  size_t count_ = 0;
  Version few_[kMostPacked];
};

}  // namespace cellar

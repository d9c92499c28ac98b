#pragma once

#include <algorithm>
#include <string_view>

#include "base/budget.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/limits.h"
#include "engine/core/bucket.h"
#include "engine/tables/compression.h"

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
  // A snapshot shares a longer value instead of copying it.
  static constexpr size_t kLongestCopied = 32 * limits::kKiB;

  static LoneVersion* make(Timestamp timestamp, std::string_view value, bool compressed);
  // One whose `size` stored bytes the caller then writes. `full_size` is 0 unless they are compressed.
  static LoneVersion* make_blank(Timestamp timestamp, size_t size, size_t full_size);
  // Frees it, unless a snapshot shares it. It needs no lock.
  void release();
  // The same for one that is leaving a bucket. A very large one is freed in the background.
  void release_from(Bucket& bucket);
  // Makes a snapshot a second owner, under the bucket's lock. Whichever of the two lets go last frees it.
  void share(Reclaimer& reclaimer);
  void unshare();

  // Eight bytes that sort newer timestamps first.
  struct Order {
    explicit Order(Timestamp timestamp) : bits(__builtin_bswap64(static_cast<uint64_t>(kNever - 1 - timestamp))) {}
    std::string_view key() const { return {reinterpret_cast<const char*>(&bits), sizeof bits}; }
    uint64_t bits;
  };

  std::string_view key() const { return order_.key(); }
  Timestamp timestamp() const { return kNever - 1 - static_cast<Timestamp>(__builtin_bswap64(order_.bits)); }
  bool is_compressed() const { return full_size_ != 0; }
  size_t length() const { return is_compressed() ? full_size_ : stored_size(); }
  // The memory that it takes, and how much more it would take if it were not compressed.
  size_t bytes() const { return bytes_for(stored_size(), length()); }
  size_t bytes_saved() const { return bytes_for(length(), length()) - bytes(); }
  std::string_view stored() const { return {reinterpret_cast<const char*>(this + 1), stored_size()}; }
  char* data() { return reinterpret_cast<char*>(this + 1); }
  // A compressed one's is valid only until this thread reads another.
  std::string_view value() const { return is_compressed() ? decompress(stored(), full_size_) : stored(); }

  // In a History, it differs from that one's while a snapshot has yet to save the version.
  bool save_mark() const { return (flags() & kSaveMark) != 0; }
  void set_save_mark(bool mark) {
    if (mark != save_mark()) size_ ^= kSaveMark;
  }

 private:
  static constexpr uint32_t kShared = uint32_t{1} << 31;
  static constexpr uint32_t kSaveMark = uint32_t{1} << 30;

  LoneVersion(Timestamp timestamp, size_t size, size_t full_size)
      : order_(timestamp), size_(static_cast<uint32_t>(size)), full_size_(static_cast<uint32_t>(full_size)) {}

  // A value that may be shared is followed by the Reclaimer that then accounts for it.
  static size_t bytes_for(size_t size, size_t length) {
    return size_class(sizeof(LoneVersion) + size + (length > kLongestCopied ? sizeof(void*) : 0));
  }
  Reclaimer& lender() const { return *load<Reclaimer*>(stored().end()); }
  uint32_t flags() const { return size_.load(std::memory_order_relaxed); }
  size_t stored_size() const { return flags() & ~(kShared | kSaveMark); }

  Order order_;
  std::atomic<uint32_t> size_;  // with the two flags
  uint32_t full_size_;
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

struct HistorySave;

// A column's versions, newest first, when they are many. It owns them.
struct History : SkipList<LoneVersion> {
  ~History();
  // All the memory that it takes.
  size_t total_bytes() const { return size_class(sizeof(History)) + bytes() + version_bytes; }

  size_t version_bytes = 0;
  HistorySave* save = nullptr;  // of a snapshot that has yet to finish with it
  bool save_mark = false;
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
    dead_below = 0;
    history_ = nullptr;
    count_ = 0;
  }

  void clear_deadline() { deadline = temporary_since = kNever; }

  size_t size() const { return history_ != nullptr ? history_->size() : count_; }
  bool empty() const { return size() == 0; }
  // 0 is the newest.
  Version at(size_t rank) const { return history_ != nullptr ? Version::of(history_->at(rank).get()) : few_[rank]; }

  // How many versions have this timestamp or a later one.
  size_t count_since(Timestamp since) const;
  // Null while the versions are few.
  History* history() const { return history_; }
  // The memory that it owns outside its row, or its WideColumn.
  size_t bytes_apart() const;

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
    constexpr int kLead = 6;
    for (auto at = edge(window, oldest_first); at && offer(Version::of(at.get())); at.step(oldest_first)) {
      prefetch(at.ahead(oldest_first ? -kLead : kLead));
    }
  }

  // Adds a version, in place of any with the same timestamp.
  void put(Timestamp timestamp, std::string_view value, bool compressed, Bucket& bucket);
  // The same for a value longer than kLongestPacked, which it takes over.
  void put(LoneVersion* version, Bucket& bucket);
  // Stores the large values before `until` again, compressed or not, and lowers `until` past them. Returns false if the
  // budget ran out first.
  bool recode(bool compressed, Timestamp& until, Bucket& bucket, Budget& budget);
  // Removes the versions in the window, and returns their number. A column left empty loses its deadline. Many
  // versions take hardly longer than a few, since they are freed in the background.
  size_t erase(TimeWindow window, Bucket& bucket);
  // Frees what it owns outside its row, once no bucket counts that.
  void release_apart() const;

  std::string_view name;
  Deadline deadline = kNever;
  // The timestamp of the first write that set the deadline. The versions from there on were written as temporary. It is
  // kNever if there is no deadline, or if only CEXPIRE has set one.
  Timestamp temporary_since = kNever;
  // The versions before this are still stored, but a DeferredChange has removed them.
  Timestamp dead_below = 0;
  uint8_t rules_mark = 0;  // set only for a column of a wide row

  // If set, it is called before the versions change: with those that go, or the one that is added.
  using Watcher = FunctionRef<void(TimeWindow window, bool adds)>;
  const Watcher* watcher = nullptr;

 private:
  friend struct ColumnCodec;

  History::Cursor edge(TimeWindow window, bool oldest) const;
  void put_among_few(const Version& added, Bucket& bucket);
  [[gnu::noinline]] void move_to_history(Usage& usage);
  [[gnu::noinline]] void put_in_history(LoneVersion* added, Bucket& bucket);
  [[gnu::noinline]] void erase_from_history(TimeWindow window, Bucket& bucket);
  void discard_versions(size_t rank, size_t count, Reclaimer& reclaimer);

  History* history_ = nullptr;
  size_t count_ = 0;
  Version few_[kMostPacked];
};

}  // namespace cellar

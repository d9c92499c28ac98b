#pragma once

#include "base/buffer.h"
#include "engine/cells/column.h"

// How columns lie in memory. None of this reaches a file.
//
//   packed row   a timestamp, then for each column: name, versions
//   name         its id in ColumnNames; or 255, a varint size and the bytes
//   versions     [kDeadline, deadline] and then either kHistory and a pointer, or one or more of: tag, [delta], value
//   tag          a varint: the value's size + 2 (1 for a pointer to a LoneVersion), "another follows", "has a delta"
//   delta        from the timestamp before; for a column's newest version, from the previous column's newest
//
// So four 16-byte values written together under a 40-byte key take 128 bytes.
namespace cellar {

struct ColumnCodec {
  static constexpr uint64_t kDeadline = 0;
  static constexpr uint64_t kHistory = 1;
  static constexpr uint64_t kHasDelta = 1;
  static constexpr uint64_t kMore = 2;

  // `base` is the timestamp that the newest version's delta counts from; both functions move it on to that version's.
  static const char* unpack(const char* from, Timestamp& base, Column& column) {
    uint64_t tag = take_varint(from);
    if (tag == kDeadline) {
      column.deadline = load<Deadline>(from);
      from += sizeof(Deadline);
      tag = take_varint(from);
    }
    if (tag == kHistory) {
      column.history_ = load<History*>(from);
      return from + sizeof(void*);
    }
    size_t count = 0;
    for (Timestamp timestamp = base;; tag = take_varint(from)) {
      if ((tag & kHasDelta) != 0) timestamp += unzigzag(take_varint(from));
      if (tag >> 2 == 1) {
        column.few_[count++] = Version::of(load<LoneVersion*>(from), timestamp);
        from += sizeof(void*);
      } else {
        column.few_[count++] = {timestamp, from, (tag >> 2) - 2};
        from += (tag >> 2) - 2;
      }
      if ((tag & kMore) == 0) break;
    }
    column.count_ = count;
    base = column.few_[0].timestamp;
    return from;
  }

  static void pack(const Column& column, Timestamp& base, Buffer& out) {
    char* to = out.reserve(32 + column.count_ * (2 * kMaxVarintSize + Column::kLongestPacked));
    if (column.deadline != kNever) to = store(store_varint(to, kDeadline), column.deadline);
    if (column.history_ != nullptr) to = store(store_varint(to, kHistory), column.history_);
    Timestamp before = base;
    for (size_t i = 0, count = column.count_; i < count; ++i) {
      const Version version = column.few_[i];
      const bool lone = version.size == Version::kLone;
      const int64_t delta = version.timestamp - std::exchange(before, version.timestamp);
      to = store_varint(
          to, (lone ? 1 : version.size + 2) << 2 | (i + 1 < count ? kMore : 0) | (delta != 0 ? kHasDelta : 0));
      if (delta != 0) to = store_varint(to, zigzag(delta));
      to = lone ? store(to, version.data) : copy_bytes(to, version.value());
    }
    if (column.count_ > 0) base = column.few_[0].timestamp;
    out.commit(to);
  }
};

// Reads a packed row's columns in order.
class PackedReader {
 public:
  static constexpr uint8_t kSpelledOut = ColumnNames::kMost;

  PackedReader(const ColumnNames& names, std::string_view body) : names_(names), at_(body.begin()), end_(body.end()) {
    if (done()) return;
    base_ = load<Timestamp>(at_);
    at_ += sizeof(Timestamp);
  }
  PackedReader(const ColumnNames& names, const Row& row) : PackedReader(names, {row.body(), row.body_size}) {}

  bool done() const { return at_ == end_; }

  // Returns the name as it is packed.
  std::string_view next(Column& column) {
    const char* start = at_;
    const auto id = static_cast<uint8_t>(*at_++);
    if (id == kSpelledOut) {
      const size_t size = take_varint(at_);
      column.reset({at_, size});
      at_ += size;
    } else {
      column.reset(names_.name(id));
    }
    const std::string_view packed_name(start, static_cast<size_t>(at_ - start));
    at_ = ColumnCodec::unpack(at_, base_, column);
    return packed_name;
  }

 private:
  const ColumnNames& names_;
  const char* at_;
  const char* end_;
  Timestamp base_ = 0;
};

// One column of a wide row, in an allocation of its own: its name and then its packed versions follow.
struct WideColumn {
  uint32_t name_size;
  uint32_t versions_size;

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), name_size}; }
  size_t bytes() const { return size_class(sizeof(WideColumn) + name_size + versions_size); }
  void unpack(Column& column) const {
    column.reset(key());
    Timestamp base = 0;
    ColumnCodec::unpack(key().end(), base, column);
  }
};

// A row with too much in it to rewrite on each change.
struct WideRow {
  static WideRow& of(const Row& row) { return *load<WideRow*>(row.body()); }

  SkipList<WideColumn> columns;
  Timestamp wake = kNever;  // nothing in it expires earlier
};

// Frees what a table's row owns besides its own allocation.
void release_columns(Bucket& bucket, const Row& row);

}  // namespace cellar

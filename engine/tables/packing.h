#pragma once

#include "base/buffer.h"
#include "engine/tables/column.h"

// How columns lie in memory. None of this reaches a file.
//
//   packed row   a timestamp, then for each column: name, versions
//   name         its id in NameDictionary; or 255, a varint size and the bytes
//   versions     [kDeadline, deadline, since], then kHistory and a pointer, or one or more of: tag, [delta], value
//   since        a varint: 0, or 1 + the zigzag of Column::temporary_since less the previous column's newest timestamp
//   tag          a varint: the value's size + 2 (1 for a pointer to a LoneVersion), "another follows", "has a delta"
//   delta        from the timestamp before; for a column's newest version, from the previous column's newest. Its low
//                3 bits count the bytes after its first, so it is read without a branch that could be mispredicted
//
// So four 16-byte values written together under a 40-byte key take 128 bytes.
namespace cellar {

// A packed row is rewritten whole on each change, so past either of these it becomes a WideRow.
constexpr size_t kMostPackedCells = 96;
constexpr size_t kMostPackedBytes = 3072;
constexpr bool fits_packed(size_t cells, size_t bytes) {
  return cells <= kMostPackedCells && bytes <= kMostPackedBytes;
}

struct ColumnCodec {
  static constexpr uint64_t kDeadline = 0;
  static constexpr uint64_t kHistory = 1;
  static constexpr uint64_t kHasDelta = 1;
  static constexpr uint64_t kMore = 2;
  static constexpr uint8_t kSpelledOut = NameDictionary::kMost;

  static std::string_view unpack_name(const char*& from, const NameDictionary& ids) {
    const auto id = static_cast<uint8_t>(*from++);
    if (id != kSpelledOut) return ids.name(id);
    const size_t size = take_varint(from);
    return {std::exchange(from, from + size), size};
  }
  // Needs 1 + kMaxVarintSize bytes besides the name's.
  static char* pack_name(char* to, std::string_view name, NameDictionary& ids) {
    if (const std::optional<uint8_t> id = ids.intern(name)) return store(to, *id);
    return copy_bytes(store_varint(store(to, kSpelledOut), name.size()), name);
  }

  // `size` is a Version's.
  static uint64_t tag(size_t size, bool more) {
    return (size == Version::kLone ? 1 : size + 2) << 2 | (more ? kMore : 0);
  }
  static bool is_lone(uint64_t tag) { return tag >> 2 == 1; }
  static size_t stored_size(uint64_t tag) { return is_lone(tag) ? sizeof(void*) : (tag >> 2) - 2; }
  // May write to 8 bytes after the tag, however short the delta is.
  static char* pack_tag(char* to, uint64_t tag, int64_t delta) {
    if (delta == 0) return store_varint(to, tag);
    to = store_varint(to, tag | kHasDelta);
    const uint64_t bits = zigzag(delta) << 3;
    const uint64_t more = (std::bit_width(bits) - 1) / 8;
    store(to, bits | more);
    return to + 1 + more;
  }
  // Reads the word that ends with the delta, so 7 bytes must come before it: a row's timestamp, or a WideColumn.
  static int64_t take_delta(const char*& from) {
    const unsigned more = static_cast<uint8_t>(*from) & 7U;
    from += 1 + more;
    return unzigzag(load<uint64_t>(from - 8) >> (59 - 8 * more));
  }

  static Version version_at(const char* value, uint64_t tag, Timestamp timestamp) {
    return is_lone(tag) ? Version::of(load<LoneVersion*>(value), timestamp)
                        : Version{timestamp, value, stored_size(tag)};
  }

  // `base` is the timestamp that the newest version's delta counts from; both functions move it on to that version's.
  static const char* unpack(const char* from, Timestamp& base, Column& column) {
    uint64_t tag = take_varint(from);
    if (tag == kDeadline) {
      column.deadline = load<Deadline>(from);
      from += sizeof(Deadline);
      if (const uint64_t since = take_varint(from); since != 0) column.temporary_since = base + unzigzag(since - 1);
      tag = take_varint(from);
    }
    if (tag == kHistory) {
      column.history_ = load<History*>(from);
      return from + sizeof(void*);
    }
    size_t count = 0;
    for (Timestamp timestamp = base;; tag = take_varint(from)) {
      if ((tag & kHasDelta) != 0) timestamp += take_delta(from);
      column.few_[count++] = version_at(from, tag, timestamp);
      from += stored_size(tag);
      if ((tag & kMore) == 0) break;
    }
    column.count_ = count;
    base = column.few_[0].timestamp;
    return from;
  }

  static void pack(const Column& column, Timestamp& base, Buffer& out) {
    char* to = out.reserve(32 + column.count_ * (2 * kMaxVarintSize + Column::kLongestPacked));
    if (column.deadline != kNever) {
      to = store(store_varint(to, kDeadline), column.deadline);
      to = store_varint(to, column.temporary_since == kNever ? 0 : 1 + zigzag(column.temporary_since - base));
    }
    if (column.history_ != nullptr) to = store(store_varint(to, kHistory), column.history_);
    Timestamp before = base;
    for (size_t i = 0, count = column.count_; i < count; ++i) {
      const Version version = column.few_[i];
      to = pack_tag(to, tag(version.size, i + 1 < count), version.timestamp - std::exchange(before, version.timestamp));
      to = version.size == Version::kLone ? store(to, version.data) : copy_bytes(to, version.value());
    }
    if (column.count_ > 0) base = column.few_[0].timestamp;
    out.commit(to);
  }
};

// Reads a packed row's columns in order.
class PackedReader {
 public:
  PackedReader(const NameDictionary& names, std::string_view body)
      : names_(names), at_(body.begin()), end_(body.end()) {
    if (done()) return;
    base_ = load<Timestamp>(at_);
    at_ += sizeof(Timestamp);
  }
  PackedReader(const NameDictionary& names, const Row& row) : PackedReader(names, {row.body(), row.body_size}) {}

  bool done() const { return at_ == end_; }

  // Returns the name as it is packed.
  std::string_view next(Column& column) {
    const char* start = at_;
    column.reset(ColumnCodec::unpack_name(at_, names_));
    const std::string_view packed_name(start, static_cast<size_t>(at_ - start));
    at_ = ColumnCodec::unpack(at_, base_, column);
    return packed_name;
  }

  // The next column's id in the dictionary, or ColumnCodec::kSpelledOut.
  uint8_t next_id() const { return static_cast<uint8_t>(*at_); }

  // A quicker way to a column's name and newest version. It returns false, after which the reader is of no more use,
  // for a column that has a deadline or a History.
  CELLAR_INLINE bool next_newest(std::string_view& name, Version& newest) {
    name = ColumnCodec::unpack_name(at_, names_);
    uint64_t tag = take_varint(at_);
    if (tag == ColumnCodec::kDeadline || tag == ColumnCodec::kHistory) return false;
    if ((tag & ColumnCodec::kHasDelta) != 0) base_ += ColumnCodec::take_delta(at_);
    newest = ColumnCodec::version_at(at_, tag, base_);
    for (at_ += ColumnCodec::stored_size(tag); (tag & ColumnCodec::kMore) != 0; at_ += ColumnCodec::stored_size(tag)) {
      tag = take_varint(at_);
      if ((tag & ColumnCodec::kHasDelta) != 0) ColumnCodec::take_delta(at_);
    }
    return true;
  }

 private:
  const NameDictionary& names_;
  const char* at_;
  const char* end_;
  Timestamp base_ = 0;
};

// One column of a wide row, in an allocation of its own: its name and then its packed versions follow.
struct WideColumn {
  uint32_t name_size : 24;
  uint32_t rules_mark : Row::kRulesMarkBits;  // an ALTER reaches a wide row one column at a time
  uint32_t save_mark : 1;                     // differs from its row's while a snapshot has yet to save the column
  uint32_t versions_size;

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), name_size}; }
  size_t bytes() const { return size_class(sizeof(WideColumn) + name_size + versions_size); }
  void unpack(Column& column) const {
    column.reset(key());
    column.rules_mark = rules_mark;
    Timestamp base = 0;
    ColumnCodec::unpack(key().end(), base, column);
  }
};

class DeferredChange;
class RowSave;

// A row with too much in it to rewrite on each change.
struct WideRow {
  static WideRow& of(const Row& row) { return *load<WideRow*>(row.body()); }

  // It needs no lock, once no bucket counts the row.
  ~WideRow();

  // Unpacks one of its columns for reading.
  void unpack(const WideColumn& stored, Column& column) const {
    stored.unpack(column);
    if (!deferred.empty()) apply_deferred(column);
  }
  [[gnu::noinline]] void apply_deferred(Column& column) const;

  SkipList<WideColumn> columns;
  std::vector<std::shared_ptr<DeferredChange>> deferred;  // oldest first
  size_t bytes = size_class(sizeof(WideRow));             // all the memory that it takes
  size_t cells = 0;
  Timestamp first_expiry = kNever;  // nothing in it expires earlier
  Timestamp next_expiry = kNever;   // when expiry should look through it, which may be a little later
  RowSave* save = nullptr;          // of a snapshot that has yet to finish with it
  bool save_mark = false;
};

// Frees what a table's row owns besides its own allocation.
void release_columns(Bucket& bucket, const Row& row);
// The same for a wide row, in O(1) however large it is. What it returns is still whole, and goes to the reclaimer after
// any use.
std::shared_ptr<WideRow> take_wide(Bucket& bucket, const Row& row);

}  // namespace cellar

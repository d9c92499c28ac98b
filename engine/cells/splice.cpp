#include "engine/cells/splice.h"

#include "engine/cells/column_name.h"

namespace cellar {
namespace {

class Splicer {
 public:
  Splicer(std::string_view body, char* out) : from_(body.begin()), end_(body.end()), start_(out), to_(out) {
    if (body.empty()) return;
    old_base_ = load<Timestamp>(from_);
    from_ += sizeof(Timestamp);
  }

  std::optional<size_t> run(const NewVersions& added, const Schema& schema, ColumnNames& ids) {
    const Family* family = nullptr;
    for (size_t next = 0; from_ != end_ || next < added.names.size();) {
      const char* versions = from_;
      int order = -1;
      if (from_ != end_) {
        const std::string_view name = ColumnCodec::unpack_name(versions, ids);
        order = next < added.names.size() ? compare_bytes(added.names[next], name) : 1;
      }
      if (order > 0) {
        if (!read_newest(versions)) return std::nullopt;
        copy_name(versions, old_base_);
        if (!copy_versions(UINT64_MAX, std::exchange(base_, old_base_))) return std::nullopt;
        continue;
      }

      const std::string_view name = added.names[next];
      const std::string_view value = added.values[next++];
      if (family == nullptr || !in_family(name, family->name)) family = schema.find(family_of(name));
      if (family == nullptr) return std::nullopt;
      if (order < 0) {
        start_column(added.timestamp);
        to_ = ColumnCodec::pack_name(to_, name, ids);
        add_version(added.timestamp, value, false);
        continue;
      }
      const uint64_t room = family->versions == Family::kAllVersions ? UINT64_MAX : family->versions - 1;
      if (!read_newest(versions) || old_base_ >= added.timestamp) return std::nullopt;
      copy_name(versions, added.timestamp);
      add_version(added.timestamp, value, room > 0);
      if (!copy_versions(room, added.timestamp)) return std::nullopt;
    }
    if (!fits_packed(cells_, static_cast<size_t>(to_ - start_))) return std::nullopt;
    return cells_ - old_cells_;
  }

  char* end() const { return to_; }

 private:
  bool read_newest(const char* versions) {
    value_ = versions;
    tag_ = take_varint(value_);
    if (tag_ == ColumnCodec::kDeadline || tag_ == ColumnCodec::kHistory) return false;
    if ((tag_ & ColumnCodec::kHasDelta) != 0) old_base_ += unzigzag(take_varint(value_));
    return true;
  }

  void start_column(Timestamp newest) {
    if (to_ == start_) to_ = store(to_, base_ = newest);
  }

  void copy_name(const char* name_end, Timestamp newest) {
    start_column(newest);
    to_ = copy_bytes(to_, {from_, name_end});
  }

  void add_version(Timestamp timestamp, std::string_view value, bool more) {
    const uint64_t tag = ColumnCodec::tag(value.size(), more);
    to_ = copy_bytes(ColumnCodec::pack_tag(to_, tag, timestamp - std::exchange(base_, timestamp)), value);
    ++cells_;
  }

  // Copies up to `room` of the column's versions, which now follow one at `before`. Only the first one's delta changes.
  bool copy_versions(uint64_t room, Timestamp before) {
    char* last_tag = to_;
    if (room > 0) to_ = ColumnCodec::pack_tag(to_, tag_ & ~ColumnCodec::kHasDelta, old_base_ - before);
    const char* at = value_;
    const char* kept_end = at;
    uint64_t count = 0;
    for (uint64_t tag = tag_;;) {
      at += ColumnCodec::stored_size(tag);
      if (count++ < room) {
        kept_end = at;
      } else if (ColumnCodec::is_lone(tag)) {
        return false;
      }
      if ((tag & ColumnCodec::kMore) == 0) break;
      if (count < room) last_tag = to_ + (at - value_);
      tag = take_varint(at);
      if ((tag & ColumnCodec::kHasDelta) != 0) take_varint(at);
    }
    to_ = copy_bytes(to_, {value_, kept_end});
    if (room > 0) *last_tag = static_cast<char>(*last_tag & ~ColumnCodec::kMore);
    from_ = at;
    old_cells_ += count;
    cells_ += std::min(count, room);
    return count < Column::kMostPacked;
  }

  const char* from_;  // the next old column
  const char* end_;
  const char* value_ = nullptr;  // that column's newest version
  uint64_t tag_ = 0;
  Timestamp old_base_ = 0;
  size_t old_cells_ = 0;

  char* start_;
  char* to_;
  Timestamp base_ = 0;
  size_t cells_ = 0;
};

}  // namespace

CELLAR_FLATTEN std::optional<size_t> splice(std::string_view body, const NewVersions& added, const Schema& schema,
                                            ColumnNames& ids, Buffer& out) {
  size_t bytes = 0;
  for (size_t i = 0; i < added.names.size(); ++i) {
    if (added.values[i].size() > Column::kLongestPacked) return std::nullopt;
    bytes += added.names[i].size() + added.values[i].size();
  }
  if (!fits_packed(added.names.size(), bytes)) return std::nullopt;
  out.clear();
  // Each old column may need a longer delta, and each new version a name, a tag and a delta.
  Splicer splicer(body, out.reserve(sizeof(Timestamp) + body.size() + bytes + 4 * kMostPackedCells * kMaxVarintSize));
  const std::optional<size_t> gained = splicer.run(added, schema, ids);
  out.commit(splicer.end());
  return gained;
}

}  // namespace cellar

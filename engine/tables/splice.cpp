#include "engine/tables/splice.h"

#include "engine/tables/column_name.h"

namespace cellar {
namespace {

// Old bytes that stay as they are wait, from `copied_` on, to be copied together.
class Splicer {
 public:
  Splicer(std::string_view body, Timestamp timestamp, char* out)
      : from_(body.empty() ? body.end() : body.begin() + sizeof(Timestamp)),
        copied_(from_),
        end_(body.end()),
        old_base_(body.empty() ? 0 : load<Timestamp>(body.begin())),
        start_(out),
        to_(store(out, timestamp)),
        base_(timestamp) {}

  bool run(const NewVersions& added, const Schema& schema, Timestamp now, NameDictionary& ids) {
    const Family* family = nullptr;
    for (size_t i = 0; i < added.names.size(); ++i) {
      const std::string_view name = added.names[i];
      if (family == nullptr || !in_family(name, family->name)) family = schema.find(family_of(name));
      if (family == nullptr) return false;
      int order = -1;
      const char* versions = nullptr;
      while (from_ != end_) {
        const std::string_view stored = ColumnCodec::unpack_name(versions = from_, ids);
        order = same_bytes(name, stored) ? 0 : compare_bytes(name, stored);
        if (order <= 0) break;
        if (!pass_column(versions)) return false;
      }
      if (order != 0) {
        copy_until(from_);
        to_ = ColumnCodec::pack_name(to_, name, ids);
        add_version(added.timestamp, added.values[i], false);
        oldest_ = added.timestamp;
      } else if (!add_to_column(versions, added.timestamp, added.values[i], family->versions)) {
        return false;
      }
      if (family->ttl_seconds == 0) continue;
      const Timestamp expiry = oldest_ + family->ttl_seconds * kMicrosPerSecond + 1;
      if (expiry <= now) return false;
      // Without MINVERSIONS, a column that was there is due already, and no later than this.
      if (order != 0 || family->min_versions > 0) next_expiry_ = std::min(next_expiry_, expiry);
    }
    // The next column's delta changes. Those after it matter only if the row now has more cells.
    while (from_ != end_ && (base_ != old_base_ || cells_ > old_cells_)) {
      const char* versions = from_;
      ColumnCodec::unpack_name(versions, ids);
      if (!pass_column(versions)) return false;
    }
    copy_until(end_);
    return fits_packed(cells_, static_cast<size_t>(to_ - start_));
  }

  Spliced outcome() const { return {cells_ - old_cells_, next_expiry_}; }
  char* end() const { return to_; }

 private:
  // Moves to the value of the column's newest version, and old_base_ to its timestamp.
  bool read_newest(const char* versions) {
    from_ = versions;
    tag_ = take_varint(from_);
    if (tag_ == ColumnCodec::kDeadline || tag_ == ColumnCodec::kHistory) return false;
    if ((tag_ & ColumnCodec::kHasDelta) != 0) old_base_ += ColumnCodec::take_delta(from_);
    return true;
  }

  // Moves past the current value, and returns whether a version follows.
  bool pass_value() {
    from_ += ColumnCodec::stored_size(tag_);
    ++old_cells_;
    return (tag_ & ColumnCodec::kMore) != 0;
  }

  // Returns the delta.
  int64_t pass_tag() {
    tag_ = take_varint(from_);
    return (tag_ & ColumnCodec::kHasDelta) != 0 ? ColumnCodec::take_delta(from_) : 0;
  }

  void copy_until(const char* end) {
    to_ = copy_bytes(to_, {copied_, end});
    copied_ = end;
  }

  // Writes the newest old version's tag again, for its place after a version at base_.
  void rebase() {
    to_ = ColumnCodec::pack_tag(to_, tag_ & ~ColumnCodec::kHasDelta, old_base_ - base_);
    copied_ = from_;
  }

  bool pass_column(const char* versions) {
    if (cells_ == 0) store(start_, base_ = old_base_);
    const bool follows_change = base_ != old_base_;
    if (!read_newest(versions)) return false;
    if (follows_change) {
      copy_until(versions);
      rebase();
    }
    base_ = old_base_;
    for (++cells_; pass_value(); ++cells_) pass_tag();
    return true;
  }

  void add_version(Timestamp timestamp, std::string_view value, bool more) {
    const uint64_t tag = ColumnCodec::tag(value.size(), more);
    to_ = copy_bytes(ColumnCodec::pack_tag(to_, tag, timestamp - std::exchange(base_, timestamp)), value);
    ++cells_;
  }

  bool add_to_column(const char* versions, Timestamp timestamp, std::string_view value, uint64_t most) {
    if (!read_newest(versions) || old_base_ >= timestamp) return false;
    copy_until(versions);
    add_version(timestamp, value, most != 1);
    oldest_ = most != 1 ? old_base_ : timestamp;
    bool more = true;
    if (most != 1) {
      char* last_tag = to_;
      rebase();
      uint64_t kept = 1;
      for (; (more = pass_value()) && kept + 1 != most; ++kept) {  // kAllVersions is never reached
        last_tag = to_ + (from_ - copied_);
        oldest_ += pass_tag();
      }
      if (kept >= Column::kMostPacked) return false;
      cells_ += kept;
      copy_until(from_);
      *last_tag = static_cast<char>(*last_tag & ~ColumnCodec::kMore);
      if (more) pass_tag();
    }
    while (more) {
      if (ColumnCodec::is_lone(tag_)) return false;
      if ((more = pass_value())) pass_tag();
    }
    copied_ = from_;
    return true;
  }

  const char* from_;
  const char* copied_;
  const char* end_;
  uint64_t tag_ = 0;
  Timestamp old_base_;
  size_t old_cells_ = 0;

  char* start_;
  char* to_;
  Timestamp base_;
  size_t cells_ = 0;
  Timestamp oldest_ = 0;  // in the column that was last written
  Timestamp next_expiry_ = kNever;
};

}  // namespace

CELLAR_FLATTEN std::optional<Spliced> splice(std::string_view body, const NewVersions& added, const Schema& schema,
                                             Timestamp now, NameDictionary& ids, Buffer& out) {
  size_t bytes = 0;
  for (size_t i = 0; i < added.names.size(); ++i) {
    if (added.values[i].size() > Column::kLongestPacked) return std::nullopt;
    bytes += added.names[i].size() + added.values[i].size();
  }
  if (!fits_packed(added.names.size(), bytes)) return std::nullopt;
  out.clear();
  // Each old column may need a longer delta, and each new version a name, a tag and a delta.
  Splicer splicer(body, added.timestamp,
                  out.reserve(sizeof(Timestamp) + body.size() + bytes + 4 * kMostPackedCells * kMaxVarintSize));
  if (!splicer.run(added, schema, now, ids)) return std::nullopt;
  out.commit(splicer.end());
  return splicer.outcome();
}

}  // namespace cellar

#include "engine/cells/row_writer.h"

namespace cellar {
namespace {

enum PutFlags : uint8_t { kFromClock = 1, kForcesDeadline = 2, kSetsDeadline = 4, kAppends = 8 };

// A kRestoreCells effect holds at most this many columns, and a large row takes several.
constexpr size_t kRestoreColumns = 127;

// A range's upper end is empty when it has none.
void put_ranges(Buffer& out, const RangeSet& set) {
  out.put_varint(set.ranges().size());
  for (const KeyRange& range : set.ranges()) {
    out.put_string(range.from);
    out.put_string(range.before == end_of_keys() ? std::string_view() : range.before);
  }
}

RangeSet take_ranges(ByteReader& in) {
  RangeSet set;
  set.select({"", ""});
  for (uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    const std::string_view from = in.string();
    const std::string_view before = in.string();
    set.select({from, before.empty() ? end_of_keys() : before});
  }
  set.normalize();
  return set;
}

Timestamp take_timestamp(ByteReader& in, Timestamp base) {
  const uint64_t timestamp = static_cast<uint64_t>(base) + static_cast<uint64_t>(in.signed_varint());
  if (timestamp > limits::kTimestamp) in.fail();
  return in.ok() ? static_cast<Timestamp>(timestamp) : 0;
}

// Adds the next column's name to `names`, or fails the reader if it is no name or is out of order.
void take_name(ByteReader& in, std::vector<std::string_view>& names) {
  const std::string_view name = in.string();
  const bool valid = name.substr(0, limits::kFamilyName + 1).find('\0') != std::string_view::npos && name[0] > 0 &&
                     static_cast<uint8_t>(name[0]) < 0x80;
  if (!valid || (!names.empty() && compare_bytes(names.back(), name) >= 0)) in.fail();
  names.push_back(name);
}

// The columns of the effect being applied, and the bytes that go with each.
struct Decoded {
  static Decoded& fresh() {
    thread_local Decoded decoded;
    decoded.names.clear();
    decoded.values.clear();
    return decoded;
  }

  std::vector<std::string_view> names;
  std::vector<std::string_view> values;
};

// Sets or clears the deadline of a column that is about to gain a version. Clearing it removes the versions that were
// written as temporary, which would otherwise stay for ever.
void give_deadline(Column& column, const RowWriter::Put& put, Bucket& bucket) {
  if (put.forces_deadline) {
    column.clear_deadline();
    column.deadline = *put.deadline;
    return;
  }
  if (!column.empty() && put.timestamp < column.at(0).timestamp) return;
  if (*put.deadline != kNever) {
    column.deadline = *put.deadline;
    column.temporary_since = std::min(column.temporary_since, put.timestamp);
    return;
  }
  if (column.temporary_since != kNever) column.erase({.since = column.temporary_since}, bucket);
  column.clear_deadline();
}

}  // namespace

CELLAR_FLATTEN void RowWriter::put_unpacked(const Put& put) {
  Retention retention(table_, context_.now());
  editor_.edit(put.names, [&](Column& column, size_t i) {
    drop_below(column, retention.floor(column));
    if (put.deadline) give_deadline(column, put, bucket_);
    column.put(put.timestamp, put.values[i],
               put.values[i].size() > Column::kLongestPacked && retention.compresses(column), bucket_.usage);
    drop_below(column, retention.floor_after_write(column));
  });
}

void RowWriter::put(const Put& put) {
  if (editor_.row() != nullptr) editor_.row()->count_use();
  if (put.deadline.value_or(kNever) != kNever || !editor_.try_splice({put.names, put.values, put.timestamp})) {
    put_unpacked(put);
  }
  Timestamp& highest = put.from_clock ? bucket_.last_stamp(at_) : bucket_.highest_given;
  highest = std::max(highest, put.timestamp);

  Buffer* out = context_.report(Effect::kPut, table_, at_);
  if (out == nullptr) return;
  out->put_signed(put.timestamp - context_.now());
  out->put_byte((put.from_clock ? kFromClock : 0) | (put.deadline ? kSetsDeadline : 0) | (put.appended ? kAppends : 0));
  if (put.deadline) put_deadline(*out, *put.deadline);
  out->put_varint(put.names.size());
  for (size_t i = 0; i < put.names.size(); ++i) {
    out->put_string(put.names[i]);
    out->put_string(put.appended.value_or(put.values[i]));
  }
}

size_t RowWriter::erase(const RangeSet& columns, TimeWindow window) {
  Retention retention(table_, context_.now());
  size_t expired = 0;
  size_t removed = 0;
  editor_.edit(columns, [&](Column& column) {
    expired += drop_below(column, retention.floor(column));
    if (!column.empty()) removed += column.erase(window, bucket_);
  });
  if (expired + removed == 0) return 0;
  if (Buffer* out = context_.report(Effect::kEraseCells, table_, at_)) {
    put_ranges(*out, columns);
    out->put_varint(static_cast<uint64_t>(window.since));
    out->put_varint(static_cast<uint64_t>(window.until));
  }
  return removed;
}

size_t RowWriter::set_deadlines(const RangeSet& columns, Deadline deadline) {
  Retention retention(table_, context_.now());
  size_t expired = 0;
  size_t selected = 0;
  editor_.edit(columns, [&](Column& column) {
    expired += drop_below(column, retention.floor(column));
    if (column.empty()) return;
    ++selected;
    if (deadline == kNever) column.clear_deadline();
    column.deadline = deadline;
    drop_below(column, retention.floor(column));
  });
  if (expired + selected == 0) return 0;
  if (Buffer* out = context_.report(Effect::kSetDeadlines, table_, at_)) {
    put_ranges(*out, columns);
    put_deadline(*out, deadline);
  }
  return selected;
}

void RowWriter::erase_row() {
  editor_.remove();
  context_.report(Effect::kEraseRow, table_, at_);
}

Status RowWriter::apply(Effect effect, ByteReader& in) {
  switch (effect) {
    case Effect::kPut: apply_put(in); break;
    case Effect::kRestoreCellsFormat1:
    case Effect::kRestoreCells: restore(effect, in); break;
    case Effect::kEraseRow: erase_row(); break;
    case Effect::kEraseCells: {
      const RangeSet columns = take_ranges(in);
      const TimeWindow window{static_cast<Timestamp>(in.varint(kNoneLive)),
                              static_cast<Timestamp>(in.varint(kNoneLive))};
      if (in.ok()) erase(columns, window);
      break;
    }
    case Effect::kSetDeadlines: {
      const RangeSet columns = take_ranges(in);
      const Deadline deadline = take_deadline(in);
      if (in.ok()) set_deadlines(columns, deadline);
      break;
    }
    default: in.fail();
  }
  return {};
}

void RowWriter::apply_put(ByteReader& in) {
  Put decoded;
  decoded.timestamp = take_timestamp(in, context_.now());
  const uint64_t flags = in.varint(kFromClock | kForcesDeadline | kSetsDeadline | kAppends);
  decoded.from_clock = (flags & kFromClock) != 0;
  decoded.forces_deadline = (flags & kForcesDeadline) != 0;
  if ((flags & (kForcesDeadline | kSetsDeadline)) != 0) decoded.deadline = take_deadline(in);
  auto& [names, values] = Decoded::fresh();
  for (uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    take_name(in, names);
    values.push_back(in.string());
  }
  const bool appends = (flags & kAppends) != 0;
  if (appends && names.size() != 1) in.fail();
  if (!in.ok()) return;
  std::string joined;
  if (const auto old = appends ? view().newest(names[0]) : std::nullopt) {
    const std::string_view start = old->version.value();
    joined.reserve(start.size() + values[0].size());
    values[0] = joined.append(start).append(values[0]);
  }
  decoded.names = names;
  decoded.values = values;
  put(decoded);
}

CELLAR_FLATTEN void RowWriter::restore(Effect effect, ByteReader& in) {
  // Each column's bytes are read twice: first to find and check them, then to store them.
  Timestamp timestamp = context_.now();
  const auto read_column = [&](ByteReader& from, auto store_version) {
    const Deadline deadline = take_deadline(from);
    const uint64_t since = deadline != kNever && effect == Effect::kRestoreCells ? from.varint(kNoneLive) : 0;
    for (uint64_t left = from.varint(); left > 0 && from.ok(); --left) {
      timestamp = take_timestamp(from, timestamp);
      store_version(from.string());
    }
    return std::pair(deadline, since == 0 ? kNever : static_cast<Timestamp>(since - 1));
  };
  Decoded& decoded = Decoded::fresh();
  for (uint64_t left = in.varint(kRestoreColumns); left > 0 && in.ok(); --left) {
    take_name(in, decoded.names);
    decoded.values.push_back(in.rest());
    read_column(
        in, [&](std::string_view /*value*/) { bucket_.highest_given = std::max(bucket_.highest_given, timestamp); });
  }
  if (!in.ok()) return;
  timestamp = context_.now();
  Retention retention(table_, timestamp);
  editor_.edit(decoded.names, [&](Column& column, size_t i) {
    ByteReader from(decoded.values[i]);
    std::tie(column.deadline, column.temporary_since) = read_column(from, [&](std::string_view value) {
      column.put(timestamp, value, value.size() > Column::kLongestPacked && retention.compresses(column),
                 bucket_.usage);
    });
  });
}

CELLAR_FLATTEN void save_cells(const Table& table, uint32_t bucket, const Row& row, Timestamp time, Buffer& out) {
  size_t count = kRestoreColumns;
  size_t count_at = 0;
  Timestamp before = 0;
  for_each_column(table.buckets()[bucket], row, all_columns(), false, [&](const Column& column) {
    if (count == kRestoreColumns) {
      put_row_effect(out, Effect::kRestoreCells, table.id(), bucket, row.key());
      count = 0;
      count_at = out.size();
      out.put_byte(0);
      before = time;
    }
    out.data()[count_at] = static_cast<char>(++count);
    out.put_string(column.name);
    put_deadline(out, column.deadline);
    if (column.deadline != kNever) {
      out.put_varint(column.temporary_since == kNever ? 0 : static_cast<uint64_t>(column.temporary_since) + 1);
    }
    out.put_varint(column.size());
    column.for_each({}, false, [&](const Version& version) {
      out.put_signed(version.timestamp - std::exchange(before, version.timestamp));
      out.put_string(version.value());
      return true;
    });
    return true;
  });
}

}  // namespace cellar

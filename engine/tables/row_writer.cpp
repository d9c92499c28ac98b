#include "engine/tables/row_writer.h"

#include "engine/core/effect_decoder.h"
#include "engine/tables/row_save.h"

namespace cellar {
namespace {

// A range's upper end is empty when it has none.
void put_ranges(Buffer& out, const RangeSet& set) {
  out.put_varint(set.ranges().size());
  for (const KeyRange& range : set.ranges()) {
    out.put_string(range.from);
    out.put_string(is_end_of_keys(range.before) ? std::string_view() : range.before);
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

// Adds the next column's name to `names`, or fails the reader if it is no name or is out of order.
void take_name(ByteReader& in, std::vector<std::string_view>& names) {
  const std::string_view name = in.string();
  const bool valid = name.substr(0, limits::kFamilyName + 1).find('\0') != std::string_view::npos && name[0] > 0 &&
                     static_cast<uint8_t>(name[0]) < 0x80;
  if (!valid || (!names.empty() && compare_bytes(names.back(), name) >= 0)) in.fail();
  names.push_back(name);
}

// The columns of the effect being applied, and their values.
struct Decoded {
  static Decoded& fresh() {
    thread_local Decoded decoded;
    decoded.names.clear();
    decoded.values.clear();
    decoded.timestamps.clear();
    return decoded;
  }

  std::vector<std::string_view> names;
  std::vector<std::string_view> values;
  std::vector<Timestamp> timestamps;  // of each value, if they differ
};

// A large value of which a snapshot has so far given only the first `filled` bytes.
struct PartialVersion final : PartialLoads::Value {
  struct Release {
    void operator()(LoneVersion* lone) const { lone->release(); }
  };

  std::unique_ptr<LoneVersion, Release> version;
  size_t filled = 0;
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
               put.values[i].size() > Column::kLongestPacked && retention.compresses(column), bucket_);
    drop_below(column, retention.floor_after_write(column));
  });
}

void RowWriter::put(const Put& put) {
  if (editor_.row() != nullptr && context_.counts_uses) editor_.row()->count_use();
  table_.hot_rows.note(bucket_, at_.key, HotRows::kWrite, context_.now());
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

RowCount RowWriter::defer(const RangeSet& columns, DeferredChange::Action action) {
  auto change = std::make_shared<DeferredChange>(table_, at_, context_.now(), columns, action);
  return editor_.defer(change) ? RowCount{change->count()} : RowCount{.deferred = std::move(change)};
}

RowCount RowWriter::erase(const RangeSet& columns, TimeWindow window) {
  RowCount removed;
  const bool are_many = DeferredChange::is_needed(editor_.row(), columns);
  // Reads can hide a column's oldest versions, but not some from its middle.
  if (are_many && window.since == 0) {
    removed = defer(columns, {.erase_until = window.until});
  } else {
    if (are_many) editor_.finish_deferred();
    Retention retention(table_, context_.now());
    size_t expired = 0;
    editor_.edit(columns, [&](Column& column) {
      expired += drop_below(column, retention.floor(column));
      if (!column.empty()) removed.total += column.erase(window, bucket_);
    });
    if (expired + removed.total == 0) return {};
  }
  if (Buffer* out = context_.report(Effect::kEraseCells, table_, at_)) {
    put_ranges(*out, columns);
    out->put_varint(static_cast<uint64_t>(window.since));
    out->put_varint(static_cast<uint64_t>(window.until));
  }
  return removed;
}

RowCount RowWriter::erase_all() {
  editor_.finish_awaited();
  const Row* row = editor_.row();
  if (row == nullptr || row->kind != Row::kWide || WideRow::of(*row).bytes <= Reclaimer::kLargestCollection)
    return erase(all_columns(), {});
  const Row header = *row;
  std::shared_ptr<WideRow> wide = editor_.remove_wide();
  context_.report(Effect::kEraseRow, table_, at_);
  if (!table_.is_swept(header) || !wide->deferred.empty() || wide->first_expiry <= context_.now()) {
    return {0, std::make_shared<RemovedRow>(context_, table_, bucket_, header, std::move(wide))};
  }
  const size_t cells = wide->cells;
  bucket_.reclaimer->discard(std::move(wide));
  return {cells};
}

RowCount RowWriter::set_deadlines(const RangeSet& columns, Deadline deadline) {
  RowCount selected;
  if (DeferredChange::is_needed(editor_.row(), columns)) {
    selected = defer(columns, {.deadline = deadline});
  } else {
    Retention retention(table_, context_.now());
    size_t expired = 0;
    editor_.edit(columns, [&](Column& column) {
      expired += drop_below(column, retention.floor(column));
      if (column.empty()) return;
      ++selected.total;
      if (deadline == kNever) column.clear_deadline();
      column.deadline = deadline;
      drop_below(column, retention.floor(column));
    });
    if (expired + selected.total == 0) return {};
  }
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

void RowWriter::restore_saved(std::span<const SavedColumn> columns) {
  thread_local Buffer fields;
  encode_saved_columns(columns, context_.now(), fields);
  ByteReader in(fields.view());
  restore(Effect::kRestoreCells, in);
  if (Buffer* out = context_.report(Effect::kRestoreCells, table_, at_)) out->append(fields.view());
  fields.reset(limits::kMiB);
}

Status RowWriter::apply(Effect effect, ByteReader& in) {
  switch (effect) {
    case Effect::kPut: apply_put(in); break;
    case Effect::kRestoreCellsFormat1:
    case Effect::kRestoreCells: restore(effect, in); break;
    case Effect::kRestoreValue: restore_value(in); break;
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
  const auto [timestamp, flags, deadline] = PutHead::take(in, context_.now());
  Put decoded{.timestamp = timestamp,
              .from_clock = (flags & kFromClock) != 0,
              .deadline = deadline,
              .forces_deadline = (flags & kForcesDeadline) != 0};
  auto& [names, values, unused] = Decoded::fresh();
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
  struct Restored {
    Deadline deadline;
    Timestamp temporary_since;
    size_t end;  // of its versions
  };
  Restored columns[CellEncoder::kMostColumns];
  Decoded& decoded = Decoded::fresh();
  auto& names = decoded.names;
  auto& values = decoded.values;
  auto& timestamps = decoded.timestamps;
  Timestamp timestamp = context_.now();
  for (uint64_t left = in.varint(CellEncoder::kMostColumns); left > 0 && in.ok(); --left) {
    Restored& column = columns[names.size()];
    take_name(in, names);
    std::tie(column.deadline, column.temporary_since) = take_deadlines(in, effect == Effect::kRestoreCells);
    for (uint64_t versions = in.varint(); versions > 0 && in.ok(); --versions) {
      timestamps.push_back(timestamp = take_timestamp(in, timestamp));
      values.push_back(in.string());
    }
    column.end = values.size();
  }
  if (!in.ok()) return;
  // A snapshot's next row is nearly always of the same bucket.
  if (ByteReader next = in; !next.done()) bucket_.index.prefetch_slot(hash_key(EffectHead::read(next).key));

  for (const Timestamp given : timestamps) bucket_.highest_given = std::max(bucket_.highest_given, given);
  Retention retention(table_, context_.now());
  editor_.edit(names, [&](Column& column, size_t i) {
    for (size_t at = i > 0 ? columns[i - 1].end : 0; at < columns[i].end; ++at) {
      const bool compressed = values[at].size() > Column::kLongestPacked && retention.compresses(column);
      column.put(timestamps[at], values[at], compressed, bucket_);
    }
    column.deadline = columns[i].deadline;
    column.temporary_since = columns[i].temporary_since;
  });
}

void RowWriter::restore_value(ByteReader& in) {
  std::vector<std::string_view> name;
  take_name(in, name);
  const auto deadlines = take_deadlines(in, true);
  const auto [timestamp, full_size, size, offset, part] = ValuePart::take(in);
  if (!in.ok()) return;

  PartialLoads& loads = context_.engine().partial_loads();
  std::unique_ptr<PartialLoads::Value> kept = loads.take_value(table_, at_, name[0], timestamp);
  if (kept == nullptr) kept = std::make_unique<PartialVersion>();
  auto& value = static_cast<PartialVersion&>(*kept);
  if (value.version == nullptr) value.version.reset(LoneVersion::make_blank(timestamp, size, full_size));
  const std::string_view stored = value.version->stored();
  if (offset != value.filled || part.size() > stored.size() - offset) return in.fail();
  copy_bytes(value.version->data() + offset, part);
  value.filled += part.size();
  if (value.filled < stored.size()) return loads.keep_value(table_, at_, name[0], timestamp, std::move(kept));

  if (value.version->is_compressed() && !decompresses_to(stored, value.version->length())) return in.fail();
  bucket_.highest_given = std::max(bucket_.highest_given, timestamp);
  editor_.edit(name, [&](Column& column, size_t /*place*/) {
    column.put(value.version.release(), bucket_);
    std::tie(column.deadline, column.temporary_since) = deadlines;
  });
}

}  // namespace cellar

#include "engine/tables/row_save.h"

#include "engine/core/context.h"
#include "engine/tables/row_view.h"

namespace cellar {
namespace {

// A history that takes more memory is saved in parts.
constexpr size_t kLargestWholeHistory = 32 * limits::kKiB;

// The versions of a column that the snapshot wants.
TimeWindow saved_window(const RunningSnapshot& snapshot, const Table* rules, const Column& column) {
  return {rules != nullptr ? Retention(*rules, snapshot.time()).floor(column) : 0};
}

// A version never changes, so this needs only to keep it from being freed. A compressed one is saved as it is.
class ValueSave final : public PartialSave {
 public:
  ValueSave(const SavedRow& row, const ColumnHead& column, LoneVersion& version) : PartialSave(row), version_(version) {
    version_.share(reclaimer());
    column.encode(fields_);
    fields_.put_varint(static_cast<uint64_t>(version.timestamp()));
    fields_.put_varint(version.is_compressed() ? version.length() : 0);
    fields_.put_varint(version.stored().size());
  }
  ~ValueSave() override { version_.unshare(); }

 private:
  bool save_more() override {
    const std::string_view part = version_.stored().substr(offset_, RunningSnapshot::kRecordBytes);
    Buffer& out = start_effect(Effect::kRestoreValue);
    out.append(fields_.view());
    out.put_varint(offset_);
    out.put_string(part);
    offset_ += part.size();
    return offset_ < version_.stored().size();
  }

  LoneVersion& version_;
  Buffer fields_;  // those that each part repeats
  size_t offset_ = 0;
};

[[gnu::noinline]] void save_value(const SavedRow& row, const ColumnHead& column, LoneVersion& version, Buffer& out) {
  row.snapshot.save_in_parts(row, std::make_unique<ValueSave>(row, column, version), out);
}

[[gnu::noinline]] void save_wide_row(const SavedRow& saved, WideRow& wide, Buffer& out) {
  saved.snapshot.save_in_parts(saved, std::make_unique<RowSave>(saved, wide), out);
}

}  // namespace

void ColumnHead::encode(Buffer& out) const {
  out.put_string(name);
  put_deadline(out, deadline);
  if (deadline != kNever) out.put_varint(temporary_since == kNever ? 0 : static_cast<uint64_t>(temporary_since) + 1);
}

ValuePart ValuePart::take(ByteReader& in) {
  const ValuePart part{static_cast<Timestamp>(in.varint(limits::kTimestamp)), in.varint(limits::kValue),
                       in.varint(limits::kValue), in.varint(), in.string()};
  const bool is_short = std::max(part.size, part.full_size) <= Column::kLongestPacked;
  if (is_short || (part.full_size != 0 && part.full_size <= part.size)) in.fail();
  return part;
}

void CellEncoder::add(const ColumnHead& column, const Version& version) {
  if (LoneVersion* lone = version.lone(); lone != nullptr && lone->length() > LoneVersion::kLongestCopied) {
    close();
    return save_value(row_, column, *lone, out_);
  }
  if (versions_ == kMostVersions) {
    if (columns_ == kMostColumns) {
      put_row_effect(out_, Effect::kRestoreCells, row_.table.id(), row_.bucket, row_.key);
      columns_at_ = out_.size();
      out_.put_byte(columns_ = 0);
      before_ = row_.snapshot.time();
    }
    store(out_.data() + columns_at_, ++columns_);
    column.encode(out_);
    versions_at_ = out_.size();
    out_.put_byte(versions_ = 0);
  }
  store(out_.data() + versions_at_, ++versions_);
  out_.put_signed(version.timestamp - std::exchange(before_, version.timestamp));
  out_.put_string(version.value());
  // An effect names a column only once.
  if (versions_ == kMostVersions) close();
}

CELLAR_FLATTEN void save_cells(const SavedRow& saved, const Row& row, Buffer& out) {
  if (row.kind == Row::kWide && WideRow::of(row).bytes > PartialSave::kLargestWhole) {
    return save_wide_row(saved, WideRow::of(row), out);
  }
  CellEncoder encoder(saved, out);
  const Table* rules = saved.snapshot.rules();
  for_each_column(saved.table.bucket(saved.bucket), row, all_columns(), false, [&](const Column& column) {
    encoder.next_column();
    column.for_each(saved_window(saved.snapshot, rules, column), false, [&](const Version& version) {
      encoder.add(ColumnHead::of(column), version);
      return true;
    });
    return true;
  });
}

void HistorySave::preserve(LoneVersion& version) {
  if (version.save_mark() == history.save_mark) return;
  version.set_save_mark(history.save_mark);
  --unsaved;
  if (version.timestamp() >= floor) row.add({name, deadline, temporary_since}, Version::of(&version));
}

RowSave::RowSave(const SavedRow& saved, WideRow& wide)
    : PartialSave(saved), wide_(wide), encoder_(row(), record()), unsaved_(wide.columns.size()) {
  wide_.save = this;
  wide_.save_mark = !wide_.save_mark;
}

void RowSave::add(const ColumnHead& column, const Version& version) {
  if (const int order = compare_bytes(column.name, last_column_); order != 0) {
    order > 0 ? encoder_.next_column() : encoder_.close();
    last_column_ = column.name;
  }
  open_record();
  encoder_.add(column, version);
  end_piece();
}

void RowSave::preserve(WideColumn& stored) {
  if (stored.save_mark == wide_.save_mark) return;
  stored.save_mark = wide_.save_mark;
  --unsaved_;
  Column column;
  stored.unpack(column);
  const TimeWindow window = saved_window(row().snapshot, row().snapshot.rules(), column);
  if (History* history = column.history(); history != nullptr && history->total_bytes() > kLargestWholeHistory) {
    histories_.push_back(
        {*this, *history, std::string(column.name), column.deadline, column.temporary_since, window.since});
    history->save = &histories_.back();
    history->save_mark = !history->save_mark;
    return;
  }
  column.for_each(window, false, [&](const Version& version) {
    add(ColumnHead::of(column), version);
    return true;
  });
}

// Returns whether it has finished.
bool RowSave::save_history(HistorySave& save) {
  for (; !save.removed.empty(); save.removed.pop_back()) {
    for (History::Cursor& at = save.removed.back(); at; at.next()) {
      if (!has_room()) return false;
      save.preserve(*at.get());
    }
  }
  for (auto at = save.history.lower_bound(LoneVersion::Order(save.next).key()); save.unsaved > 0; at.next()) {
    if (!has_room()) {
      save.next = at->timestamp();
      return false;
    }
    prefetch(at.ahead(8));
    save.preserve(*at.get());
  }
  save.history.save = nullptr;
  return true;
}

bool RowSave::save_more() {
  for (auto at = wide_.columns.lower_bound(next_); unsaved_ > 0; at.next()) {
    if (!has_room()) {
      next_ = at->key();
      return true;
    }
    prefetch(at.ahead(8));
    preserve(*at.get());
  }
  for (; !histories_.empty(); histories_.pop_front()) {
    if (!has_room() || !save_history(histories_.front())) return true;
  }
  wide_.save = nullptr;
  return false;
}

}  // namespace cellar

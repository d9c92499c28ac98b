#include "engine/tables/saved_cells.h"

#include "engine/tables/compression.h"
#include "engine/tables/row_save.h"

namespace cellar {
namespace {

SavedColumn take_saved_head(ByteReader& in) {
  SavedColumn column{in.string()};
  if (column.name.find('\0') == std::string_view::npos) in.fail();
  std::tie(column.deadline, column.temporary_since) = take_deadlines(in, true);
  return column;
}

}  // namespace

Status SavedCellReader::read(std::string_view record, Visit visit) {
  time_ = CELLAR_TRY(RecordHeader::of(record)).time;
  visit_ = &visit;
  return decode_record(record, *this);
}

Status SavedCellReader::on_effect(const EffectHead& head, EffectFields& fields) {
  if (head.kind == Effect::kRestoreCells) return read_cells(head.key, fields.reader());
  if (head.kind == Effect::kRestoreValue) return read_value(head.key, fields.reader());
  if (head.kind != Effect::kBeginParts && head.kind != Effect::kEndParts) fields.reader().fail();
  return {};
}

Status SavedCellReader::read_cells(std::string_view row, ByteReader& in) {
  columns_.clear();
  versions_.clear();
  size_t ends[CellEncoder::kMostColumns];
  Timestamp timestamp = time_;
  for (uint64_t left = in.varint(CellEncoder::kMostColumns); left > 0 && in.ok(); --left) {
    columns_.push_back(take_saved_head(in));
    for (uint64_t versions = in.varint(); versions > 0 && in.ok(); --versions) {
      timestamp = take_timestamp(in, timestamp);
      versions_.push_back({timestamp, in.string()});
    }
    ends[columns_.size() - 1] = versions_.size();
  }
  for (size_t i = 0, start = 0; i < columns_.size(); start = ends[i++]) {
    columns_[i].versions = std::span(versions_).subspan(start, ends[i] - start);
  }
  return in.ok() ? (*visit_)(row, columns_) : Status();
}

Status SavedCellReader::read_value(std::string_view row, ByteReader& in) {
  SavedColumn column = take_saved_head(in);
  const ValuePart part = ValuePart::take(in);
  const auto entry = values_.try_emplace({std::string(row), std::string(column.name), part.timestamp}).first;
  if (part.offset != entry->second.size() || part.bytes.size() > part.size - part.offset) in.fail();
  if (!in.ok() || entry->second.append(part.bytes).size() < part.size) return {};

  const std::string stored = std::move(values_.extract(entry).mapped());
  std::string expanded;
  if (part.full_size != 0) {
    if (!decompresses_to(stored, part.full_size)) return error("a compressed value is damaged");
    expanded = decompress(stored, part.full_size);
  }
  const SavedColumn::Version version{part.timestamp, part.full_size != 0 ? expanded : stored};
  column.versions = {&version, 1};
  return (*visit_)(row, {&column, 1});
}

void encode_saved_columns(std::span<const SavedColumn> columns, Timestamp time, Buffer& out) {
  out.put_varint(columns.size());
  for (const SavedColumn& column : columns) {
    ColumnHead{column.name, column.deadline, column.temporary_since}.encode(out);
    out.put_varint(column.versions.size());
    for (const auto& [timestamp, value] : column.versions) {
      out.put_signed(timestamp - std::exchange(time, timestamp));
      out.put_string(value);
    }
  }
}

}  // namespace cellar

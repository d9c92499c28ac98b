#pragma once

#include <deque>

#include "engine/core/partial_save.h"
#include "engine/tables/packing.h"

// How a snapshot saves a table's row. A large wide row is saved column by column, a long history in it version by
// version, and a large value in any row from where it lies.
namespace cellar {

// Appends the effects that recreate a row just as it is stored, or starts saving it in parts.
void save_cells(const SavedRow& saved, const Row& row, Buffer& out);

// What a column has besides its versions.
struct ColumnHead {
  static ColumnHead of(const Column& column) { return {column.name, column.deadline, column.temporary_since}; }
  void encode(Buffer& out) const;

  std::string_view name;
  Deadline deadline;
  Timestamp temporary_since;
};

// A restored column's deadline and Column::temporary_since.
inline std::pair<Deadline, Timestamp> take_deadlines(ByteReader& in, bool has_since) {
  const Deadline deadline = take_deadline(in);
  const uint64_t since = deadline != kNever && has_since ? in.varint(limits::kTimestamp + 1) : 0;
  return {deadline, since == 0 ? kNever : static_cast<Timestamp>(since - 1)};
}

// The fields of an Effect::kRestoreValue that follow its ColumnHead.
struct ValuePart {
  static ValuePart take(ByteReader& in);

  Timestamp timestamp;
  size_t full_size;  // 0 unless it is compressed
  size_t size;
  size_t offset;
  std::string_view bytes;
};

// Writes versions as kRestoreCells effects, as few as it can.
class CellEncoder {
 public:
  // A kRestoreCells effect holds at most this many columns.
  static constexpr uint8_t kMostColumns = 127;

  CellEncoder(const SavedRow& row, Buffer& out) : row_(row), out_(out) {}

  // The versions that follow are of another column, which must sort after the last unless close() is called too.
  void next_column() { versions_ = kMostVersions; }
  void add(const ColumnHead& column, const Version& version);
  // Ends the effect, so that something else may be written to the buffer.
  void close() {
    next_column();
    columns_ = kMostColumns;
  }

 private:
  // Each count is one byte, which is raised in place.
  static constexpr uint8_t kMostVersions = 127;

  SavedRow row_;
  Buffer& out_;
  uint8_t columns_ = kMostColumns;
  uint8_t versions_ = kMostVersions;
  size_t columns_at_ = 0;
  size_t versions_at_ = 0;
  Timestamp before_ = 0;
};

class RowSave;

// The part of a RowSave that saves one long history.
struct HistorySave {
  // Call before replacing or removing a version.
  void preserve(LoneVersion& version);

  RowSave& row;
  History& history;
  std::string name;
  Deadline deadline;
  Timestamp temporary_since;
  Timestamp floor;  // the versions below it are passed over
  size_t unsaved = history.size();
  Timestamp next = limits::kTimestamp;   // no unsaved version in `history` is newer
  std::vector<History::Cursor> removed;  // into runs of versions that have left it, and that the row has adopted
};

class RowSave final : public PartialSave {
 public:
  RowSave(const SavedRow& saved, WideRow& wide);

  // Call before changing or removing a column.
  [[gnu::noinline]] void preserve(WideColumn& stored);

 private:
  friend struct HistorySave;

  bool save_more() override;
  void close_effect() override { encoder_.close(); }
  bool save_history(HistorySave& save);
  void add(const ColumnHead& column, const Version& version);

  WideRow& wide_;
  CellEncoder encoder_;
  std::string last_column_;  // that was given to the encoder
  size_t unsaved_;
  std::string next_;  // no unsaved column is before it
  std::deque<HistorySave> histories_;
};

}  // namespace cellar

#pragma once

#include "engine/tables/row_count.h"
#include "engine/tables/row_editor.h"
#include "engine/tables/row_view.h"
#include "engine/tables/saved_cells.h"

namespace cellar {

// The changes that a table's row can undergo. Each first drops what has expired in the columns that it touches, cannot
// fail, and reports itself as an effect; apply() makes the same change from the effect. The bucket must be locked.
class RowWriter {
 public:
  RowWriter(Context& context, Table& table, const RowKey& at)
      : context_(context), table_(table), bucket_(table.bucket(at)), at_(at), editor_(context, table, at) {}

  RowView view() const { return {context_, table_, bucket_, editor_.row()}; }

  struct Put {
    std::span<const std::string_view> names;  // in order and apart; their families exist
    std::span<const std::string_view> values;
    Timestamp timestamp = 0;
    bool from_clock = false;  // the timestamp is next_stamp()
    // For the columns in which this becomes the newest version; kNever clears theirs. With none, they keep theirs.
    std::optional<Deadline> deadline;
    // A put recorded in format 1 gave `deadline` to all its columns, back-dated or not, and removed nothing for it.
    bool forces_deadline = false;
    // If the one value is the column's newest with bytes appended, those bytes. Only they are reported.
    std::optional<std::string_view> appended;
  };
  // The clock's next timestamp for this row.
  Timestamp next_stamp() const { return std::max(context_.now(), bucket_.last_stamp(at_) + 1); }
  void put(const Put& put);
  // Returns the number of live versions removed.
  [[gnu::noinline]] RowCount erase(const RangeSet& columns, TimeWindow window);
  // The same for the whole row, in a time that does not depend on its size.
  RowCount erase_all();
  // Returns the number of live columns selected.
  RowCount set_deadlines(const RangeSet& columns, Deadline deadline);
  void erase_row();
  // Adds versions just as another table had them, with their deadlines, whatever the limits.
  void restore_saved(std::span<const SavedColumn> columns);

  Status apply(Effect effect, ByteReader& in);

 private:
  size_t drop_below(Column& column, Timestamp floor) {
    return floor > 0 && !column.empty() ? column.erase({0, floor}, bucket_) : 0;
  }
  [[gnu::noinline]] void put_unpacked(const Put& put);
  RowCount defer(const RangeSet& columns, DeferredChange::Action action);
  void apply_put(ByteReader& in);
  void restore(Effect effect, ByteReader& in);
  void restore_value(ByteReader& in);

  Context& context_;
  Table& table_;
  Bucket& bucket_;
  RowKey at_;
  RowEditor editor_;
};

}  // namespace cellar

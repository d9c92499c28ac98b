#pragma once

#include <span>

#include "engine/core/cell_position.h"
#include "engine/core/context.h"
#include "engine/tables/deferred_change.h"
#include "engine/tables/long_read.h"
#include "engine/tables/range_set.h"
#include "engine/tables/retention.h"
#include "engine/tables/splice.h"

namespace cellar {

// Changes one row's columns, however they are stored: it creates the row, widens it and removes it as needed, and keeps
// snapshots, long reads and expiry informed. What the changes mean is RowWriter's business. The bucket must be locked.
class RowEditor {
 public:
  // `at.key` must not point into the row.
  RowEditor(Context& context, Table& table, const RowKey& at)
      : context_(context), table_(table), bucket_(table.bucket(at)), at_(at), row_(bucket_.find(at)) {}

  // Null while the row does not exist.
  Row* row() const { return row_; }

  // Calls `change` on each named column with its place in `names`, which are in order and apart. A column that is
  // missing comes empty, and one that is left empty goes.
  void edit(std::span<const std::string_view> names, FunctionRef<void(Column&, size_t)> change);
  // Does what splice() can. If it returns false, edit() must do it.
  bool try_splice(const NewVersions& added);
  // Like the first edit(), for the columns that exist in `selection`.
  void edit(const RangeSet& selection, FunctionRef<void(Column&)> change);
  [[gnu::noinline]] void remove();
  // Removes a wide row, and returns its contents as take_wide() does.
  std::shared_ptr<WideRow> remove_wide();
  // Brings the row into line with the last ALTER, from a column on, and returns whether it reached the end; if not, it
  // moves `from` on. Editing does as much of this as it needs: the limits, for a packed row or a wide row's column.
  bool sweep(CellPosition& from, Budget& budget);

  // Takes the row to another bucket, which is locked too. It must be swept, and have no deferred change.
  void move_to(uint32_t number);

  // Adds a change to a wide row, and does a slice of it. Returns whether that was all.
  bool defer(std::shared_ptr<DeferredChange> change);
  // Goes on with any deferred changes, and returns whether none is left.
  bool advance_deferred(Budget& budget);
  void finish_deferred();
  // Before a removal, which would cut short the count that a deferred change's client is waiting for.
  void finish_awaited();

 private:
  class Packer;

  // What is rare stays out of line, since RowWriter inlines the rest.
  [[gnu::noinline]] void edit_existing(const RangeSet& selection, FunctionRef<void(Column&)> change);
  void begin();
  void before_removal();
  [[gnu::noinline]] void sweep_packed();
  // Each change to a column of a wide row starts with this, if the column exists, and ends with store_wide().
  void unpack_wide(WideColumn& stored, Column& column);
  bool has_deferred() const {
    return row_ != nullptr && row_->kind == Row::kWide && !WideRow::of(*row_).deferred.empty();
  }
  [[gnu::noinline]] void make_deferred(Column& column);
  [[gnu::noinline]] void apply_new_limits(const Retention& retention, Column& column);
  void change_column(Column& column, FunctionRef<void()> change) {
    table_.indexes().empty() && bucket_.long_reads.empty() ? change() : change_watched(column, change);
  }
  [[gnu::noinline]] void change_watched(Column& column, FunctionRef<void()> change);
  [[gnu::noinline]] void change_indexed(Column& column, FunctionRef<void()> change);
  [[gnu::noinline]] void index_spliced(const NewVersions& added);
  void adopt_wide(const RowEditor& source);
  void adopt_packed(const RowEditor& source);
  void add_to_indexes();
  void resize_body(size_t size);
  void store_packed(const Packer& packer);
  [[gnu::noinline]] void widen();
  [[gnu::noinline]] void store_wide(WideColumn* old, const Column& column);
  [[gnu::noinline]] void finish_wide();
  void note_expiry(const Column& column) {
    if (!column.empty()) next_expiry_ = std::min(next_expiry_, Retention(table_, 0).next_expiry(column));
  }

  Context& context_;
  Table& table_;
  Bucket& bucket_;
  RowKey at_;
  Row* row_;
  Timestamp next_expiry_ = kNever;
  bool is_advancing_ = false;
  LongRead::Copying copying_;
};

}  // namespace cellar

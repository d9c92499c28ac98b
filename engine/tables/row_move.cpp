// The part of RowEditor that takes a row to another bucket.
#include "engine/tables/index_entries.h"
#include "engine/tables/row_packer.h"
#include "engine/tables/row_save.h"

namespace cellar {
namespace {

void move_usage(Bucket& from, Bucket& to, size_t bytes, size_t cells) {
  from.usage.bytes -= bytes;
  to.usage.bytes += bytes;
  from.usage.cells -= cells;
  to.usage.cells += cells;
}

}  // namespace

void RowEditor::move_to(uint32_t number) {
  RowEditor target(context_, table_, {at_.key, at_.hash, number});
  Bucket& to = target.bucket_;
  before_removal();
  LongRead::dismiss_all(bucket_, at_.key);
  row_->kind == Row::kWide ? target.adopt_wide(*this) : target.adopt_packed(*this);
  target.row_->usage = row_->usage;
  target.add_to_indexes();
  // The row's next timestamp must still come after all that it has.
  to.last_stamp(at_) = std::max(to.last_stamp(at_), bucket_.last_stamp(at_));
  to.highest_given = std::max(to.highest_given, bucket_.highest_given);

  // What the row owned is the other's now.
  bucket_.remove_emptied(at_, std::exchange(row_, nullptr));
}

void RowEditor::adopt_wide(const RowEditor& source) {
  WideRow& wide = WideRow::of(*source.row_);
  move_usage(source.bucket_, bucket_, wide.bytes, wide.cells);
  if (wide.save != nullptr) wide.save->move_to(table_, bucket_);
  resize_body(sizeof(void*));
  row_->kind = Row::kWide;
  store(row_->body(), &wide);
  // Active expiry may be part of the way through the row, and will not follow it here.
  wide.next_expiry = std::min(wide.next_expiry, wide.first_expiry);
  bucket_.schedule_expiry(at_, wide.next_expiry);
}

// Each bucket has its own ids for names, so the columns are packed again.
void RowEditor::adopt_packed(const RowEditor& source) {
  Packer packer(bucket_.names, context_.scratch);
  Column column;
  for (PackedReader reader(source.bucket_.names, *source.row_); !reader.done();) {
    reader.next(column);
    move_usage(source.bucket_, bucket_, column.bytes_apart(), column.size());
    note_expiry(column);
    packer.add(column, {});
  }
  store_packed(packer);
}

void RowEditor::add_to_indexes() {
  Column column;
  std::string entry;
  for (const auto& index : table_.indexes()) {
    if (index->state == ColumnIndex::kFailed || !find_column(bucket_, *row_, index->column, column)) continue;
    const std::string_view value = column.at(0).value();
    if (!index->is_logged && !check_indexed_value(*index, value)) {
      // The build fails on this value, so it must come to it.
      if (!std::exchange(index->part(at_.bucket).build_cursor, 0)) ++index->parts_to_build;
      continue;
    }
    make_index_entry(*index, value, at_.key, entry);
    index->replace(at_, {}, entry, bucket_.usage);
  }
}

}  // namespace cellar

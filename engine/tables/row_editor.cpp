#include "engine/tables/row_editor.h"

#include "engine/tables/index_entries.h"
#include "engine/tables/row_packer.h"
#include "engine/tables/row_save.h"

namespace cellar {
namespace {

std::string_view packed_body(const Row* row) {
  return row != nullptr ? std::string_view(row->body(), row->body_size) : std::string_view();
}

using Value = std::optional<std::string_view>;

Value newest_value(const Column& column) { return column.empty() ? Value() : column.at(0).value(); }

// Moves a row's entry in an index from one value to another. It copies the first, which may be gone by the end. A
// thread has one at a time.
class EntryChange {
 public:
  EntryChange(const ColumnIndex& index, const RowKey& at, Value before) : index_(index), at_(at) {
    make_entry(before, entries_[0]);
  }
  void finish(Value after, Usage& usage) const {
    make_entry(after, entries_[1]);
    index_.replace(at_, entries_[0], entries_[1], usage);
  }

 private:
  void make_entry(Value value, std::string& entry) const {
    value ? make_index_entry(index_, *value, at_.key, entry) : entry.clear();
  }

  static inline thread_local std::string entries_[2];
  const ColumnIndex& index_;
  const RowKey& at_;
};

}  // namespace

bool RowEditor::try_splice(const NewVersions& added) {
  if (!bucket_.long_reads.empty()) return false;
  begin();
  if (row_ != nullptr && row_->kind == Row::kWide) return false;
  const std::optional<Spliced> spliced =
      splice(packed_body(row_), added, table_.schema(), context_.now(), bucket_.names, context_.scratch);
  if (!spliced) return false;
  if (!table_.indexes().empty()) index_spliced(added);
  bucket_.usage.cells += spliced->gained_cells;
  resize_body(context_.scratch.size());
  copy_bytes(row_->body(), context_.scratch.view());
  bucket_.schedule_expiry(at_, spliced->next_expiry);
  return true;
}

// The row still has its old versions.
void RowEditor::index_spliced(const NewVersions& added) {
  Column column;
  for (size_t i = 0; i < added.names.size(); ++i) {
    const ColumnIndex* index = table_.working_index_on(added.names[i]);
    if (index == nullptr) continue;
    if (row_ == nullptr || !find_column(bucket_, *row_, added.names[i], column)) column.reset({});
    EntryChange(*index, at_, newest_value(column)).finish(added.values[i], bucket_.usage);
  }
}

void RowEditor::edit(std::span<const std::string_view> names, FunctionRef<void(Column&, size_t)> change) {
  begin();
  copying_.named = names.size();
  Column column;
  if (row_ != nullptr && row_->kind == Row::kWide) {
    for (size_t i = 0; i < names.size(); ++i) {
      WideColumn* old = WideRow::of(*row_).columns.find(names[i]);
      old != nullptr ? unpack_wide(*old, column) : column.reset(names[i]);
      if (old == nullptr && has_deferred()) make_deferred(column);
      change_column(column, [&] { change(column, i); });
      store_wide(old, column);
    }
    finish_wide();
    return;
  }

  Packer packer(bucket_.names, context_.scratch);
  size_t next = 0;
  const auto change_and_pack = [&](Column& named, std::string_view packed_name) {
    change_column(named, [&] { change(named, next++); });
    note_expiry(named);
    packer.add(named, packed_name);
  };
  const auto create = [&] {
    Column added;
    added.reset(names[next]);
    change_and_pack(added, {});
  };
  for (PackedReader reader(bucket_.names, packed_body(row_)); !reader.done();) {
    const std::string_view packed_name = reader.next(column);
    int order = 1;
    while (next < names.size() && (order = compare_bytes(names[next], column.name)) < 0) create();
    order == 0 ? change_and_pack(column, packed_name) : packer.add(column, packed_name);
  }
  while (next < names.size()) create();
  store_packed(packer);
}

void RowEditor::edit(const RangeSet& selection, FunctionRef<void(Column&)> change) {
  begin();
  copying_.named = selection.ranges().size();
  edit_existing(selection, [&](Column& column) { change_column(column, [&] { change(column); }); });
}

void RowEditor::edit_existing(const RangeSet& selection, FunctionRef<void(Column&)> change) {
  if (row_ == nullptr) return;
  Column column;
  if (row_->kind == Row::kWide) {
    const auto& columns = WideRow::of(*row_).columns;
    std::string resume;
    for (const KeyRange& range : selection.ranges()) {
      for (auto at = columns.lower_bound(range.from); at && at->key() < range.before;) {
        unpack_wide(*at.get(), column);
        if (!column.empty()) change(column);
        const bool goes = column.empty();
        if (goes) resume = column.name;
        store_wide(at.get(), column);
        if (goes) {
          at = columns.lower_bound(resume);
        } else {
          at.next();
        }
      }
    }
    finish_wide();
    return;
  }

  Packer packer(bucket_.names, context_.scratch);
  for (PackedReader reader(bucket_.names, *row_); !reader.done();) {
    const std::string_view packed_name = reader.next(column);
    if (selection.contains(column.name)) {
      change(column);
      note_expiry(column);
    }
    packer.add(column, packed_name);
  }
  store_packed(packer);
}

void RowEditor::before_removal() {
  context_.preserve(table_, at_, row_);
  LongRead::restart_all(bucket_, at_.key);
  Column column;
  for (const auto& index : table_.indexes()) {
    if (find_column(bucket_, *row_, index->column, column)) change_indexed(column, [&] { column.reset({}); });
  }
}

void RowEditor::remove() {
  if (has_deferred()) finish_awaited();
  if (row_ == nullptr) return;
  before_removal();
  bucket_.remove(at_, std::exchange(row_, nullptr));
}

std::shared_ptr<WideRow> RowEditor::remove_wide() {
  before_removal();
  std::shared_ptr<WideRow> wide = take_wide(bucket_, *row_);
  row_->kind = Row::kPacked;
  resize_body(0);
  bucket_.remove(at_, std::exchange(row_, nullptr));
  return wide;
}

void RowEditor::change_watched(Column& column, FunctionRef<void()> change) {
  if (bucket_.long_reads.empty()) return change_indexed(column, change);
  LongRead::change_column(table_, at_, column, copying_, [&] { change_indexed(column, change); });
}

void RowEditor::change_indexed(Column& column, FunctionRef<void()> change) {
  const ColumnIndex* index = table_.working_index_on(column.name);
  if (index == nullptr) return change();
  const EntryChange entry(*index, at_, newest_value(column));
  change();
  entry.finish(newest_value(column), bucket_.usage);
}

void RowEditor::begin() {
  context_.preserve(table_, at_, row_);
  if (row_ != nullptr && !table_.is_swept(*row_) && row_->kind == Row::kPacked) sweep_packed();
}

void RowEditor::sweep_packed() {
  const Retention retention(table_, *row_, context_.now());
  row_->rules_mark = table_.rules_mark();
  edit_existing(all_columns(), [&](Column& column) { apply_new_limits(retention, column); });
}

void RowEditor::unpack_wide(WideColumn& stored, Column& column) {
  WideRow& wide = WideRow::of(*row_);
  if (wide.save != nullptr) wide.save->preserve(stored);
  stored.unpack(column);
  wide.bytes -= column.bytes_apart();
  wide.cells -= column.size();
  if (!wide.deferred.empty()) make_deferred(column);
  if (column.rules_mark != table_.rules_mark()) apply_new_limits({table_, *row_, context_.now()}, column);
}

// It removes only what reads hide already, so long reads need not hear of it.
void RowEditor::apply_new_limits(const Retention& retention, Column& column) {
  const Timestamp floor = retention.sweep_floor(column);
  if (floor > 0) change_indexed(column, [&] { column.erase({0, floor}, bucket_); });
}

// As with new limits, reads have seen all this already.
void RowEditor::make_deferred(Column& column) {
  for (const auto& change : WideRow::of(*row_).deferred) {
    if (change->awaits(column.name)) change->make_in(column, is_advancing_);
  }
  const Timestamp floor = std::exchange(column.dead_below, 0);
  if (floor > 0) change_indexed(column, [&] { column.erase({0, floor}, bucket_); });
}

bool RowEditor::defer(std::shared_ptr<DeferredChange> change) {
  // Each costs every read of the row a little. Only a replica or a restart that falls behind gathers this many.
  constexpr size_t kMostDeferred = 32;
  begin();
  LongRead::restart_all(bucket_, at_.key);
  auto& deferred = WideRow::of(*row_).deferred;
  deferred.push_back(std::move(change));
  if (deferred.size() > kMostDeferred) finish_deferred();
  if (Budget budget; advance_deferred(budget)) return true;
  bucket_.deferred_rows.emplace_back(at_.key);
  ++table_.deferred_rows;
  context_.engine().may_have_sweeps = true;
  return false;
}

bool RowEditor::advance_deferred(Budget& budget) {
  for (; has_deferred(); budget.spend(Budget::kUnknown)) {
    if (budget.is_spent()) return false;
    begin();
    auto& deferred = WideRow::of(*row_).deferred;
    const auto is_behind = [](const auto& a, const auto& b) { return a->next() < b->next(); };
    const std::string from = (*std::min_element(deferred.begin(), deferred.end(), is_behind))->next();
    const std::string next = end_of_piece(*row_, from);
    const std::string_view end = next.empty() ? end_of_keys() : next;
    RangeSet piece;
    piece.select({from, end});
    is_advancing_ = true;
    edit_existing(piece, [](Column& /*column*/) {});
    is_advancing_ = false;
    if (row_ != nullptr) std::erase_if(deferred, [&](const auto& change) { return !change->pass_to(end); });
  }
  return true;
}

void RowEditor::finish_deferred() {
  for (Budget budget; !advance_deferred(budget);) budget = {};
}

void RowEditor::finish_awaited() {
  if (!has_deferred() || WideRow::of(*row_).columns.empty()) return;
  const auto& deferred = WideRow::of(*row_).deferred;
  if (std::any_of(deferred.begin(), deferred.end(), [](const auto& change) { return change.use_count() > 1; })) {
    finish_deferred();
  }
}

bool RowEditor::sweep(CellPosition& from, Budget& budget) {
  if (!advance_deferred(budget)) return false;
  begin();
  if (row_ == nullptr || (row_->kind == Row::kPacked && !table_.recodes())) return true;
  Retention retention(table_, context_.now());
  for (;;) {
    const std::string start = from.column;
    const std::string end = end_of_piece(*row_, start);
    RangeSet piece;
    piece.select({start, end.empty() ? end_of_keys() : end});
    bool finished = true;
    edit_existing(piece, [&](Column& column) {
      const Family* family = retention.family(column);
      if (!finished || family == nullptr || !table_.recodes(*family)) return;
      if (column.name != from.column) from.until = kNoneLive;
      from.column = column.name;
      finished = column.recode(family->compress, from.until, bucket_, budget);
    });
    if (!finished) return false;
    if (row_ == nullptr || end.empty()) break;
    from.column = end;
    from.until = kNoneLive;
    budget.spend(Budget::kUnknown);
    if (budget.is_spent()) return false;
  }
  if (row_ != nullptr) row_->rules_mark = table_.rules_mark();
  return true;
}

void RowEditor::resize_body(size_t size) {
  row_ = row_ != nullptr ? bucket_.resize(at_, row_, size)
                         : bucket_.add(at_, Row::kPacked, size, table_.rules_mark(), release_columns);
}

void RowEditor::store_packed(const Packer& packer) {
  const std::string_view body = packer.body();
  if (body.empty()) {
    if (row_ == nullptr) return;
    row_ = bucket_.resize(at_, row_, 0);  // what the old body pointed to has been freed already
    remove();
    return;
  }
  resize_body(packer.fits() ? body.size() : sizeof(void*));
  if (!packer.fits()) {
    widen();
    return;
  }
  copy_bytes(row_->body(), body);
  bucket_.schedule_expiry(at_, next_expiry_);
}

// Makes the row a WideRow that holds the packed columns in the scratch buffer.
void RowEditor::widen() {
  const Buffer body = std::exchange(context_.scratch, Buffer());
  row_->kind = Row::kWide;
  store(row_->body(), new WideRow);
  bucket_.usage.bytes += size_class(sizeof(WideRow));
  Column column;
  for (PackedReader reader(bucket_.names, body.view()); !reader.done();) {
    reader.next(column);
    store_wide(nullptr, column);
  }
  finish_wide();
}

// Cursors into the row's columns stay valid unless the column is new or goes.
void RowEditor::store_wide(WideColumn* old, const Column& column) {
  WideRow& wide = WideRow::of(*row_);
  auto& columns = wide.columns;
  note_expiry(column);
  const size_t old_bytes = columns.bytes() + (old != nullptr ? old->bytes() : 0);
  const size_t apart = column.bytes_apart();
  size_t new_bytes = 0;
  if (column.empty()) {
    if (old != nullptr) std::free(columns.erase(column.name));
  } else {
    Buffer& versions = context_.scratch;
    versions.clear();
    Timestamp base = 0;
    ColumnCodec::pack(column, base, versions);
    const WideColumn header{static_cast<uint32_t>(column.name.size()), table_.rules_mark(), wide.save_mark,
                            static_cast<uint32_t>(versions.size())};
    WideColumn* stored = old;
    if (old == nullptr || old->bytes() != header.bytes()) {
      stored = new (allocate(header.bytes())) WideColumn(header);
      copy_bytes(reinterpret_cast<char*>(stored + 1), column.name);
      std::free(columns.insert_or_replace(stored));
    }
    *stored = header;
    copy_bytes(reinterpret_cast<char*>(stored + 1) + header.name_size, versions.view());
    new_bytes = header.bytes();
  }
  new_bytes += columns.bytes();
  bucket_.usage.bytes += new_bytes - old_bytes;
  wide.bytes += new_bytes - old_bytes + apart;
  wide.cells += column.size();
}

void RowEditor::finish_wide() {
  WideRow& wide = WideRow::of(*row_);
  if (wide.columns.empty()) {
    remove();
    return;
  }
  wide.first_expiry = std::min(wide.first_expiry, next_expiry_);
  wide.next_expiry = std::min(wide.next_expiry, next_expiry_);
  bucket_.schedule_expiry(at_, next_expiry_);
}

}  // namespace cellar

#pragma once

#include "engine/tables/row_editor.h"

namespace cellar {

// Writes a packed row's body, column by column in order.
class RowEditor::Packer {
 public:
  Packer(NameDictionary& names, Buffer& out) : names_(names), out_(out) { out_.clear(); }

  // `packed_name` is empty for a column that is new to the row.
  void add(const Column& column, std::string_view packed_name) {
    if (column.empty()) return;
    if (out_.empty()) {
      base_ = column.at(0).timestamp;
      out_.put_fixed(base_);
    }
    if (!packed_name.empty()) {
      out_.append(packed_name);
    } else {
      out_.commit(ColumnCodec::pack_name(out_.reserve(1 + kMaxVarintSize + column.name.size()), column.name, names_));
    }
    ColumnCodec::pack(column, base_, out_);
    cells_ += column.size();
  }

  std::string_view body() const { return out_.view(); }
  bool fits() const { return fits_packed(cells_, out_.size()); }

 private:
  NameDictionary& names_;
  Buffer& out_;
  Timestamp base_ = 0;
  size_t cells_ = 0;
};

}  // namespace cellar

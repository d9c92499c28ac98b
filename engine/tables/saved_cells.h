#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/function_ref.h"
#include "engine/core/effect_decoder.h"

namespace cellar {

// Some versions of a column, with all that a copy of it needs. It borrows its bytes.
struct SavedColumn {
  struct Version {
    Timestamp timestamp;
    std::string_view value;
  };

  std::string_view name;  // inside the engine (column_name.h)
  Deadline deadline = kNever;
  Timestamp temporary_since = kNever;
  std::span<const Version> versions;
};

// Gets the cells out of the records that follow a snapshot's header, for whatever is not an engine with the same
// tables. The records may be any bytes.
class SavedCellReader final : private EffectHandler {
 public:
  // The columns ascend, and are at most CellEncoder::kMostColumns. A large row comes in several calls, between which
  // there may be other rows, and no version comes twice.
  using Visit = FunctionRef<Status(std::string_view row, std::span<const SavedColumn> columns)>;

  Status read(std::string_view record, Visit visit);

 private:
  Status on_effect(const EffectHead& head, EffectFields& fields) override;
  Status read_cells(std::string_view row, ByteReader& in);
  Status read_value(std::string_view row, ByteReader& in);

  const Visit* visit_ = nullptr;
  Timestamp time_ = 0;
  std::vector<SavedColumn> columns_;
  std::vector<SavedColumn::Version> versions_;
  // The large values of which some parts have come, by row, column and timestamp.
  std::map<std::tuple<std::string, std::string, Timestamp>, std::string> values_;
};

// Writes the fields of an Effect::kRestoreCells in a record of that time.
void encode_saved_columns(std::span<const SavedColumn> columns, Timestamp time, Buffer& out);

}  // namespace cellar

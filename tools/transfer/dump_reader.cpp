#include "tools/transfer/dump_reader.h"

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/cli/progress.h"
#include "tools/transfer/dump_format.h"
#include "tools/transfer/input/ambiguity.h"

namespace cellar::tools::transfer {
namespace {

// The newest value of the column that a field of --key names, with its family or without.
Result<std::string_view> value_for(const Row& row, std::string_view field) {
  if (field == "key") return std::string_view(row.key);
  const Cell* found = nullptr;
  for (const Cell& cell : row.cells) {
    if (cell.column != field && std::string_view(cell.column).substr(cell.column.find(':') + 1) != field) continue;
    if (found != nullptr && found->column != cell.column) {
      return ambiguous(error("{{{}}} in --key could be {{{}}} or {{{}}}; say which", printable(field),
                             printable(found->column), printable(cell.column)));
    }
    if (found == nullptr || cell.timestamp > found->timestamp) found = &cell;
  }
  if (found == nullptr) return error("the row '{}' has no column '{}' for --key", printable(row.key), printable(field));
  return std::string_view(found->value);
}

// A column's temporary versions must be written oldest first, since a back-dated write cannot mark any.
bool splits_temporary_versions(const Row& part, const Row& next) {
  return !part.cells.empty() && !next.cells.empty() && next.cells.front().is_temporary &&
         next.cells.front().column == part.cells.back().column;
}

}  // namespace

Status DumpReader::Tally::check_complete() const {
  if (!promised) return error("the dump lacks its last line, so it was cut short and rows may be missing");
  if (*promised != versions) return error("the dump has {} versions, and its last line says {}", versions, *promised);
  return {};
}

Result<DumpReader> DumpReader::open(LineReader& lines, uint64_t header_line, const std::string& key) {
  DumpReader reader(lines, header_line);
  CELLAR_TRY(lines.go_to(header_line));
  Result<TableDefinition> definition = read_dump_header(CELLAR_TRY(Json::parse(CELLAR_TRY(lines.next()))));
  if (!definition) return error("cannot use the dump's header: {}", definition.status().message());
  reader.definition_ = std::move(*definition);
  if (!key.empty()) reader.keys_ = CELLAR_TRY(KeyMaker::parse(key));
  return reader;
}

Status DumpReader::give_new_key(Row& row, uint64_t number) {
  row.key = CELLAR_TRY(keys_->make(number, [&](size_t which) { return value_for(row, keys_->fields()[which]); }));
  return {};
}

Result<DumpReader::Tally> DumpReader::read(std::string label, Refusals* refusals, FunctionRef<Status(Part&)> take) {
  Progress progress(std::move(label), lines_->size() / limits::kKiB);
  Tally tally;
  const auto refuse = [&](uint64_t line, const Status& why) {
    ++tally.bad_lines;
    if (refusals != nullptr) refusals->add(line, why.message());
  };
  // A part waits here for any that must be joined to it.
  std::optional<Part> whole;
  uint64_t number = 0;
  const auto take_whole = [&]() -> Status {
    if (!whole) return {};
    Part part = *std::exchange(whole, std::nullopt);
    if (!keys_) return take(part);
    Status keyed = give_new_key(part.row, ++number);
    if (keyed) return take(part);
    if (is_ambiguous(keyed)) return keyed;
    --tally.rows;
    refuse(part.line, keyed);
    return {};
  };

  CELLAR_TRY(lines_->go_to(header_line_ + 1));
  std::string last_key;
  for (std::string_view text; !(text = CELLAR_TRY(lines_->next())).empty();) {
    if (trimmed(text).empty()) continue;
    progress.update(lines_->bytes_read() / limits::kKiB);
    const Result<Json> line = Json::parse(text);
    if (const auto cells = line ? read_dump_trailer(*line) : std::nullopt) {
      tally.promised = cells;
      continue;
    }
    Result<Row> row = line ? read_dump_row(*line) : line.status();
    if (!row) {
      refuse(lines_->number(), row.status());
      continue;
    }
    const bool starts_row = row->key != std::exchange(last_key, row->key);
    tally.rows += starts_row ? 1 : 0;
    tally.versions += std::ssize(row->cells);
    Part part{std::move(*row), lines_->number(), starts_row};
    // A new key may need any column.
    if (whole && !starts_row && (keys_ || splits_temporary_versions(whole->row, part.row))) {
      std::move(part.row.cells.begin(), part.row.cells.end(), std::back_inserter(whole->row.cells));
    } else {
      CELLAR_TRY(take_whole());
      whole = std::move(part);
    }
  }
  CELLAR_TRY(take_whole());
  return tally;
}

}  // namespace cellar::tools::transfer

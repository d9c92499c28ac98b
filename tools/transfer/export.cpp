#include "tools/transfer/export.h"

#include <map>

#include "base/text.h"
#include "engine/tables/column_name.h"
#include "tools/cli/progress.h"
#include "tools/tables/output.h"
#include "tools/transfer/cell_sorter.h"
#include "tools/transfer/dump_format.h"
#include "tools/transfer/table_snapshot.h"

namespace cellar::tools {
namespace {

constexpr size_t kMostCsvColumns = 16383;  // with the key, as many as Excel and LibreOffice show

struct ExportRequest {
  std::string table;
  std::string format = "jsonl";
  std::string prefix;
  std::string domain;
  std::string from;
  std::string to;
};

using transfer::SavedCell;

// The table is read once, at one instant, and written out after that.
class Export {
 public:
  Export(Client& client, const ExportRequest& request, const TableDefinition& table)
      : client_(client), name_(request.table) {
    for (const auto& [clause, value] : {std::pair{"PREFIX", request.prefix},
                                        {"DOMAIN", request.domain},
                                        {"FROM", request.from},
                                        {"TO", request.to}}) {
      if (!value.empty()) clauses_.insert(clauses_.end(), {clause, value});
    }
    if (clauses_.empty()) expected_cells_ = static_cast<uint64_t>(table.cells);
  }

  // Each returns the number of rows.
  Result<uint64_t> write_dump() {
    transfer::append_dump_header(name_, CELLAR_TRY(read([](const SavedCell&) { return Status(); })), out_);
    transfer::DumpWriter dump;
    CELLAR_TRY(write_in_order([&](const SavedCell& cell) { dump.add(cell, out_); }));
    dump.finish(out_);
    CELLAR_TRY(write_out(out_));
    return dump.rows();
  }

  Result<uint64_t> write_csv() {
    CELLAR_TRY(read([&](const SavedCell& cell) { return note_column(cell.column); }));
    std::map<std::string, size_t*> headings;
    for (auto& [column, place] : places_) headings.emplace(written_name(column), &place);
    out_ = "key";
    for (size_t position = 0; const auto& [heading, place] : headings) {
      *place = position++;
      append_csv_field(heading, out_ += ',');
    }
    out_ += '\n';
    values_.resize(places_.size());
    CELLAR_TRY(write_in_order([&](const SavedCell& cell) {
      if (cell.key != key_) {
        end_csv_row();
        key_ = cell.key;
      }
      std::optional<std::string>& newest = values_[places_.find(cell.column)->second];
      if (!newest) newest = cell.value;
    }));
    end_csv_row();
    CELLAR_TRY(write_out(out_));
    return csv_rows_;
  }

 private:
  Result<TableDefinition> read(transfer::SavedCellVisitor check) {
    Progress progress("versions read", expected_cells_);
    return transfer::read_table_snapshot(client_, name_, clauses_, [&](const SavedCell& cell) -> Status {
      if (++cells_ % kProgressStep == 0) progress.update(cells_);
      CELLAR_TRY(check(cell));
      return sorter_.add(cell);
    });
  }

  Status write_in_order(FunctionRef<void(const SavedCell&)> append) {
    Progress progress("versions exported", cells_);
    uint64_t done = 0;
    return sorter_.each([&](const SavedCell& cell) {
      if (++done % kProgressStep == 0) progress.update(done);
      append(cell);
      return out_.size() < 64 * limits::kKiB ? Status() : write_out(out_);
    });
  }

  Status note_column(std::string_view column) {
    if (!places_.contains(column)) places_.emplace(column, 0);
    if (places_.size() <= kMostCsvColumns) return {};
    return error(
        "the rows have more than {} columns, too many for a spreadsheet; try: cellar sql --csv 'SELECT * FROM "
        "\"{}_cells\"'",
        kMostCsvColumns, name_);
  }

  void end_csv_row() {
    if (key_.empty()) return;
    append_csv_field(key_, out_);
    for (std::optional<std::string>& value : values_) {
      append_csv_field(std::exchange(value, std::nullopt).value_or(""), out_ += ',');
    }
    out_ += '\n';
    ++csv_rows_;
  }

  static constexpr uint64_t kProgressStep = 256;

  Client& client_;
  std::string name_;
  Words clauses_;
  uint64_t expected_cells_ = 0;
  uint64_t cells_ = 0;
  transfer::CellSorter sorter_;
  std::string out_;
  // For CSV: where each column goes, and the row that is being gathered.
  std::map<std::string, size_t, std::less<>> places_;
  std::string key_;
  std::vector<std::optional<std::string>> values_;
  uint64_t csv_rows_ = 0;
};

Status export_table(const Endpoint& server, const ExportRequest& request) {
  const bool as_csv = same_word(request.format, "csv");
  if (!as_csv && !same_word(request.format, "jsonl")) {
    return error("--format takes jsonl or csv, not '{}'", printable(request.format));
  }
  Client client = CELLAR_TRY(Client::connect(server));
  Export job(client, request, CELLAR_TRY(TableDefinition::fetch(client, request.table)));
  const uint64_t rows = CELLAR_TRY(as_csv ? job.write_csv() : job.write_dump());
  CELLAR_TRY(flush_out());
  fmt::print(stderr, "{}: {} exported\n", request.table, counted(rows, "row"));
  return {};
}

}  // namespace

Tool export_tool() {
  const auto request = std::make_shared<ExportRequest>();
  return {
      .name = "export",
      .summary = "Write a table to standard output, as a dump or as CSV",
      .options = {{"TABLE", "", &request->table, "The table", true},
                  {"--format", "jsonl|csv", &request->format, "A dump with everything, or the newest values as CSV"},
                  {"--prefix", "TEXT", &request->prefix, "Only keys that start with this"},
                  {"--domain", "HOST", &request->domain, "Only the URL keys of this domain and its subdomains"},
                  {"--from", "KEY", &request->from, "Only this key and later ones"},
                  {"--to", "KEY", &request->to, "Only this key and earlier ones"}},
      .notes =
          "It shows the table at one instant, and sorts a large one in TMPDIR. Restore a dump with: cellar import "
          "TABLE FILE\n",
      .example = "cellar export orders > orders.jsonl",
      .run = [request](const Endpoint& server) { return export_table(server, *request); },
  };
}

}  // namespace cellar::tools

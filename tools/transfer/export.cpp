#include "tools/transfer/export.h"

#include <map>

#include "base/text.h"
#include "tools/cli/progress.h"
#include "tools/tables/output.h"
#include "tools/transfer/dump_format.h"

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

class Export {
 public:
  Export(Client& client, const ExportRequest& request, TableDefinition table)
      : client_(client), table_(std::move(table)), scan_{.table = request.table} {
    for (const auto& [clause, value] : {std::pair{"PREFIX", request.prefix},
                                        {"DOMAIN", request.domain},
                                        {"FROM", request.from},
                                        {"TO", request.to}}) {
      if (!value.empty()) scan_.rows.insert(scan_.rows.end(), {clause, value});
    }
  }

  Status write_dump() {
    scan_.all_versions = scan_.with_expiry = true;
    uint64_t cells = 0;
    transfer::append_dump_header(scan_.table, table_, out_);
    CELLAR_TRY(read_rows("rows exported", [&](const Row& row) -> Status {
      cells += row.cells.size();
      for (std::span<const Cell> rest = row.cells; !rest.empty();) {
        rest = transfer::append_dump_row(row.key, rest, out_);
        CELLAR_TRY(write_out(out_));
      }
      return {};
    }));
    transfer::append_dump_trailer(rows_, cells, out_);
    return write_out(out_);
  }

  Status write_csv() {
    CELLAR_TRY(find_columns());
    out_ = "key";
    for (size_t position = 0; auto& [name, place] : places_) {
      place = position++;
      append_csv_field(name, out_ += ',');
    }
    CELLAR_TRY(write_out(out_ += '\n'));
    return read_rows("rows exported", [&](const Row& row) { return write_csv_row(row); });
  }

  uint64_t rows() const { return rows_; }

 private:
  Status read_rows(std::string label, FunctionRef<Status(const Row&)> visit) {
    Progress progress(std::move(label), scan_.rows.empty() ? static_cast<uint64_t>(table_.rows) : 0);
    rows_ = 0;
    return for_each_row(client_, scan_, [&](const Row& row) {
      progress.update(++rows_);
      return visit(row);
    });
  }

  // The header comes first, and only the rows know their columns, so they are read twice.
  Status find_columns() {
    return read_rows("rows searched for columns", [&](const Row& row) -> Status {
      for (const Cell& cell : row.cells) places_.try_emplace(cell.column);
      if (places_.size() <= kMostCsvColumns) return {};
      return error(
          "the rows have more than {} columns, too many for a spreadsheet; try: cellar sql --csv 'SELECT * FROM "
          "\"{}_cells\"'",
          kMostCsvColumns, scan_.table);
    });
  }

  Status write_csv_row(const Row& row) {
    values_.assign(places_.size(), {});
    for (const Cell& cell : row.cells) {
      const auto place = places_.find(cell.column);
      if (place == places_.end()) {
        return error("the new column '{}' was written during the export, so the header lacks it; export again",
                     printable(cell.column));
      }
      values_[place->second] = cell.value;
    }
    append_csv_field(row.key, out_);
    for (const std::string_view value : values_) append_csv_field(value, out_ += ',');
    return write_out(out_ += '\n');
  }

  Client& client_;
  TableDefinition table_;
  ScanRequest scan_;
  std::map<std::string, size_t> places_;
  std::vector<std::string_view> values_;
  std::string out_;
  uint64_t rows_ = 0;
};

Status export_table(const Endpoint& server, const ExportRequest& request) {
  const bool as_csv = same_word(request.format, "csv");
  if (!as_csv && !same_word(request.format, "jsonl")) {
    return error("--format takes jsonl or csv, not '{}'", printable(request.format));
  }
  Client client = CELLAR_TRY(Client::connect(server));
  Export job(client, request, CELLAR_TRY(TableDefinition::fetch(client, request.table)));
  CELLAR_TRY(as_csv ? job.write_csv() : job.write_dump());
  if (std::fflush(stdout) == 0) fmt::print(stderr, "{}: {} exported\n", request.table, counted(job.rows(), "row"));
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
      .notes = "Restore a dump with: cellar import TABLE FILE\n",
      .example = "cellar export orders > orders.jsonl",
      .run = [request](const Endpoint& server) { return export_table(server, *request); },
  };
}

}  // namespace cellar::tools

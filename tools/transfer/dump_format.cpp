#include "tools/transfer/dump_format.h"

#include <fmt/format.h>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/tables/column_name.h"
#include "tools/tables/output.h"

namespace cellar::tools::transfer {
namespace {

constexpr std::string_view kMark = "cellar_dump";
constexpr int64_t kVersion = 1;

Result<int64_t> integer_of(const Json& value, std::string_view what) {
  const auto number = value.kind == Json::Kind::kNumber ? parse_integer(value.text) : std::nullopt;
  if (!number || *number < 0) return error("its {} is not a whole number", what);
  return *number;
}

Result<std::string> bytes_of(const Json& value, std::string_view what) {
  if (value.kind == Json::Kind::kString) return value.text;
  const Json& encoded = value["base64"];
  auto bytes = encoded.kind == Json::Kind::kString ? decode_base64(encoded.text) : std::nullopt;
  if (!bytes) return error("its {} is neither a string nor base64", what);
  return std::move(*bytes);
}

Result<Cell> read_cell(const Json& cell) {
  const std::vector<Json>& parts = cell.items;
  if (parts.size() != 3 && parts.size() != 4) return error("a cell is not [column, timestamp, value]");
  Cell read;
  read.column = CELLAR_TRY(bytes_of(parts[0], "column"));
  read.timestamp = CELLAR_TRY(integer_of(parts[1], "timestamp"));
  read.value = CELLAR_TRY(bytes_of(parts[2], "value"));
  if (parts.size() == 4) read.deadline = CELLAR_TRY(integer_of(parts[3], "deadline"));
  read.is_temporary = read.deadline >= 0;
  // CPUT would take it for a keyword.
  if (read.column.find(':') == std::string::npos) return error("the column '{}' has no family", printable(read.column));
  return read;
}

// Starts the next item of an array or object.
void separate(std::string& out) {
  if (out.back() != '[' && out.back() != '{') out += ',';
}

}  // namespace

bool is_dump_header(std::string_view line) {
  if (line.find(kMark) == std::string_view::npos) return false;
  const Result<Json> header = Json::parse(line);
  return header && (*header)[kMark].kind == Json::Kind::kNumber;
}

void append_dump_header(const std::string& name, const TableDefinition& table, std::string& out) {
  out += fmt::format(R"({{"{}":{},"table":"{}","buckets":{},"salt":[)", kMark, kVersion, name, table.buckets);
  for (const std::string& word : salt_words(table.salt)) {
    separate(out);
    append_json_bytes(word, out);
  }
  out += fmt::format(R"(],"strict":{},"cache":{},{}"families":{{)", table.strict, table.cache,
                     table.spread ? "" : R"("spread":false,)");
  for (const FamilyDefinition& family : table.families) {
    separate(out);
    out += fmt::format(R"("{}":{{"versions":{},"minversions":{},"ttl":{},"compress":"{}"}})", family.name,
                       family.versions, family.min_versions, family.ttl, family.compress);
  }
  out += R"(},"indexes":[)";
  for (const IndexDefinition& index : table.indexes) {
    separate(out);
    out += R"({"column":)";
    append_json_bytes(index.column, out);
    out += fmt::format(R"(,"type":"{}"}})", index.numeric ? "num" : "bytes");
  }
  out += "]}\n";
}

Result<TableDefinition> read_dump_header(const Json& header) {
  if (const int64_t version = CELLAR_TRY(integer_of(header[kMark], "version")); version != kVersion) {
    return error("it has format {}, and this release reads format {}; use a newer cellar", version, kVersion);
  }
  TableDefinition table;
  table.strict = header["strict"].text == "true";
  table.cache = header["cache"].text == "true";
  table.spread = header["spread"].text != "false";
  table.buckets = CELLAR_TRY(integer_of(header["buckets"], "number of buckets"));
  const std::vector<Json>& salt = header["salt"].items;
  if (salt.empty() || salt.size() > 3) return error("it has no salt");
  std::string salt_text = salt[0].text;
  if (salt.size() > 1) salt_text += " " + salt[1].text;
  if (salt.size() > 2) salt_text += " \"" + CELLAR_TRY(bytes_of(salt[2], "salt")) + "\"";
  table.salt = CELLAR_TRY(parse_salt(salt_text));
  for (const Json& options : header["families"].items) {
    FamilyDefinition family{.name = options.name, .compress = options["compress"].text};
    family.versions = CELLAR_TRY(integer_of(options["versions"], "number of versions"));
    family.min_versions = CELLAR_TRY(integer_of(options["minversions"], "least number of versions"));
    family.ttl = CELLAR_TRY(integer_of(options["ttl"], "TTL"));
    table.families.push_back(std::move(family));
  }
  for (const Json& index : header["indexes"].items) {
    table.indexes.push_back({CELLAR_TRY(bytes_of(index["column"], "indexed column")), index["type"].text == "num"});
  }
  return table;
}

void DumpWriter::add(const SavedCell& cell, std::string& out) {
  const bool starts_row = cell.key != key_;
  if (starts_row || line_bytes_ >= limits::kMiB) end_line(out);
  if (starts_row) {
    key_ = cell.key;
    ++rows_;
  }
  const size_t start = out.size();
  if (line_cells_ == 0) append_json_bytes(key_, out += R"({"key":)");
  append_json_bytes(written_name(cell.column), out += line_cells_ == 0 ? R"(,"cells":[[)" : ",[");
  out.append(",").append(IntegerText(cell.timestamp)).append(",");
  append_json_bytes(cell.value, out);
  if (cell.deadline >= 0) out.append(",").append(IntegerText(cell.deadline));
  out += ']';
  if (cell.deadline >= 0 && !cell.is_temporary) not_temporary_.push_back(line_cells_);
  line_bytes_ += out.size() - start;
  ++line_cells_;
  ++cells_;
}

void DumpWriter::end_line(std::string& out) {
  if (line_cells_ == 0) return;
  out += not_temporary_.empty() ? "]}\n" : fmt::format("],\"not_temporary\":[{}]}}\n", fmt::join(not_temporary_, ","));
  line_cells_ = line_bytes_ = 0;
  not_temporary_.clear();
}

void DumpWriter::finish(std::string& out) {
  end_line(out);
  out += fmt::format(R"({{"end":{{"rows":{},"cells":{}}}}})", rows_, cells_) + "\n";
}

Result<Row> read_dump_row(const Json& line) {
  Row row;
  row.key = CELLAR_TRY(bytes_of(line["key"], "key"));
  if (line["cells"].kind != Json::Kind::kArray) return error("it has no array of cells");
  for (const Json& cell : line["cells"].items) row.cells.push_back(CELLAR_TRY(read_cell(cell)));
  for (const Json& item : line["not_temporary"].items) {
    const auto place = static_cast<size_t>(CELLAR_TRY(integer_of(item, "not_temporary")));
    if (place >= row.cells.size()) return error("its not_temporary names a cell that it lacks");
    row.cells[place].is_temporary = false;
  }
  return row;
}

std::optional<int64_t> read_dump_trailer(const Json& line) { return parse_integer(line["end"]["cells"].text); }

}  // namespace cellar::tools::transfer

#include "tools/sql/result_writer.h"

#include <sqlite3.h>

#include <cmath>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "tools/cli/text_table.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

class StatementWriter : public ResultWriter {
 public:
  StatementWriter(sqlite3_stmt* statement, const std::vector<std::string>& names)
      : statement_(statement), names_(names), columns_(sqlite3_column_count(statement)) {}

 protected:
  std::string_view name(int column) const { return names_[static_cast<size_t>(column)]; }
  // Must be asked before text(), which converts.
  int type(int column) const { return sqlite3_column_type(statement_, column); }
  std::string_view text(int column) const {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

  sqlite3_stmt* statement_;
  const std::vector<std::string>& names_;
  int columns_;
  std::string out_;
};

class CsvWriter final : public StatementWriter {
 public:
  CsvWriter(sqlite3_stmt* statement, const std::vector<std::string>& names) : StatementWriter(statement, names) {
    for (int i = 0; i < columns_; ++i) add_field(i, name(i));
  }

  Status add_row() override {
    for (int i = 0; i < columns_; ++i) add_field(i, text(i));
    return write_out(out_);
  }
  Status finish() override { return write_out(out_); }

 private:
  void add_field(int column, std::string_view field) {
    append_csv_field(field, out_);
    out_ += column + 1 < columns_ ? ',' : '\n';
  }
};

class JsonWriter final : public StatementWriter {
 public:
  using StatementWriter::StatementWriter;

  Status add_row() override {
    out_ += std::exchange(is_empty_, false) ? "[{" : ",\n{";
    for (int i = 0; i < columns_; ++i) {
      if (i > 0) out_ += ',';
      append_json_string(is_utf8(name(i)) ? std::string(name(i)) : printable(name(i)), out_);
      out_ += ':';
      add_value(i);
    }
    return write_out(out_ += '}');
  }
  Status finish() override { return write_out(out_ += is_empty_ ? "[]\n" : "]\n"); }

 private:
  void add_value(int column) {
    switch (type(column)) {
      case SQLITE_NULL: out_ += "null"; break;
      case SQLITE_INTEGER: out_ += text(column); break;
      case SQLITE_FLOAT: {
        const double real = sqlite3_column_double(statement_, column);
        out_ += std::isfinite(real) ? fmt::format("{}", real) : real > 0 ? "1e999" : "-1e999";
        break;
      }
      default: append_json_bytes(text(column), out_);
    }
  }

  bool is_empty_ = true;
};

// Aligns columns to the widths of the first rows, so that a large result is never held in memory.
class TableWriter final : public StatementWriter {
 public:
  TableWriter(sqlite3_stmt* statement, const std::vector<std::string>& names)
      : StatementWriter(statement, names), table_(static_cast<size_t>(columns_), kWidestPadding) {
    for (int i = 0; i < columns_; ++i) table_.add(for_terminal(name(i)));
  }

  Status add_row() override {
    for (int i = 0; i < columns_; ++i) table_.add(for_terminal(text(i)));
    return table_.has_written() || table_.held_bytes() > kMostHeld ? finish() : Status();
  }

  Status finish() override {
    table_.write(out_);
    return write_out(out_);
  }

 private:
  static constexpr size_t kMostHeld = limits::kMiB;
  static constexpr size_t kWidestPadding = 60;

  TextTable table_;
};

}  // namespace

std::unique_ptr<ResultWriter> ResultWriter::make(ResultFormat format, sqlite3_stmt* statement,
                                                 const std::vector<std::string>& names) {
  if (format == ResultFormat::kCsv) return std::make_unique<CsvWriter>(statement, names);
  if (format == ResultFormat::kJson) return std::make_unique<JsonWriter>(statement, names);
  return std::make_unique<TableWriter>(statement, names);
}

}  // namespace cellar::tools

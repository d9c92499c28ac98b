#include "tools/sql/result_writer.h"

#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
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
      : StatementWriter(statement, names), widths_(static_cast<size_t>(columns_)) {
    for (int i = 0; i < columns_; ++i) hold(name(i));
  }

  Status add_row() override {
    for (int i = 0; i < columns_; ++i) hold(text(i));
    return widths_fixed_ || held_bytes_ > kMostHeld ? finish() : Status();
  }

  Status finish() override {
    for (size_t i = 0; i < held_.size(); ++i) {
      const size_t column = i % widths_.size();
      out_ += held_[i];
      if (column + 1 < widths_.size()) {
        out_.append(2 + widths_[column] - std::min(widths_[column], width_of(held_[i])), ' ');
      } else {
        out_ += '\n';
      }
    }
    held_.clear();
    widths_fixed_ = true;
    return write_out(out_);
  }

 private:
  static constexpr size_t kMostHeld = limits::kMiB;
  static constexpr size_t kWidestPadding = 60;

  static size_t width_of(std::string_view text) {
    return static_cast<size_t>(std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
  }

  void hold(std::string_view bytes) {
    std::string shown = for_terminal(bytes);
    size_t& width = widths_[held_.size() % widths_.size()];
    if (!widths_fixed_) width = std::clamp(width_of(shown), width, kWidestPadding);
    held_bytes_ += shown.size() + 1;
    held_.push_back(std::move(shown));
  }

  std::vector<size_t> widths_;
  std::vector<std::string> held_;
  size_t held_bytes_ = 0;
  bool widths_fixed_ = false;
};

}  // namespace

std::string for_terminal(std::string_view bytes) {
  std::string shown;
  for (const std::string_view piece : split(bytes, "\"")) shown += printable(piece, piece.size()) + '"';
  shown.pop_back();
  return shown;
}

std::unique_ptr<ResultWriter> ResultWriter::make(ResultFormat format, sqlite3_stmt* statement,
                                                 const std::vector<std::string>& names) {
  if (format == ResultFormat::kCsv) return std::make_unique<CsvWriter>(statement, names);
  if (format == ResultFormat::kJson) return std::make_unique<JsonWriter>(statement, names);
  return std::make_unique<TableWriter>(statement, names);
}

}  // namespace cellar::tools

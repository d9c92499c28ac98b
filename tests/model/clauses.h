#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// The words of table commands as the model reads them. It shares no code with the server's parser, and expects
// well-formed commands.
namespace cellar::model {

using Words = std::vector<std::string>;
using ColumnName = std::pair<std::string, std::string>;  // family and qualifier
using Versions = std::map<int64_t, std::string, std::greater<>>;

// Thrown for a command that must get an error.
struct Refusal {};

ColumnName column_name(const std::string& text);
// The value of text that is a 64-bit integer as Redis writes one.
std::optional<int64_t> plain_integer(const std::string& text);

// A number written out in full, such that pairs order as the numbers do: its sign, and then a fixed count of digits on
// each side of the point, each subtracted from 9 if it is negative.
using Decimal = std::pair<int, std::string>;
// The value of text that NUM takes: exact for an integer, and otherwise that of the nearest double.
std::optional<Decimal> number_in(const std::string& text);

struct Selector {
  ColumnName column;
  bool is_prefix;
};

struct Predicate {
  std::optional<ColumnName> column;  // none for ROW, KEY and VALUE
  Words words;
  bool is_inverted = false;

  // `version` is null when the column, or the row, is missing.
  bool passes(const Versions::value_type* version) const;
};

struct Clauses {
  Clauses(const Words& words, size_t start, bool takes_values = false);

  bool has(const std::string& keyword) const { return options.contains(keyword); }
  int64_t number(const std::string& keyword, int64_t otherwise) const;

  bool groups_by_time() const;
  bool selects_row(const std::string& key) const;
  bool selects_column(const ColumnName& column) const;
  bool selects_time(int64_t timestamp) const { return timestamp >= earliest && timestamp <= latest; }
  // The deadline that EX, PX or PXAT gives, or -1.
  int64_t deadline(int64_t now) const;

  using Options = std::map<std::string, std::string>;
  Options options;                  // flags have an empty value
  std::vector<Selector> selectors;  // for CPUT, those of DEL
  std::map<ColumnName, std::string> values;
  std::vector<std::vector<Predicate>> predicates;  // one of each must pass
  std::vector<Predicate> value_tests;
  std::vector<Options> row_groups;  // the row clauses before each UNION, and after the last
  Words changes;                    // of CMUTATE: three words each
  std::vector<Words> group_keys;
  std::vector<Words> aggregates;
  int64_t earliest = 0;
  int64_t latest = INT64_MAX;
};

}  // namespace cellar::model

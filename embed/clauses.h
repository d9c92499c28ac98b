#pragma once

#include <cellar/v1/aggregates.h>
#include <cellar/v1/cells.h>

#include "engine/tables/table_clauses.h"

namespace cellar::v1::detail {

// Turns the API's options into the clauses of the command that means the same, so that both obey one set of rules.
// Everything is copied. Each function throws what it finds wrong.
class Clauses {
 public:
  explicit Clauses(TableClauses& into) : into_(into) {}

  Clauses& add(const Selection& selection);
  Clauses& add(const Range& range);
  Clauses& add(const ReadOptions& options);
  Clauses& add(const ScanOptions& options);
  Clauses& add(const PutOptions& options);
  Clauses& add(const CountOptions& options);
  Clauses& add(const std::vector<Aggregate>& aggregates, const AggregateOptions& options);
  // It borrows their operands.
  Clauses& add(const std::vector<Mutation>& mutations);
  Clauses& add(Expiry expiry);
  // `keyword` is kIf or kWhere.
  Clauses& add(const Conditions& conditions, Keyword keyword);
  TableClauses& finish();

 private:
  void flag(Keyword word, bool given = true) { into_.given |= given ? keywords({word}) : 0; }
  void text(Keyword word, const std::optional<std::string>& value);
  void number(Keyword word, int64_t value);
  void count(Keyword word, std::string_view name, uint64_t value);
  void timestamp(Keyword word, std::optional<Timestamp> value);
  void add_bounds(const Range& range);
  void add_values(const ValueTests& tests);
  GroupKey key_for(const GroupBy& by);
  // It leaves out the column.
  Predicate predicate_for(const Condition::Test& test, Keyword keyword);

  TableClauses& into_;
};

}  // namespace cellar::v1::detail

#pragma once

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
  Predicate test_for(const Condition& condition);

  TableClauses& into_;
};

}  // namespace cellar::v1::detail

#pragma once

#include <cellar/v1/cells.h>

#include "engine/cells/table_clauses.h"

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
  Clauses& add(const Conditions& conditions, Word keyword);
  TableClauses& finish();

 private:
  void flag(Word word, bool given = true) { into_.given |= given ? words({word}) : 0; }
  void text(Word word, const std::optional<std::string>& value);
  void number(Word word, int64_t value);
  void count(Word word, std::string_view name, uint64_t value);
  void timestamp(Word word, std::optional<Timestamp> value);
  Test test_for(const Condition& condition);

  TableClauses& into_;
};

}  // namespace cellar::v1::detail

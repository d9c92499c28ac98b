#pragma once

#include <optional>
#include <span>

#include "tools/sqlite/catalog.h"

namespace cellar::tools {

using Tokens = std::span<const std::string_view>;

// The runs of tokens between those separators that no parenthesis encloses.
std::vector<Tokens> split_tokens(Tokens tokens, std::string_view separator);
bool names_key(std::string_view token);

// A statement that reads one table's wide form once: SELECT results FROM table [WHERE ...] rest. SQLite shows a virtual
// table neither an OR nor an aggregate, so for these the text itself is read. It borrows the tokens and the layout.
struct SimpleSelect {
  // Nothing for any other statement. SQLite must have prepared it, so that it is well formed and its table is typed.
  static Result<std::optional<SimpleSelect>> read(Tokens tokens, Catalog& catalog);

  // Null unless the token spells a column's name exactly.
  const SqlColumn* column(std::string_view token) const;

  std::string table;  // on the server
  const Layout* layout = nullptr;
  Tokens results;
  Tokens rest;  // from GROUP BY, HAVING, ORDER BY or LIMIT on

  // The parts of its WHERE that the server can decide just as SQLite would, as WHERE clauses and as row clauses.
  Words tests;
  Words bounds;
  bool is_fully_decided = true;  // by those
};

}  // namespace cellar::tools

#include "tools/sqlite/execution.h"

#include <algorithm>

#include "base/text.h"
#include "tools/sqlite/tokens.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {
namespace {

// One column of a statement's rows, without the NULLs.
Result<Words> texts_from(sqlite3* database, const std::string& sql, int column) {
  const OwnStatement statement = CELLAR_TRY(prepare_own(database, sql));
  Words texts;
  for (int code; (code = sqlite3_step(statement.get())) != SQLITE_DONE;) {
    if (code != SQLITE_ROW) return error("{}", sqlite3_errmsg(database));
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
    if (text != nullptr) texts.emplace_back(text);
  }
  return texts;
}

}  // namespace

Execution::Running Execution::running_statements() const {
  Running running;
  for (sqlite3_stmt* each = nullptr; (each = sqlite3_next_stmt(database_, each)) != nullptr;) {
    if (sqlite3_stmt_busy(each) != 0) running.emplace_back(each, sqlite3_stmt_status(each, SQLITE_STMTSTATUS_RUN, 0));
  }
  return running;
}

Status Execution::read_sql() {
  if (has_read_sql_) return {};
  const auto read = [&](std::string_view sql) {
    const std::vector<std::string_view> tokens = sql_tokens(sql);
    may_collate_ |= std::any_of(tokens.begin(), tokens.end(), [](auto token) { return same_word(token, "COLLATE"); });
    has_row_value_in_ |= tools::has_row_value_in(tokens);
  };
  for (const auto& [statement, run] : running_statements()) {
    if (const char* sql = sqlite3_sql(statement)) read(sql);
  }
  for (const std::string& name : CELLAR_TRY(texts_from(database_, "PRAGMA database_list", 1))) {
    const std::string query = fmt::format("SELECT sql FROM {}.sqlite_master", quoted_name(name));
    for (const std::string& sql : CELLAR_TRY(texts_from(database_, query, 0))) {
      has_schema_ = true;
      read(sql);
    }
  }
  has_read_sql_ = true;
  return {};
}

Result<bool> Execution::may_collate() {
  CELLAR_TRY(read_sql());
  return may_collate_;
}

Result<bool> Execution::has_ordinary_tables() {
  CELLAR_TRY(read_sql());
  return has_schema_;
}

Result<bool> Execution::has_row_value_in() {
  CELLAR_TRY(read_sql());
  return has_row_value_in_;
}

Result<const AutomaticIndex*> Execution::automatic_index(int column) {
  if (const auto known = indexes_.find(column); known != indexes_.end()) return &known->second;
  const bool is_key = column == kKeyColumn;
  ScanRequest request{.table = table_.name, .keys_only = is_key, .first_page = SIZE_MAX};
  if (is_key) {
    request.rows = {"FROM", std::string(kNumbersFrom), "BEFORE", std::string(kNumbersBefore)};
  } else {
    request.columns = {table_.column(column).name};
  }
  const bool keeps_text = !is_key && table_.column(column).type == ColumnType::kText;
  AutomaticIndex index;
  CELLAR_TRY(for_each_row(catalog_.client(), std::move(request), [&](const Row& row) -> Status {
    const std::string& value = is_key ? row.key : row.cells[0].value;
    if (keeps_text) index.by_text.emplace(value, row.key);
    if (const auto number = CELLAR_TRY(numbers_.read(value))) index.by_number.emplace(*number, row.key);
    return {};
  }));
  return &(indexes_[column] = std::move(index));
}

}  // namespace cellar::tools

// SQL and commands that a person has typed, or that a page has made from a form.
#include "tools/sql/query.h"

#include <sqlite3.h>

#include <algorithm>

#include "base/text.h"
#include "tools/console/api/handlers.h"
#include "tools/console/core/client_pool.h"
#include "tools/console/core/command_policy.h"
#include "tools/console/core/escapes.h"
#include "tools/console/core/reply_layout.h"

namespace cellar::tools::console {
namespace {

// Fails once the grid is full, since that is the way to stop a statement.
class GridWriter final : public ResultWriter {
 public:
  GridWriter(sqlite3_stmt* statement, ResultGrid& grid)
      : statement_(statement), grid_(grid), fields_(static_cast<size_t>(sqlite3_column_count(statement))) {}

  Status add_row() override {
    for (size_t i = 0; i < fields_.size(); ++i) fields_[i] = field(static_cast<int>(i));
    grid_.add(fields_);
    return grid_.is_full() ? error("the grid is full") : Status();
  }
  Status finish() override { return {}; }

 private:
  ResultGrid::Field field(int column) const {
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
    return std::string_view(bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column)));
  }

  sqlite3_stmt* statement_;
  ResultGrid& grid_;
  std::vector<ResultGrid::Field> fields_;
};

// The answer that stands in place of running the command, if there is one.
Result<std::optional<Answer>> objection_to(const Verdict& verdict, const ApiCall& request) {
  if (verdict.effect == Effect::kReads) return std::nullopt;
  std::string name = upper_case(verdict.name);
  std::replace(name.begin(), name.end(), '|', ' ');
  if (!request.may_write) {
    return Answer::failure(kForbidden, fmt::format("the console is read-only; to run {}, start it with --write", name));
  }
  if (CELLAR_TRY(request.parameters.flag("csv"))) {
    return Answer::failure(kBadRequest, fmt::format("only a read gives CSV, and {} is not one", name));
  }
  if (CELLAR_TRY(request.parameters.flag("only-read")))
    return Answer::failure(kNeedsConfirming, name + " is not a read");
  const bool is_confirmed = CELLAR_TRY(request.parameters.flag("confirmed"));
  if (verdict.effect == Effect::kAdds || is_confirmed) return std::nullopt;
  const bool is_write = verdict.effect == Effect::kMayDiscard;
  return Answer::failure(kNeedsConfirming,
                         name + (is_write ? " can discard data" : " can affect the server and its data"));
}

}  // namespace

Result<Answer> run_sql(const ApiCall& request) {
  ResultGrid grid(CELLAR_TRY(request.parameters.flag("csv")));
  size_t statements = 0;
  const auto writer = [&](sqlite3_stmt* statement, const Words& headings) {
    ++statements;
    grid.start(headings);
    return std::make_unique<GridWriter>(statement, grid);
  };
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(kPatienceSeconds);
  const auto is_late = [&] { return std::chrono::steady_clock::now() > deadline; };
  const Status ran = run_statements(request.client, request.parameters.text("query"), {writer, is_late});
  if (!ran && !grid.is_full()) {
    return is_late() ? error("the query took over {} seconds; cellar sql has no limit", kPatienceSeconds) : ran;
  }
  if (statements != 1) return error("run one SQL statement at a time");
  return std::move(grid).finish({{"reads", true}, {"cursor", ""}});
}

Result<Answer> run_command(const ApiCall& request) {
  const Words command = CELLAR_TRY(words_of(request.parameters.text("query")));
  const Verdict verdict = CELLAR_TRY(judge_command(request.client, command));
  if (std::optional<Answer> objection = CELLAR_TRY(objection_to(verdict, request))) return std::move(*objection);
  CELLAR_TRY(select_database(request));
  ResultGrid grid(CELLAR_TRY(request.parameters.flag("csv")));
  const Result<Reply> reply = call(request.client, command);
  if (!reply && verdict.effect != Effect::kReads && !reply.status().message().starts_with("the server replied")) {
    return error("there was no reply, so the command may or may not have run: {}", reply.status().message());
  }
  CELLAR_TRY(reply.status());
  const std::string cursor = lay_out_reply(verdict.name, command, *reply, grid);
  return std::move(grid).finish({{"reads", verdict.effect == Effect::kReads}, {"cursor", cursor}});
}

}  // namespace cellar::tools::console

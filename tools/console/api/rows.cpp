// A table's rows, a row's columns, a column's versions and one value. Each list is read a page at a time.
#include <algorithm>

#include "base/text.h"
#include "tools/console/api/handlers.h"
#include "tools/console/core/escapes.h"

namespace cellar::tools::console {
namespace {

constexpr int64_t kRowsInPage = 50;
constexpr int64_t kMostRowsInPage = 1000;
constexpr size_t kColumnsInGrid = 40;
constexpr size_t kColumnsInPage = 100;
constexpr int64_t kVersionsInPage = 25;
constexpr int64_t kMostVersionsInPage = 20'000;

// For each of these parameters that is given, adds its keyword and its bytes to the command.
Status add_clauses(const Parameters& parameters, std::initializer_list<std::pair<const char*, const char*>> keywords,
                   Words& command) {
  for (const auto& [name, keyword] : keywords) {
    if (!parameters.has(name)) continue;
    std::string value = CELLAR_TRY(parameters.bytes(name));
    command.insert(command.end(), {keyword, std::move(value)});
  }
  return {};
}

// A command's name, and then the bytes of parameters that must be given.
Result<Words> command_with(const char* name, const Parameters& parameters, std::initializer_list<const char*> needed) {
  Words command = {name};
  for (const char* parameter : needed) command.push_back(CELLAR_TRY(parameters.required(parameter)));
  return command;
}

// The scan, but for its COUNT and CURSOR.
Result<Words> scan_command(const Parameters& parameters) {
  Words command = CELLAR_TRY(command_with("CSCAN", parameters, {"table"}));
  CELLAR_TRY(add_clauses(parameters,
                         {{"prefix", "PREFIX"},
                          {"from", "FROM"},
                          {"before", "BEFORE"},
                          {"domain", "DOMAIN"},
                          {"family", "FAMILY"},
                          {"by", "BY"}},
                         command));
  const Words clauses = CELLAR_TRY(words_of(parameters.text("clauses")));
  command.insert(command.end(), clauses.begin(), clauses.end());
  if (CELLAR_TRY(parameters.flag("reverse"))) command.emplace_back("REV");
  // One more than is shown, to tell whether there are more.
  const auto is_limit = [](const std::string& word) { return same_word(word, "COLLIMIT"); };
  if (std::none_of(clauses.begin(), clauses.end(), is_limit)) {
    command.insert(command.end(), {"COLLIMIT", std::to_string(kColumnsInGrid + 1)});
  }
  return command;
}

// A row is [key, cells], or with KEYSONLY among the clauses, its key.
Json row_json(const Reply& row) {
  const bool has_cells = row.type == Reply::Type::kArray;
  const std::span<const Reply> cells = has_cells ? row.elements.at(1).elements : row.elements;
  return Json::object({{"key", Json::bytes(has_cells ? row.elements[0].text : row.text)},
                       {"cells", cells_json(cells.first(std::min(cells.size(), kColumnsInGrid)))},
                       {"more", cells.size() > kColumnsInGrid}});
}

// Runs a CGET that asks for one cell more than `count`, to tell whether there is another page.
Result<Answer> page_of_cells(Client& client, const Words& command, size_t count) {
  const Reply reply = CELLAR_TRY(call(client, command));
  const std::span cells(reply.elements);
  return Json::object({{"command", command_line(command)},
                       {"cells", cells_json(cells.first(std::min(cells.size(), count)))},
                       {"more", cells.size() > count}});
}

}  // namespace

JsonList cells_json(std::span<const Reply> cells) {
  JsonList list;
  for (const Reply& cell : cells) {
    const std::vector<Reply>& parts = cell.elements;
    std::vector<Json::Member> members = {{"column", Json::bytes(parts.at(0).text)},
                                         {"time", parts.at(1).integer},
                                         {"value", Json::clipped(parts.at(2).text, kPreviewBytes)}};
    if (parts.size() > 3 && parts[3].integer >= 0) members.emplace_back("deadline", parts[3].integer);
    list.push_back(Json::object(members));
  }
  return list;
}

Result<Answer> get_rows(const ApiCall& request) {
  const Words scan = CELLAR_TRY(scan_command(request.parameters));
  const auto count =
      static_cast<size_t>(CELLAR_TRY(request.parameters.number("count", kRowsInPage, 1, kMostRowsInPage)));
  std::string cursor = request.parameters.text("cursor");
  std::string shown;
  JsonList rows;
  const auto deadline = std::chrono::steady_clock::now() + kTimeToFillPage;
  do {
    Words command = scan;
    command.insert(command.end(), {"COUNT", std::to_string(count - rows.size())});
    if (!cursor.empty()) command.insert(command.end(), {"CURSOR", cursor});
    if (shown.empty()) shown = command_line(command);
    const Reply page = CELLAR_TRY(call(request.client, command));
    for (const Reply& row : page.elements.at(1).elements) rows.push_back(row_json(row));
    cursor = page.elements[0].text == "0" ? "" : page.elements[0].text;
  } while (!cursor.empty() && rows.size() < count && std::chrono::steady_clock::now() < deadline);
  return Json::object({{"command", shown}, {"rows", rows}, {"cursor", cursor}});
}

Result<Answer> get_row(const ApiCall& request) {
  Words command = CELLAR_TRY(command_with("CGET", request.parameters, {"table", "key"}));
  CELLAR_TRY(add_clauses(request.parameters, {{"after", "COLAFTER"}}, command));
  if (!request.parameters.has("after")) CELLAR_TRY(add_clauses(request.parameters, {{"from", "COLFROM"}}, command));
  command.insert(command.end(), {"COLLIMIT", std::to_string(kColumnsInPage + 1), "WITHEXPIRY"});
  return page_of_cells(request.client, command, kColumnsInPage);
}

Result<Answer> get_versions(const ApiCall& request) {
  Words command = CELLAR_TRY(command_with("CGET", request.parameters, {"table", "key", "column"}));
  CELLAR_TRY(add_clauses(request.parameters, {{"until", "UNTIL"}}, command));
  const int64_t count = CELLAR_TRY(request.parameters.number("count", kVersionsInPage, 1, kMostVersionsInPage));
  command.insert(command.end(), {"VERSIONS", std::to_string(count + 1)});
  return page_of_cells(request.client, command, static_cast<size_t>(count));
}

Result<Answer> get_value(const ApiCall& request) {
  Words command = CELLAR_TRY(command_with("CGET", request.parameters, {"table", "key", "column"}));
  CELLAR_TRY(add_clauses(request.parameters, {{"time", "TS"}}, command));
  Reply cells = CELLAR_TRY(call(request.client, command));
  if (cells.elements.empty()) return error("that version is no longer stored");
  std::vector<Reply>& cell = cells.elements[0].elements;
  if (CELLAR_TRY(request.parameters.flag("download"))) {
    return Answer::download("application/octet-stream", std::move(cell.at(2).text));
  }
  return Json::object({{"column", Json::bytes(cell.at(0).text)},
                       {"time", cell.at(1).integer},
                       {"value", Json::clipped(cell.at(2).text, kViewBytes)}});
}

}  // namespace cellar::tools::console

#include "tools/console/api/api.h"

#include <algorithm>

#include "tools/console/api/handlers.h"
#include "tools/tables/definition.h"

namespace cellar::tools::console {
namespace {

struct Route {
  std::string_view path;
  Result<Answer> (*handler)(const ApiCall&);
  // It runs what a person typed, which could leave a connection in any state. So it takes only POST, and has a
  // connection to itself.
  bool is_query = false;
};

constexpr Route kRoutes[] = {
    {"/api/overview", get_overview}, {"/api/tables", get_tables},   {"/api/table", get_table},
    {"/api/changes", get_changes},   {"/api/rows", get_rows},       {"/api/row", get_row},
    {"/api/versions", get_versions}, {"/api/value", get_value},     {"/api/keys", get_keys},
    {"/api/key", get_key},           {"/api/balance", get_balance}, {"/api/what-if", get_what_if},
    {"/api/search", get_search},     {"/api/sql", run_sql, true},   {"/api/command", run_command, true},
};

}  // namespace

Status Api::check_server() {
  const std::unique_ptr<Client> client = CELLAR_TRY(clients_.connect());
  // Any name will do. Other refusals, such as LOADING or NOPERM, are for the pages to show.
  const Status found = TableDefinition::find(*client, "console").status();
  const auto says = [&](std::string_view part) { return found.message().find(part) != std::string_view::npos; };
  return says("the server replied") && !says("NOAUTH") && !says("DENIED") ? Status() : found;
}

Answer Api::answer(std::string_view path, bool is_post, const Parameters& parameters) {
  const Route* route =
      std::find_if(std::begin(kRoutes), std::end(kRoutes), [&](const Route& each) { return each.path == path; });
  if (route == std::end(kRoutes)) return Answer::failure(kNotFound, "the API has no such path");
  if (route->is_query && !is_post) return Answer::failure(kMethodNotAllowed, "a query must be sent with POST");

  // The connections in the pool stay in the database that they began in.
  const bool is_pooled = !route->is_query && !parameters.has("db");
  Result<std::unique_ptr<Client>> client = is_pooled ? clients_.take() : clients_.connect();
  if (!client) return Answer::failure(kServerUnreachable, client.status().message());
  Result<Answer> answered = route->handler({**client, parameters, clients_.server(), may_write_});
  // After a failure, replies may still be due, so the connection is closed.
  if (!answered) return Answer::failure(kBadRequest, answered.status().message());
  if (is_pooled) clients_.give_back(std::move(*client));
  return std::move(*answered);
}

}  // namespace cellar::tools::console

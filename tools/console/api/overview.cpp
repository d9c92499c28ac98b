// The server's health, which every open page asks for every two seconds.
#include "base/text.h"
#include "tools/console/api/handlers.h"
#include "tools/console/core/escapes.h"

namespace cellar::tools::console {
namespace {

constexpr std::string_view kSlowCommandsShown = "20";

// An error reply is no failure here: a user may lack the right to one part, and still see the rest.
Result<Reply> ask(Client& client, std::initializer_list<std::string_view> words) {
  CELLAR_TRY(client.send({words.begin(), words.size()}));
  return client.receive();
}

Json info_json(std::string_view info) {
  std::vector<Json::Member> fields;
  for (const std::string_view line : split(info, "\r\n")) {
    const size_t colon = line.find(':');
    if (colon != std::string_view::npos) fields.emplace_back(line.substr(0, colon), line.substr(colon + 1));
  }
  return Json::object(fields);
}

JsonList slow_log_json(const Reply& log) {
  JsonList entries;
  for (const Reply& entry : log.elements) {
    const std::vector<Reply>& parts = entry.elements;
    Words command;
    for (const Reply& word : parts.at(3).elements) command.push_back(word.text);
    entries.push_back(Json::object({{"id", parts[0].integer},
                                    {"second", parts[1].integer},
                                    {"micros", parts[2].integer},
                                    {"command", command_line(command)},
                                    {"client", parts.at(4).text}}));
  }
  return entries;
}

}  // namespace

Result<Answer> get_overview(const ApiCall& request) {
  std::vector<Json::Member> overview = {
      {"server", request.server.name()}, {"database", request.server.database}, {"write", request.may_write}};
  std::vector<Json::Member> refusals;
  const auto add = [&](std::string_view part, const Reply& reply, Json json) {
    const bool is_refused = reply.type == Reply::Type::kError;
    if (is_refused) refusals.emplace_back(part, printable(reply.text, 300));
    overview.emplace_back(part, is_refused ? Json() : std::move(json));
  };

  const Reply info = CELLAR_TRY(ask(request.client, {"INFO"}));
  add("info", info, info_json(info.text));
  const Reply slow = CELLAR_TRY(ask(request.client, {"SLOWLOG", "GET", kSlowCommandsShown}));
  add("slow", slow, slow_log_json(slow));
  const bool is_cluster = info.text.find("\ncluster_enabled:1") != std::string::npos;
  const Reply cluster = is_cluster ? CELLAR_TRY(ask(request.client, {"CLUSTER", "STATUS"})) : Reply();
  add("cluster", cluster, is_cluster ? Json(cluster.text) : Json());
  overview.emplace_back("refused", Json::object(refusals));
  return Json::object(overview);
}

}  // namespace cellar::tools::console

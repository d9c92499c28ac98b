// Redis's keys, and what each holds.
#include <algorithm>
#include <limits>

#include "base/text.h"
#include "tools/console/api/handlers.h"
#include "tools/console/core/escapes.h"
#include "tools/console/core/reply_layout.h"

namespace cellar::tools::console {
namespace {

constexpr size_t kKeysInPage = 50;
constexpr int64_t kElementsInPage = 100;

// The command that counts what a key of each type holds.
constexpr std::pair<std::string_view, std::string_view> kLengthCommands[] = {
    {"string", "STRLEN"}, {"list", "LLEN"}, {"hash", "HLEN"}, {"set", "SCARD"}, {"zset", "ZCARD"}, {"stream", "XLEN"}};

// Each key with its type, the milliseconds that it has left, and its bytes. What a user may not ask for is null.
Result<JsonList> describe_keys(Client& client, const Words& keys) {
  for (const std::string_view key : keys) {
    CELLAR_TRY(client.send(std::vector<std::string_view>{"TYPE", key}));
    CELLAR_TRY(client.send(std::vector<std::string_view>{"PTTL", key}));
    CELLAR_TRY(client.send(std::vector<std::string_view>{"MEMORY", "USAGE", key}));
  }
  JsonList list;
  for (const std::string& key : keys) {
    std::vector<Json::Member> members = {{"key", Json::bytes(key)}};
    for (const std::string_view name : {"type", "ttl", "bytes"}) {
      const Reply reply = CELLAR_TRY(client.receive());
      const bool is_number = reply.type == Reply::Type::kInteger && reply.integer >= 0;
      members.emplace_back(name, reply.type == Reply::Type::kText ? Json(reply.text)
                                 : is_number                      ? Json(reply.integer)
                                                                  : Json());
    }
    list.push_back(Json::object(members));
  }
  return list;
}

struct KeyPage {
  Words command;
  std::string cursor;  // of the next page; empty for none
};

// A list or a sorted set, whose cursor is an index.
Result<KeyPage> read_by_index(const ApiCall& request, Words command, int64_t length, ResultGrid& grid) {
  const int64_t start = CELLAR_TRY(request.parameters.number("cursor", 0, 0, std::numeric_limits<int64_t>::max() / 2));
  const int64_t end = start + kElementsInPage;
  command.insert(command.begin() + 2, {std::to_string(start), std::to_string(end - 1)});
  lay_out_reply(lower_case(command[0]), command, CELLAR_TRY(call(request.client, command)), grid);
  return KeyPage{command, end < length ? std::to_string(end) : ""};
}

// A stream, whose cursor is the id of the last entry shown.
Result<KeyPage> read_entries(const ApiCall& request, const std::string& key, ResultGrid& grid) {
  const std::string after = request.parameters.text("cursor");
  const Words command = {"XRANGE", key,     after.empty() ? "-" : "(" + after,
                         "+",      "COUNT", std::to_string(kElementsInPage + 1)};
  Reply entries = CELLAR_TRY(call(request.client, command));
  const bool has_more = entries.elements.size() > kElementsInPage;
  if (has_more) entries.elements.pop_back();
  lay_out_reply("xrange", command, entries, grid);
  return KeyPage{command, has_more ? entries.elements.back().elements.at(0).text : ""};
}

Result<KeyPage> read_elements(const ApiCall& request, const std::string& key, std::string_view type, int64_t length,
                              ResultGrid& grid) {
  if (type == "list") return read_by_index(request, {"LRANGE", key}, length, grid);
  if (type == "zset") return read_by_index(request, {"ZRANGE", key, "WITHSCORES"}, length, grid);
  if (type == "stream") return read_entries(request, key, grid);
  const std::string cursor = request.parameters.has("cursor") ? request.parameters.text("cursor") : "0";
  const Words command = {type == "hash" ? "HSCAN" : "SSCAN", key, cursor, "COUNT", std::to_string(kElementsInPage)};
  const Reply page = CELLAR_TRY(call(request.client, command));
  return KeyPage{command, lay_out_reply(lower_case(command[0]), command, page, grid)};
}

}  // namespace

Status select_database(const ApiCall& request) {
  const int64_t database = CELLAR_TRY(request.parameters.number("db", request.server.database, 0, INT32_MAX));
  if (database == request.server.database) return {};
  return request.client.call({"SELECT", std::to_string(database)}).status();
}

Result<Answer> get_keys(const ApiCall& request) {
  CELLAR_TRY(select_database(request));
  Words command = {"SCAN", request.parameters.has("cursor") ? request.parameters.text("cursor") : "0", "COUNT",
                   std::to_string(kKeysInPage)};
  // A glob has escapes of its own, so it is passed as it was typed.
  if (request.parameters.has("match")) command.insert(command.end(), {"MATCH", request.parameters.text("match")});
  if (request.parameters.has("type")) command.insert(command.end(), {"TYPE", request.parameters.text("type")});
  const std::string shown = command_line(command);
  std::string& cursor = command[1];
  Words keys;
  const auto deadline = std::chrono::steady_clock::now() + kTimeToFillPage;
  do {
    const Reply page = CELLAR_TRY(call(request.client, command));
    for (const Reply& key : page.elements.at(1).elements) keys.push_back(key.text);
    cursor = page.elements[0].text;
  } while (cursor != "0" && keys.size() < kKeysInPage && std::chrono::steady_clock::now() < deadline);
  std::sort(keys.begin(), keys.end());
  const JsonList described = CELLAR_TRY(describe_keys(request.client, keys));
  return Json::object({{"command", shown}, {"keys", described}, {"cursor", cursor == "0" ? "" : cursor}});
}

Result<Answer> get_key(const ApiCall& request) {
  CELLAR_TRY(select_database(request));
  Client& client = request.client;
  const std::string key = CELLAR_TRY(request.parameters.bytes("key"));  // Redis allows an empty one
  const std::string type = CELLAR_TRY(client.call({"TYPE", key})).text;
  const auto* counter = std::find_if(std::begin(kLengthCommands), std::end(kLengthCommands),
                                     [&](const auto& each) { return each.first == type; });
  if (counter == std::end(kLengthCommands)) return error("there is no key '{}'", printable(key));
  if (CELLAR_TRY(request.parameters.flag("download"))) {
    return Answer::download("application/octet-stream", CELLAR_TRY(client.call({"GET", key})).text);
  }
  const int64_t length = CELLAR_TRY(client.call({counter->second, key})).integer;
  const int64_t ttl = CELLAR_TRY(client.call({"PTTL", key})).integer;
  std::vector<Json::Member> about = {{"type", type}, {"length", length}, {"ttl", ttl < 0 ? Json() : Json(ttl)}};

  ResultGrid grid(false);
  KeyPage page{{"GETRANGE", key, "0", std::to_string(kViewBytes - 1)}};
  if (type == "string") {
    const Reply start = CELLAR_TRY(call(client, page.command));
    about.emplace_back("value", Json::clipped(start.text, kViewBytes, static_cast<size_t>(length)));
  } else {
    page = CELLAR_TRY(read_elements(request, key, type, length, grid));
  }
  about.insert(about.end(), {{"command", command_line(page.command)}, {"cursor", page.cursor}});
  return std::move(grid).finish(std::move(about));
}

}  // namespace cellar::tools::console

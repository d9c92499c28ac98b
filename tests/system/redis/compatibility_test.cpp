#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/number.h"
#include "base/text.h"
#include "tests/support/server.h"

namespace cellar::test {
namespace {

using Json = nlohmann::json;

// The suite splits at spaces, and " turns that off and on.
Request words_of(const std::string& line) {
  Request words(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ' ' && !quoted) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

// Undoes \xNN, and escapes such as \n.
std::string unescaped(std::string_view line) {
  constexpr std::string_view kLetters = "abnrt";
  std::string bytes;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] != '\\') {
      bytes += line[i];
    } else if (line[++i] == 'x') {
      bytes += static_cast<char>(std::stoi(std::string(line.substr(i + 1, 2)), nullptr, 16));
      i += 2;
    } else {
      const size_t known = kLetters.find(line[i]);
      bytes += known != std::string_view::npos ? "\a\b\n\r\t"[known] : line[i];
    }
  }
  return bytes;
}

// Takes the wanted text for each number that is within 0.01 of it.
void forgive_roundings(Json& found, const Json& wanted) {
  if (found.is_string() && wanted.is_string()) {
    const std::optional<double> ours = parse_double(found.get<std::string>());
    const std::optional<double> theirs = parse_double(wanted.get<std::string>());
    if (ours && theirs && std::abs(*ours - *theirs) <= 0.01) found = wanted;
  }
  if (!found.is_array() || !wanted.is_array()) return;
  for (size_t i = 0; i < std::min(found.size(), wanted.size()); ++i) forgive_roundings(found[i], wanted[i]);
}

Json to_json(const Value& reply) {
  if (reply.is_null()) return nullptr;
  if (reply.type == ':') return reply.integer();
  if (reply.type != '*') return reply.text;
  Json elements = Json::array();
  for (const Value& element : reply.elements) elements.push_back(to_json(element));
  return elements;
}

Json with_innermost_sorted(Json value) {
  if (!value.is_array()) return value;
  for (Json& element : value) element = with_innermost_sorted(element);
  if (std::none_of(value.begin(), value.end(), [](const Json& element) { return element.is_array(); })) {
    std::sort(value.begin(), value.end());
  }
  return value;
}

void run_case(const TestServer& server, const Json& one) {
  Client client = server.connect();
  REQUIRE(client("FLUSHALL") == "+OK");
  Json replies = Json::array();
  Json expected = Json::array();
  for (const Json& line : one["command"]) {
    const Value reply = client.call(
        words_of(one.contains("command_binary") ? unescaped(line.get<std::string>()) : line.get<std::string>()));
    const Json& wanted = one["result"][replies.size()];
    const bool sorts = one.value("sort_result", false);
    replies.push_back(sorts ? with_innermost_sorted(to_json(reply)) : to_json(reply));
    expected.push_back(sorts ? with_innermost_sorted(wanted) : wanted);
  }
  if (one.contains("float_result")) forgive_roundings(replies, expected);
  INFO(one["command"].dump());
  CHECK(replies.dump() == expected.dump());
}

TEST_CASE("every case of the resp-compatibility suite passes") {
  const auto path = shared_data("resp-compatibility.json");
  if (!path) return;
  const TestServer server;
  size_t cases = 0;
  for (const Json& one : Json::parse(read_file(*path))) {
    if (one.contains("skipped") || one.value("tags", "") == "cluster") continue;
    run_case(server, one);
    ++cases;
  }
  CHECK(cases == 352);
}

TEST_CASE("the docs name each of Redis's commands that Cellar lacks") {
  const TestServer server;
  const TestServer redis({}, redis_program("redis-server"));
  const std::string ours = server.connect()("COMMAND LIST");
  const std::string docs = lower_case(read_file(source_path("docs/compatibility.md")));
  const auto is_named = [&](const std::string& name) { return contains(docs, "`" + name + "`"); };
  for (const Value& command : redis.connect().call({"COMMAND", "LIST"}).elements) {
    std::string name = lower_case(command.text);
    if (contains(ours, '"' + name + '"')) continue;
    const std::string container = name.substr(0, name.find('|'));
    std::replace(name.begin(), name.end(), '|', ' ');
    CAPTURE(name);
    CHECK((is_named(name) || (!contains(ours, '"' + container + '"') && is_named(container))));
  }
}

}  // namespace
}  // namespace cellar::test

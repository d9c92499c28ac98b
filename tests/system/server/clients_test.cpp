// The server as real clients see it: hiredis, redis-cli, and the examples in the manual.
#include <hiredis/hiredis.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <sstream>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

using namespace std::literals;

Request lines_of(const std::string& text) {
  Request lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

std::string redis_cli(const TestServer& server) { return "redis-cli -p " + std::to_string(server.port()); }

std::string shell(const std::string& command, std::string_view input = {}) {
  const Finished finished = run({"bash", "-c", command}, input);
  return finished.out + finished.err;
}

TEST_CASE("hiredis stores, reads and scans versioned rows of any bytes") {
  TestServer server;
  const std::unique_ptr<redisContext, decltype(&redisFree)> context(redisConnect("127.0.0.1", server.port()),
                                                                    redisFree);
  REQUIRE(context->err == 0);
  const auto call = [&](const char* format, auto... arguments) {
    auto* reply = static_cast<redisReply*>(redisCommand(context.get(), format, arguments...));
    REQUIRE(reply != nullptr);
    return std::unique_ptr<redisReply, decltype(&freeReplyObject)>(reply, freeReplyObject);
  };
  const auto text = [](const redisReply* reply) { return std::string(reply->str, reply->len); };
  const std::string bytes = "\0\r\n\xff"s;
  const int64_t first = call("CPUT web %b contents: old", bytes.data(), bytes.size())->integer;
  const int64_t second =
      call("CPUT web %b contents: %b", bytes.data(), bytes.size(), bytes.data(), bytes.size())->integer;
  CHECK(second > first);
  CHECK(std::abs(first / 1'000'000 - std::time(nullptr)) < 600);
  CHECK(call("CPUT web www.cnn.com anchor:si.com CNN TS 9 URL")->integer == 9);

  const auto cells = call("CGET web %b VERSIONS ALL", bytes.data(), bytes.size());
  REQUIRE(cells->elements == 2);
  CHECK(cells->element[0]->element[1]->integer == second);
  CHECK(text(cells->element[0]->element[2]) == bytes);
  CHECK(text(cells->element[1]->element[2]) == "old");
  const auto page = call("CSCAN web REV");
  REQUIRE(page->element[1]->elements == 2);
  CHECK(text(page->element[1]->element[0]->element[0]) == "com.cnn.www");
  CHECK(text(page->element[1]->element[1]->element[0]) == bytes);
  CHECK(call("CVAL web nobody contents:")->type == REDIS_REPLY_NIL);
  CHECK(call("CGET web nobody contents")->type == REDIS_REPLY_ERROR);
}

// The key of a plain python.org URL, worked out apart from the server.
std::optional<std::string> python_org_key(std::string url) {
  url = url.substr(0, url.find('#')).substr(url.find("://") + 3);
  const size_t host_end = std::min(url.find_first_of("/?"), url.size());
  std::string host = "." + url.substr(0, host_end);
  std::transform(host.begin(), host.end(), host.begin(), [](unsigned char byte) { return std::tolower(byte); });
  if (!host.ends_with(".python.org")) return {};
  std::string key;
  for (; !host.empty(); host.resize(host.rfind('.'))) key += host.substr(host.rfind('.'));
  const std::string rest = url.substr(host_end);
  return key.substr(1) + (rest == "/" ? "" : rest.starts_with('?') ? "/" + rest : rest);
}

TEST_CASE("real URLs loaded through redis-cli come back by domain, in reversed order") {
  const auto path = shared_data("urls.txt");
  if (!path) return;
  std::set<std::string> expected;
  std::string commands;
  for (const std::string& url : lines_of(read_file(*path))) {
    if (const auto key = python_org_key(url)) expected.insert(*key);
    commands += encode({"CPUT", "web", url, "page:url", url, "URL"});
  }
  REQUIRE(expected.size() > 100);
  TestServer server;
  CHECK(contains(shell(redis_cli(server) + " --pipe", commands), "replies: 16203"));
  Request wanted = {"0"};
  wanted.insert(wanted.end(), expected.begin(), expected.end());
  const Request found = lines_of(shell(redis_cli(server) + " CSCAN web DOMAIN python.org KEYSONLY COUNT 20000"));
  const auto [left, right] = std::mismatch(found.begin(), found.end(), wanted.begin(), wanted.end());
  CHECK((left == found.end() ? "" : *left) == (right == wanted.end() ? "" : *right));
}

// In `pattern`, "..." stands for any text.
bool line_matches(std::string_view pattern, std::string_view line) {
  const size_t gap = pattern.find("...");
  if (gap == std::string_view::npos) return pattern == line;
  if (!line.starts_with(pattern.substr(0, gap))) return false;
  for (size_t rest = gap; rest <= line.size(); ++rest) {
    if (line_matches(pattern.substr(gap + 3), line.substr(rest))) return true;
  }
  return false;
}

struct Example {
  std::string command;
  Request output;
};

// The commands in a page's console blocks that start as one of `starts` does, each with the lines that follow it.
std::vector<Example> examples_in(const std::string& page, const Request& starts) {
  std::vector<Example> examples;
  bool in_console = false;
  bool in_example = false;
  for (const std::string& line : lines_of(page)) {
    if (line.starts_with("```")) in_console = line == "```console";
    if (line.starts_with("```") || line.starts_with("$ ")) {
      in_example = in_console && std::any_of(starts.begin(), starts.end(),
                                             [&](const std::string& start) { return line.starts_with("$ " + start); });
      if (in_example) examples.push_back({line.substr(2), {}});
    } else if (in_example) {
      examples.back().output.push_back(line);
    }
  }
  return examples;
}

// Runs a page's examples in `folder`, against an empty server, and returns their number.
size_t check_examples(const std::filesystem::path& page, const Request& starts, const std::string& folder) {
  const auto examples = examples_in(read_file(page), starts);
  if (examples.empty()) return 0;
  TestServer server;
  std::string prelude =
      fmt::format(R"(cd '{}'; redis-cli() {{ command {} --no-raw "$@"; }}; cellar() {{ '{}' -p {} "$@"; }}; )", folder,
                  redis_cli(server), program("cellar"), server.port());
  for (const auto& [command, expected] : examples) {
    INFO(page.filename() << ": " << command);
    // An example that names its own server is about a set-up that this test does not have.
    if (command.starts_with("redis-cli -") && !command.starts_with("redis-cli -3 ")) continue;
    // Each command has a shell of its own, so a variable that one sets is handed on.
    if (const size_t equals = command.find("=$("); equals < command.find(' ')) {
      prelude += shell(fmt::format("{}{}; declare -p {}", prelude, command, command.substr(0, equals)));
      continue;
    }
    const std::string output = shell(prelude + command);
    const Request lines = lines_of(output);
    INFO("printed:\n" << output);
    CHECK(std::equal(expected.begin(), expected.end(), lines.begin(), lines.end(), line_matches));
  }
  return examples.size();
}

TEST_CASE("the redis-cli examples in the manual print what it shows") {
  size_t count = 0;
  for (const char* folder : {".", "docs"}) {
    for (const auto& file : std::filesystem::directory_iterator(source_path(folder))) {
      if (file.path().extension() != ".md" || file.path().filename() == "tutorial.md") continue;
      count += check_examples(file.path(), {"redis-cli ", "cellar tables", "cellar scan ", "cellar changes "}, ".");
    }
  }
  CHECK(count > 20);
}

TEST_CASE("the tutorial's imports, queries and recipes print what it shows") {
  const auto orders = shared_data("online-retail.csv");
  if (!orders) return;
  const std::string folder = std::filesystem::path(*orders).parent_path();
  const Request starts = {"redis-cli ", "cellar import ", "cellar sql ", "cellar scan ", "cellar export ", "before="};
  CHECK(check_examples(source_path("docs/tutorial.md"), starts, folder) > 20);
}

}  // namespace
}  // namespace cellar::test

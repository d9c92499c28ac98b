#pragma once

#include "tests/support/server.h"

namespace cellar::test {

// A server, a connection to it, and the cellar program pointed at it.
struct Cellar {
  explicit Cellar(std::vector<std::string> flags = {}) : server(std::move(flags)) {}

  Finished tool(Request arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), {program("cellar"), "-p", std::to_string(server.port())});
    return run(arguments, input);
  }

  // The same, for a run that must succeed.
  Finished ok(const Request& arguments, std::string_view input = {}) const {
    Finished finished = tool(arguments, input);
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return finished;
  }

  // What a run that must fail says.
  std::string complaint(const Request& arguments, std::string_view input = {}) const {
    const Finished finished = tool(arguments, input);
    CHECK(finished.status == 1);
    return finished.err;
  }

  std::string sql(const std::string& query) const { return ok({"sql", "--csv", query}).out; }

  // Runs commands that must succeed.
  void given(const std::vector<std::string>& commands) {
    for (const std::string& command : commands) {
      const Value reply = client.call(split(command));
      INFO(command << ": " << reply.str());
      REQUIRE(!reply.is_error());
    }
  }

  // "key column=value column=value" for each row, a line each.
  std::string rows(const std::string& table) {
    std::string text;
    const Value page = client.call({"CSCAN", table});
    for (const Value& row : page[1].elements) {
      text += row[0].text;
      for (const Value& cell : row[1].elements) text += " " + cell[0].text + "=" + cell[2].text;
      text += '\n';
    }
    return text;
  }

  TestServer server;
  Client client = server.connect();
};

}  // namespace cellar::test

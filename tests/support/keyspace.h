#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/text.h"
#include "tests/support/conversation.h"

// For comparing Redis's types between servers of any make.
namespace cellar::test {

namespace detail {

// The strings of a reply in groups of `width`, sorted.
inline std::string sorted_text(const Value& reply, size_t width) {
  std::vector<std::string> groups(reply.elements.size() / width);
  for (size_t i = 0; i < reply.elements.size(); ++i) groups[i / width] += reply[i].str();
  std::sort(groups.begin(), groups.end());
  std::string text;
  for (const std::string& group : groups) text += group + " ";
  return text;
}

inline std::string hash_text(Commander& server, const std::string& key) {
  Value fields = server.call({"HGETALL", key});
  Request request = {"HPEXPIRETIME", key, "FIELDS", std::to_string(fields.elements.size() / 2)};
  for (size_t i = 0; i < fields.elements.size(); i += 2) request.push_back(fields[i].text);
  // A server that lacks the command gives no elements.
  const Value deadlines = server.call(request);
  for (size_t i = 0; i < deadlines.elements.size(); ++i) {
    if (deadlines[i].integer() > 0) fields.elements[2 * i + 1].text += " until " + deadlines[i].str();
  }
  return sorted_text(fields, 2);
}

// Versions of Redis print scores differently.
inline std::string sorted_set_text(Commander& server, const std::string& key) {
  const Value members = server.call({"ZRANGE", key, "0", "-1", "WITHSCORES"});
  std::string text;
  for (size_t i = 0; i < members.elements.size(); i += 2) {
    text += fmt::format("{}={} ", members[i].str(), std::strtod(members[i + 1].text.c_str(), nullptr) + 0.0);
  }
  return text;
}

// Times of delivery are left out.
inline std::string stream_text(Commander& server, const std::string& key) {
  const Value stream = server.call({"XINFO", "STREAM", key});
  std::string text = server.call({"XRANGE", key, "-", "+"}).str() + stream.field("last-generated-id").str();
  for (const Value& group : server.call({"XINFO", "GROUPS", key}).elements) {
    const std::string name = group.field("name").text;
    text += fmt::format("\n{} at {}:", name, group.field("last-delivered-id").text);
    for (const Value& entry : server.call({"XPENDING", key, name, "-", "+", "1000000"}).elements) {
      text += fmt::format(" {} {} {}", entry[0].text, entry[1].text, entry[3].str());
    }
  }
  return text;
}

}  // namespace detail

// Each key of each database, with its deadline and its value as text. It leaves database 0 selected.
inline std::map<std::string, std::string> keyspace_of(Commander& server) {
  std::map<std::string, std::string> all;
  for (int database = 15; database >= 0; --database) {
    server.call({"SELECT", std::to_string(database)});
    for (const Value& name : ask(server, "KEYS *").elements) {
      const std::string& key = name.text;
      const std::string type = server.call({"TYPE", key}).text;
      const std::string value = type == "string" ? server.call({"GET", key}).str()
                                : type == "list" ? server.call({"LRANGE", key, "0", "-1"}).str()
                                : type == "set"  ? detail::sorted_text(server.call({"SMEMBERS", key}), 1)
                                : type == "hash" ? detail::hash_text(server, key)
                                : type == "zset" ? detail::sorted_set_text(server, key)
                                                 : detail::stream_text(server, key);
      all[fmt::format("{} {}", database, key)] =
          fmt::format("{} until {}: {}", type, server.call({"PEXPIRETIME", key}).str(), value);
    }
  }
  return all;
}

// The first difference between two servers' keys; empty if there is none.
inline std::string key_difference(Commander& one, Commander& other) {
  auto ours = keyspace_of(one);
  auto theirs = keyspace_of(other);
  for (const auto& [key, value] : ours) theirs.try_emplace(key);
  for (const auto& [key, value] : theirs) {
    const std::string& own = ours[key];
    if (own == value) continue;
    const auto differs = std::mismatch(own.begin(), own.end(), value.begin(), value.end()).first - own.begin();
    const size_t from = std::max<ptrdiff_t>(differs, 40) - 40;
    return fmt::format("{}: {} against {}", printable(key), printable(own.substr(from)), printable(value.substr(from)));
  }
  return "";
}

// For CHECK_THAT, which then shows the difference.
inline auto is_none() { return Catch::Matchers::Equals(std::string()); }

// Gives the server the keys of tests/data/rdb, in every encoding. One that lacks a command goes without its effect, as
// do all for the last lines unless `is_recent`: those need Redis 7.4.
inline void write_sample_keys(Commander& server, bool is_recent = true) {
  const std::string lines = read_file(source_path("tests/data/rdb/commands.txt"));
  for (const std::string_view line : cellar::split(lines, "\n")) {
    if (line.empty() || (!is_recent && line.starts_with("HPEXPIREAT"))) break;
    server(line);
  }
  server("SELECT 0");
}

// Valkey's server, from the folder in CELLAR_VALKEY; or nothing, after skip().
inline std::optional<std::string> valkey_server() {
  if (const char* folder = std::getenv("CELLAR_VALKEY")) return fmt::format("{}/valkey-server", folder);
  skip("CELLAR_VALKEY does not name the folder of Valkey's programs");
  return std::nullopt;
}

}  // namespace cellar::test

#pragma once

#include <set>

#include "tests/support/conversation.h"

// For tests of replication. Those that wait return false if the wait was in vain.
namespace cellar::test {

// A field of INFO; empty if there is none.
inline std::string info_field(Commander& server, const std::string& name) {
  const std::string info = ask(server, "INFO").text;
  const size_t line = info.find("\n" + name + ":");
  if (line == std::string::npos) return "";
  const size_t start = line + name.size() + 2;
  return info.substr(start, info.find('\r', start) - start);
}

inline Request replica_of(int port, Request more_flags = {}) {
  more_flags.insert(more_flags.end(), {"--replicaof", "127.0.0.1", std::to_string(port)});
  return more_flags;
}

inline bool catches_up(Commander& replica, Commander& primary) {
  return eventually([&] {
    const std::string history = info_field(primary, "master_replid");
    const int64_t offset = std::stoll(info_field(primary, "master_repl_offset"));
    return info_field(replica, "master_link_status") == "up" && info_field(replica, "master_replid") == history &&
           std::stoll(info_field(replica, "slave_repl_offset")) >= offset;
  });
}

inline bool has_in_sync(Commander& primary, size_t replicas) {
  return eventually([&] { return info_field(primary, "in_sync_slaves") == std::to_string(replicas); });
}

// All that a client can learn of the tables and of database 0, as text.
inline std::string everything_in(Commander& server) {
  std::string text;
  for (const Value& table : ask(server, "CTABLE LIST").elements) {
    const Value definition = server.call({"CTABLE", "INFO", table.text});
    for (const char* field : {"name", "buckets", "salt", "families", "indexes"}) text += definition.field(field).str();
    std::string cursor = "0";
    do {
      const Value page = server.call({"CSCAN", table.text, "VERSIONS", "ALL", "COUNT", "1000", "CURSOR", cursor});
      text += page[1].str() + "\n";
      cursor = page[0].text;
    } while (cursor != "0");
  }
  std::set<std::string> keys;
  for (const Value& key : ask(server, "KEYS *").elements) keys.insert(key.text);
  for (const std::string& key : keys) {
    const std::string type = server.call({"TYPE", key}).text;
    const Request read = type == "string" ? Request{"GET", key}
                         : type == "list" ? Request{"LRANGE", key, "0", "-1"}
                         : type == "hash" ? Request{"HGETALL", key}
                         : type == "set"  ? Request{"SMEMBERS", key}
                         : type == "zset" ? Request{"ZRANGE", key, "0", "-1", "WITHSCORES"}
                                          : Request{"XRANGE", key, "-", "+"};
    text += fmt::format("{} {} {}\n", key, server.call(read).str(), server.call({"PEXPIRETIME", key}).str());
  }
  return text;
}

inline bool becomes_equal(Commander& replica, Commander& primary) {
  return catches_up(replica, primary) && everything_in(replica) == everything_in(primary);
}

}  // namespace cellar::test

#pragma once

#include <deque>

#include "tools/tables/definition.h"

namespace cellar::tools {

constexpr std::string_view kSourceSyntax =
    "redis[s]://[[user:]password@]host[:port][/database][?cacert=FILE&cert=FILE&cert-key=FILE&sni=NAME]";

// The server that keys are copied from, or the primaries of its cluster.
class MigrationSource {
 public:
  struct Shard {
    // Those that have keys.
    Result<std::vector<int64_t>> databases();

    std::string name;
    Client client;
  };

  // Reaches every shard, or fails. TLS uses the target's files, unless the endpoint names any.
  static Result<MigrationSource> connect(Endpoint endpoint, const TlsOptions& targets);

  std::deque<Shard>& shards() { return shards_; }
  // Fails if slots have moved or are moving, since a key may then have gone to a shard that had been read already.
  Status check_settled();

 private:
  struct SlotRange {
    auto operator<=>(const SlotRange&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0

    int64_t first;
    int64_t last;
    std::string host;  // of its primary; empty for that of the server which was asked
    int64_t port;
  };
  using Slots = std::vector<SlotRange>;

  // In order; nothing if the server is no part of a cluster.
  static Result<std::optional<Slots>> slots_of(Client& server);

  std::deque<Shard> shards_;
  std::optional<Client> seed_;  // of a cluster
  Slots slots_;
};

// Sends a command and returns its reply, which may be an error.
Result<Reply> reply_to(Client& server, const Words& command);
// The sum of the numbers that follow `label` in a section of INFO; nothing if the server refuses that command.
Result<std::optional<int64_t>> info_total(Client& server, const std::string& section, std::string_view label);
bool is_unknown_command(const Reply& reply);

}  // namespace cellar::tools

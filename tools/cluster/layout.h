#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/client/client.h"

namespace cellar::tools::cluster {

// What CLUSTER STATUS says. The fields have the names that docs/cluster.md gives them.
struct Layout {
  struct Node {
    std::string id;
    std::string address;
    std::string machine;
    std::string role;
    bool in_sync = false;
    bool up = false;
    bool draining = false;
    bool has_own_data = false;
    uint64_t lag = 0;
    uint64_t used_memory = 0;
    uint64_t maxmemory = 0;
  };
  struct Shard {
    // It serves, and each of its members that is running is in sync.
    bool is_settled() const;

    uint32_t id = 0;
    uint64_t epoch = 0;
    bool serving = false;
    size_t slots = 0;
    bool draining = false;
    std::vector<Node> nodes;  // its primary first
  };
  struct Move {
    uint32_t from = 0;
    uint32_t to = 0;
    size_t slots = 0;
  };

  static Result<Layout> fetch(Client& client);

  // Null for none.
  const Shard* shard(uint32_t id) const;
  // The shard of the node with that address, or whose id starts so. Null for none.
  const Shard* shard_of(std::string_view node) const;
  // For a terminal: a table of the nodes, and then whatever needs attention.
  std::string describe() const;
  // One line on what is under way.
  std::string progress() const;

  std::string json;
  std::string name;
  bool etcd = false;
  std::string etcd_failure;
  size_t copies = 0;
  bool balancing = false;
  std::string failure;
  std::vector<Shard> shards;
  std::vector<Node> spares;
  std::vector<Move> moves;
};

}  // namespace cellar::tools::cluster

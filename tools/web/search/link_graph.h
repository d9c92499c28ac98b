#pragma once

#include <deque>
#include <unordered_map>

#include "tools/client/client.h"

namespace cellar::tools::web {

// The rows of a Webtable and the links between them.
class LinkGraph {
 public:
  struct Node {
    std::string key;
    std::string linked_as;  // the URL in the first link to it
  };

  // A row that has nothing but meta:rank, and that nothing links to, is no longer a page, and is left out.
  static Result<LinkGraph> read(Client& client, const std::string& table);

  // PageRank with damping 0.85, where a page with no links shares its rank among all. The ranks add up to 1.
  std::vector<double> ranks() const;

  const std::deque<Node>& nodes() const { return nodes_; }
  size_t link_count() const { return links_.size(); }
  std::optional<uint32_t> find(std::string_view key) const;

 private:
  uint32_t add(std::string_view key);

  std::deque<Node> nodes_;  // never moved, since numbers_ points into them
  std::unordered_map<std::string_view, uint32_t> numbers_;
  std::vector<std::pair<uint32_t, uint32_t>> links_;  // from, to
};

}  // namespace cellar::tools::web

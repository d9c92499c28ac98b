#include "tools/web/search/link_graph.h"

#include <cmath>

#include "base/limits.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools::web {

Result<LinkGraph> LinkGraph::read(Client& client, const std::string& table) {
  LinkGraph graph;
  for (const char* side : {"COLBEFORE", "COLAFTER"}) {
    CELLAR_TRY(for_each_row(client, {.table = table, .columns = {side, "meta:rank"}, .keys_only = true}, [&](Row& row) {
      graph.add(row.key);
      return Status();
    }));
  }
  CELLAR_TRY(for_each_row(client, {.table = table, .columns = {"FAMILY", "link"}}, [&](Row& row) {
    const uint32_t from = graph.add(row.key);
    for (Cell& cell : row.cells) {
      const std::string_view key = std::string_view(cell.column).substr(std::string_view("link:").size());
      if (key.empty() || key.size() > limits::kRowKey) continue;
      const uint32_t to = graph.add(key);
      graph.links_.emplace_back(from, to);
      if (graph.nodes_[to].linked_as.empty()) graph.nodes_[to].linked_as = std::move(cell.value);
    }
    return Status();
  }));
  return graph;
}

std::optional<uint32_t> LinkGraph::find(std::string_view key) const {
  const auto found = numbers_.find(key);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

uint32_t LinkGraph::add(std::string_view key) {
  if (const auto number = find(key)) return *number;
  const auto number = static_cast<uint32_t>(nodes_.size());
  nodes_.push_back({.key = std::string(key)});
  numbers_.emplace(nodes_.back().key, number);
  return number;
}

std::vector<double> LinkGraph::ranks() const {
  constexpr double kDamping = 0.85;
  // Each round shrinks the change by the damping at least, so this takes no more than 150 rounds.
  constexpr double kSettled = 1e-10;
  const auto count = static_cast<double>(nodes_.size());
  std::vector<uint32_t> degrees(nodes_.size());
  for (const auto& [from, to] : links_) ++degrees[from];

  std::vector<double> ranks(nodes_.size(), 1 / count);
  std::vector<double> shares(nodes_.size());
  std::vector<double> next;
  for (double change = 1; change > kSettled; ranks.swap(next)) {
    double dangling = 0;
    for (size_t i = 0; i < ranks.size(); ++i) {
      if (degrees[i] == 0) {
        dangling += ranks[i];
      } else {
        shares[i] = kDamping * ranks[i] / degrees[i];
      }
    }
    next.assign(ranks.size(), (1 - kDamping + kDamping * dangling) / count);
    for (const auto& [from, to] : links_) next[to] += shares[from];
    change = 0;
    for (size_t i = 0; i < ranks.size(); ++i) change += std::abs(next[i] - ranks[i]);
  }
  return ranks;
}

}  // namespace cellar::tools::web

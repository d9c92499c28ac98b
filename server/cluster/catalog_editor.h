#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/catalog.h"
#include "engine/catalog/table_copy.h"
#include "server/acl/user.h"
#include "server/cluster/cluster.h"
#include "server/replication/link.h"

namespace cellar::cluster {

// The error for a write whose table or family could not be added.
Status not_defined(const Status& cause);

// Changes a cluster's tables, with the replies and the errors of a lone server. It is for an Operation's thread.
//
// A change is made by a swap of the table's record. Each primary then brings its own tables into line, and the change
// is *settled* once all have. A table has one such change at a time, so no shard can miss a step, such as a family that
// is dropped and added again.
class CatalogEditor {
 public:
  // Without a user, anything is permitted.
  CatalogEditor(Cluster& cluster, std::stop_token stop, std::shared_ptr<const User> user = nullptr)
      : cluster_(cluster), stop_(std::move(stop)), user_(std::move(user)) {}

  // Those that return a bool say whether there was something to do.
  Result<bool> create(const std::string& name, const SchemaChange& change);
  // `words` are the request's, which each shard checks against its rows. `rights` gives what the change needs.
  Status alter(const std::string& name, const SchemaChange& change, const std::vector<std::string>& words,
               FunctionRef<std::vector<ExtraRight>(const Schema*)> rights);
  Result<bool> drop(const std::string& name);
  Result<bool> truncate(const std::string& name);
  Status rename(const std::string& from, const std::string& to, bool replaces);
  Status copy(const CopyRequest& request);
  // The column is as users write it.
  Status create_index(const std::string& name, const std::string& column, bool is_numeric);
  Result<bool> drop_index(const std::string& name, const std::string& column);
  Status drop_all(FunctionRef<bool(const std::string& name)> may_drop);

  // Adds the table, or the families, that a write lacks, unless its definition has changed from `before` meanwhile. No
  // shard but the write's own need hear of that first.
  Status define(const std::string& name, const Schema& before, const Schema& wanted);
  // Puts in records for tables that have data already, or are about to be given it.
  Status add_all(const Catalog& catalog);
  // Waits until every shard has done all that the table's last change asked.
  Status settle(const std::string& name);
  // Makes a request of every shard's primary, and returns their answers.
  Result<std::vector<std::string>> ask_all(Link::Request request);

 private:
  using Plan = FunctionRef<Status(const View&, Change&)>;

  // Settles the tables, commits the plan's change, and settles them again.
  Status change(const std::vector<std::string>& names, Plan plan);
  Status wait_for_shards(const std::string& name = {});
  Status check_room_for_table(const View& view) const;
  Status check_history(const std::string& name, const TableRecord* before, int64_t seconds);
  Status publish_copy(const std::string& hidden, const std::string& name);

  Cluster& cluster_;
  std::stop_token stop_;
  std::shared_ptr<const User> user_;
};

}  // namespace cellar::cluster

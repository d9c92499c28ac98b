#pragma once

#include <map>
#include <optional>
#include <string>

#include "cluster/view.h"

// Works out changes to a cluster's layout from its records alone. A change that finds the records changed is not made,
// so any node may plan, and two that plan at once do no harm.

namespace cellar::cluster {

// One swap makes them all, and etcd limits its size.
constexpr size_t kMostShards = 120;

// What administrators ask for. Each fails if it cannot be done, and gives an empty change if there is nothing to do.

// With `from`, that node keeps its data and owns every slot.
Result<Change> plan_create(const View& view, size_t copies, const NodeId& from);
// It first makes new shards of the spare nodes.
Result<Change> plan_rebalance(const View& view);
Result<Change> plan_drain(const View& view, const NodeId& node);
Result<Change> plan_forget(const View& view, const NodeId& node);
Result<Change> plan_failover(const View& view, ShardId shard, bool accepts_loss);

// By its id, the start of that, or its address.
Result<NodeId> node_named(const View& view, std::string_view name);

// Whether it can still be finished.
bool is_open(const View& view, uint64_t move);
// A `failure` that trying again would not mend also ends the rebalance or the drain.
Change plan_abort(const View& view, uint64_t move, std::string_view failure = {});
Change plan_handover(const View& view, uint64_t move, const HandoverRecord& handover);

// The controller's next step toward what has been asked for, if there is one. `lost` are the nodes that have been away
// for long enough to be replaced.
Change plan_next_step(const View& view, const Members& lost, Timestamp now);

}  // namespace cellar::cluster

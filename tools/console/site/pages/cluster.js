// The overview's card on a cluster: its shards, their nodes' roles, and the slots that are moving.
import { h } from "../lib/dom.js";
import { counted, number, size, sum } from "../lib/format.js";
import { grid, numeric } from "../lib/grid.js";
import { badge, card, emptyState, meter } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Cluster, ClusterNode, Overview, Shard } from "../lib/types.js" */

/** @param {Cluster} cluster */
function clusterBadge({ etcd, balancing, failure, shards, spares, moves }) {
  if (shards.length === 0) return badge("warn", "Not created");
  const nodes = [...shards.flatMap((shard) => shard.nodes), ...spares];
  const leaderless = shards.filter((shard) => !shard.serving).length;
  const down = nodes.filter(({ up }) => !up).length;
  const behind = nodes.filter(({ role, in_sync }) => role === "replica" && !in_sync).length;
  if (leaderless > 0) return badge("bad", `${counted(leaderless, "shard")} without a primary`);
  if (!etcd) return badge("warn", "etcd is out of reach");
  if (down > 0) return badge("warn", `${counted(down, "node")} down`);
  if (behind > 0) return badge("warn", `${counted(behind, "replica")} behind`);
  if (balancing || moves.length > 0) return badge("accent", "Moving slots");
  return failure ? badge("warn", "A move was given up") : badge("good", "Healthy");
}

/**
 * @param {ClusterNode} node
 * @param {Shard} [shard]
 */
function stateBadge({ role, up, in_sync, draining, has_own_data }, shard) {
  if (!up) return badge("bad", "down");
  if (role === "primary" && !shard?.serving) return badge("bad", "not serving");
  if (role === "replica" && !in_sync) return badge("warn", "behind");
  if (has_own_data) return badge("warn", "has its own data");
  if (draining) return badge("accent", shard && shard.slots > 0 ? "draining" : "drained");
  return badge("good", role === "replica" ? "in sync" : "up");
}

/**
 * @param {ClusterNode} node
 * @param {Shard} [shard] None for a spare.
 * @returns {Child[]}
 */
function nodeCells(node, shard) {
  const { id, address, role, up, lag, used_memory, maxmemory } = node;
  const memory = maxmemory > 0 ? meter(used_memory / maxmemory, size(used_memory)) : size(used_memory);
  return [
    h("code", { title: id }, address),
    badge(role === "primary" ? "accent" : "plain", role),
    stateBadge(node, shard),
    up && role === "replica" && number(lag),
    up && memory,
  ];
}

/** @param {Cluster} cluster */
function nodeGrid({ shards, spares }) {
  const slots = sum(shards.map((shard) => shard.slots));
  const rows = shards.flatMap((shard) => {
    const named = [
      h("strong", { title: `Epoch ${shard.epoch}` }, `Shard ${shard.id}`),
      meter(shard.slots / slots, number(shard.slots)),
    ];
    if (shard.nodes.length === 0) return [[...named, "no nodes", "", "", "", ""]];
    return shard.nodes.map((node, place) => [...(place === 0 ? named : ["", ""]), ...nodeCells(node, shard)]);
  });
  rows.push(...spares.map((node, place) => [place === 0 && h("strong", {}, "Spares"), "", ...nodeCells(node)]));
  return grid(["Shard", numeric("Slots"), "Node", "Role", "State", numeric("Entries behind"), numeric("Memory")], rows);
}

/** @param {Cluster} cluster */
function notices({ etcd, etcd_failure, failure, shards }) {
  const texts = [
    shards.length === 0 && etcd && "The cluster has no shards yet. cellar cluster create forms them.",
    failure && `The last rebalance or drain was given up: ${failure}`,
    !etcd && `This may be out of date, and failovers must wait: ${etcd_failure}`,
  ];
  return texts.map((text) => text && h("p", { class: "failure" }, text));
}

/**
 * Nothing for a lone server.
 * @param {Overview} overview
 */
export function clusterCard({ cluster: status, refused }) {
  if (refused.cluster) return card("Cluster", null, emptyState("Not available", refused.cluster));
  if (!status) return null;
  /** @type {Cluster} */
  const cluster = JSON.parse(status);
  const moves = cluster.moves.map(({ from, to, slots }) =>
    h("li", {}, `Moving ${counted(slots, "slot")} from shard ${from} to shard ${to}`),
  );
  return card(
    "Cluster",
    [`${cluster.name} · ${counted(cluster.shards.length, "shard")}`, clusterBadge(cluster)],
    notices(cluster),
    nodeGrid(cluster),
    moves.length > 0 && h("footer", {}, h("ul", { class: "moves" }, moves)),
  );
}

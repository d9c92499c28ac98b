// The overview's card on a cluster: its shards, their nodes' roles, and the slots that are moving.
import { h } from "../lib/dom.js";
import { counted, number, size, sum } from "../lib/format.js";
import { grid, numeric } from "../lib/grid.js";
import { badge, card, emptyState, meter } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Cluster, ClusterNode, Overview } from "../lib/types.js" */

/** @param {Cluster} cluster */
function clusterBadge({ etcd, shards, spares, moves }) {
  const nodes = [...shards.flatMap((shard) => shard.nodes), ...spares];
  const leaderless = shards.filter((shard) => !shard.nodes.some(({ role, up }) => role === "primary" && up)).length;
  const down = nodes.filter(({ up }) => !up).length;
  const behind = nodes.filter(({ role, in_sync }) => role === "replica" && !in_sync).length;
  if (leaderless > 0) return badge("bad", `${counted(leaderless, "shard")} without a primary`);
  if (!etcd) return badge("warn", "etcd is out of reach");
  if (down > 0) return badge("warn", `${counted(down, "node")} down`);
  if (behind > 0) return badge("warn", `${counted(behind, "replica")} behind`);
  return moves.length > 0 ? badge("accent", "Moving slots") : badge("good", "Healthy");
}

/**
 * @param {ClusterNode} node
 * @returns {Child[]}
 */
function nodeCells({ id, address, role, up, in_sync, lag, used_memory, maxmemory }) {
  const isReplica = role === "replica";
  const state = !up
    ? badge("bad", "down")
    : isReplica && !in_sync
      ? badge("warn", "behind")
      : badge("good", isReplica ? "in sync" : "up");
  const memory = maxmemory > 0 ? meter(used_memory / maxmemory, size(used_memory)) : size(used_memory);
  return [
    h("code", { title: id }, address),
    badge(role === "primary" ? "accent" : "plain", role),
    state,
    up && isReplica && number(lag),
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
    return shard.nodes.map((node, place) => [...(place === 0 ? named : ["", ""]), ...nodeCells(node)]);
  });
  rows.push(...spares.map((node, place) => [place === 0 && h("strong", {}, "Spares"), "", ...nodeCells(node)]));
  return grid(["Shard", numeric("Slots"), "Node", "Role", "State", numeric("Entries behind"), numeric("Memory")], rows);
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
    nodeGrid(cluster),
    moves.length > 0 && h("footer", {}, h("ul", { class: "moves" }, moves)),
  );
}

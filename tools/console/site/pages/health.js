// The overview's cards on what a server holds, and how safe that is.
import { h } from "../lib/dom.js";
import { counted, duration, number, size, sum } from "../lib/format.js";
import { link } from "../lib/route.js";
import { badge, card, facts } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Info } from "../lib/types.js" */

/**
 * The fields of INFO whose names are a prefix and a number, such as db0, each taken apart at its commas.
 * @param {Info} info
 * @param {string} prefix
 * @returns {Record<string, string>[]}
 */
export function numberedFields(info, prefix) {
  return Object.entries(info)
    .filter(([name]) => new RegExp(`^${prefix}\\d+$`).test(name))
    .map(([name, text]) => ({
      number: name.slice(prefix.length),
      ...Object.fromEntries(text.split(",").map((pair) => pair.split("="))),
    }));
}

/** @param {Info} info */
export function dataCard(info) {
  const keys = sum(numberedFields(info, "db").map((database) => Number(database.keys)));
  return card(
    "Data",
    info.cluster_enabled === "1" && "on this node",
    facts([
      ["Tables", h("a", { href: link("tables") }, number(Number(info.tables)))],
      ["Rows", number(Number(info.table_rows))],
      ["Redis keys", h("a", { href: link("keys") }, number(keys))],
      ["Evicted", number(Number(info.evicted_keys))],
    ]),
  );
}

/** @param {Info} info */
function persistenceBadge(info) {
  if (info.loading === "1") return badge("warn", `Loading, ${number(Number(info.loading_loaded_perc))}%`);
  if (info.aof_last_write_status !== "ok") return badge("bad", "The log cannot be written");
  if (info.rdb_last_bgsave_status !== "ok") return badge("bad", "Snapshots are failing");
  return info.aof_enabled === "1" ? badge("good", "Healthy") : badge("warn", "No log");
}

/** @param {Info} info */
export function persistenceCard(info) {
  const age = Math.max(Math.floor(Number(info.server_time_usec) / 1e6) - Number(info.rdb_last_save_time), 0);
  const last = Number(info.rdb_saves) > 0 ? `${duration(age)} ago` : "none since the start";
  const hasLog = info.aof_enabled === "1";
  return card(
    "Persistence",
    persistenceBadge(info),
    facts([
      ["Log", hasLog ? "on" : "off"],
      ["On disk", hasLog ? size(Number(info.aof_current_size)) : "snapshots only"],
      ["Last snapshot", info.rdb_bgsave_in_progress === "1" ? "being written" : last],
      ["Changes since", number(Number(info.rdb_changes_since_last_save))],
    ]),
  );
}

/** @param {Info} info */
function replicaCard(info) {
  const isUp = info.master_link_status === "up";
  const isSyncing = info.master_sync_in_progress === "1";
  /** @type {[string, Child][]} */
  const pairs = [
    ["Role", "replica"],
    ["Primary", `${info.master_host}:${info.master_port}`],
    isUp
      ? ["Last heard", `${duration(Number(info.master_last_io_seconds_ago))} ago`]
      : ["Down for", duration(Number(info.master_link_down_since_seconds))],
  ];
  if (info.master_link_error) pairs.push(["Cause", info.master_link_error]);
  return card(
    "Replication",
    isUp ? badge("good", "Following") : isSyncing ? badge("warn", "Syncing") : badge("bad", "Link down"),
    facts(pairs),
  );
}

/** @param {Info} info */
export function replicationCard(info) {
  if (info.role === "slave") return replicaCard(info);
  const replicas = numberedFields(info, "slave");
  const behind = replicas.filter((replica) => replica.in_sync !== "1").length;
  const state = behind > 0 ? badge("warn", `${counted(behind, "replica")} behind`) : badge("good", "In sync");
  /** @type {[string, Child][]} */
  const each = replicas.map(({ ip, port, state, lag, in_sync }) => [
    `${ip}:${port}`,
    state !== "online" ? "syncing" : in_sync === "1" ? "in sync" : `${duration(Number(lag))} behind`,
  ]);
  return card(
    "Replication",
    replicas.length > 0 ? state : badge("plain", "No replicas"),
    facts([["Role", "primary"], ["Replicas", replicas.length], ...each]),
  );
}

// The server at a glance: live charts, its health, a cluster's shards, and the slow log.
import { chart } from "../lib/charts.js";
import { fill, h, refresh } from "../lib/dom.js";
import { clock, counted, dateTime, duration, number, size } from "../lib/format.js";
import { grid, numeric } from "../lib/grid.js";
import { monitor, onPoll } from "../lib/monitor.js";
import { card, emptyState, pageHeader } from "../lib/widgets.js";
import { clusterCard } from "./cluster.js";
import { dataCard, persistenceCard, replicationCard } from "./health.js";

/** @import { Info, Overview, Page } from "../lib/types.js" */
/**
 * @typedef {object} Metric
 * @property {string} title
 * @property {(info: Info, growth: (field: string) => number) => number} read `growth` is a counter's rise in a second.
 * @property {(value: number) => string} text
 * @property {(info: Info) => string} note
 * @property {number} ceiling The least that its chart reaches.
 */

/** @type {Metric[]} */
const METRICS = [
  {
    title: "Operations a second",
    read: (_, growth) => growth("total_commands_processed"),
    text: (value) => number(Math.round(value)),
    note: (info) => `${number(Number(info.total_commands_processed))} in all`,
    ceiling: 4,
  },
  {
    title: "Memory",
    read: (info) => Number(info.used_memory),
    text: size,
    note: (info) => (Number(info.maxmemory) > 0 ? `of ${size(Number(info.maxmemory))}` : "no limit"),
    ceiling: 1024,
  },
  {
    title: "Clients",
    read: (info) => Number(info.connected_clients),
    text: number,
    note: (info) => `${info.blocked_clients} blocked`,
    ceiling: 4,
  },
  {
    title: "Hit rate",
    read: (_, growth) => (100 * growth("keyspace_hits")) / (growth("keyspace_hits") + growth("keyspace_misses")),
    text: (value) => `${number(value)}%`,
    note: (info) => `of Redis keys; ${counted(Number(info.keyspace_misses), "miss", "misses")} in all`,
    ceiling: 100,
  },
];

/**
 * A counter that fell was reset, or the server restarted, so its growth is unknown.
 * @param {Metric} metric
 */
function pointsOf(metric) {
  return monitor.samples.map(({ at, info }, place) => {
    const before = monitor.samples[place - 1];
    /** @param {string} field */
    const growth = (field) => {
      const rise = Number(info[field]) - Number(before?.info[field]);
      return rise >= 0 ? (1000 * rise) / (at - before.at) : NaN;
    };
    return { x: at, y: metric.read(info, growth) };
  });
}

/**
 * @param {Metric} metric
 * @param {AbortSignal} signal
 */
function metricCard(metric, signal) {
  const { title, text, ceiling } = metric;
  const figure = h("p", { class: "figure" });
  const { element, draw } = chart(signal, {
    title,
    xText: clock,
    yText: text,
    isTime: true,
    isSize: text === size,
    fromZero: true,
    ceiling,
  });
  const update = () => {
    const points = pointsOf(metric);
    const [latest, info] = [points.at(-1)?.y ?? NaN, monitor.overview?.info];
    refresh(
      figure,
      h("strong", {}, Number.isNaN(latest) ? "–" : text(latest)),
      info && h("span", {}, metric.note(info)),
    );
    draw([{ name: title, points }]);
  };
  update();
  onPoll(update, signal);
  return card(title, null, figure, element);
}

/** @param {Overview} overview */
function slowLogCard({ slow, refused, info }) {
  if (!slow) return card("Slow log", null, emptyState("Not available", refused.slow));
  const rows = slow.map(({ second, micros, command, client }) => [
    dateTime(second * 1000),
    duration(micros / 1e6),
    h("code", { title: command }, command),
    client,
  ]);
  const body =
    rows.length > 0
      ? grid(["Time (UTC)", numeric("Took"), { title: "Command", kind: "fills" }, "Client"], rows)
      : emptyState(
          "No slow commands",
          "Those that take longer than ",
          h("code", {}, "slowlog-log-slower-than"),
          " appear here.",
        );
  return card("Slow log", info?.cluster_enabled === "1" && "of this node", body);
}

/** @param {Overview} overview */
function describeServer({ server, info }) {
  if (!info) return server;
  const parts = [`Cellar ${info.cellar_version} at ${server}`, counted(Number(info.threads), "thread")];
  parts.push(`up for ${duration(Number(info.uptime_in_seconds))}`);
  if (info.cluster_enabled === "1") parts.push("the charts are this node's alone");
  return parts.join(" · ");
}

/** @type {Page} */
export function overviewPage(_, signal) {
  const about = h("span");
  const metrics = h("div", { class: "metrics" });
  const cluster = h("div", { class: "stack" });
  const health = h("div", { class: "columns" });
  const slowLog = h("div", { class: "stack" });
  const update = () => {
    const { overview } = monitor;
    if (!overview) return refresh(slowLog, emptyState("Disconnected", "This will load when the connection is back."));
    const { info, refused } = overview;
    if (info && !metrics.hasChildNodes())
      fill(
        metrics,
        METRICS.map((metric) => metricCard(metric, signal)),
      );
    refresh(about, describeServer(overview));
    refresh(cluster, clusterCard(overview));
    refresh(
      health,
      info
        ? [dataCard(info), persistenceCard(info), replicationCard(info)]
        : card("Server", null, emptyState("Not available", refused.info)),
    );
    refresh(slowLog, slowLogCard(overview));
  };
  update();
  onPoll(update, signal);
  return [pageHeader("Overview", { about }), h("div", { class: "stack live" }, metrics, cluster, health, slowLog)];
}

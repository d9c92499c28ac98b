// How a table's traffic and rows spread over its buckets, and how they would under another salt.
import { ApiError, api, repeat } from "../lib/api.js";
import { inline } from "../lib/bytes.js";
import { chart } from "../lib/charts.js";
import { h, refresh } from "../lib/dom.js";
import { counted, number, sum } from "../lib/format.js";
import { stateForm, textField } from "../lib/forms.js";
import { grid, numeric, rowLink } from "../lib/grid.js";
import { isCluster } from "../lib/monitor.js";
import { link } from "../lib/route.js";
import { badge, card, commandBar, emptyState, failureNotice, loading } from "../lib/widgets.js";
import { commandButton } from "../lib/writes.js";
import { SAMPLES_SHOWN, heatMap } from "./heat_map.js";
import { pageOfOneTable } from "./table_choice.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Balance, HotRow, Page, Spread, Table } from "../lib/types.js" */

const SAMPLE_SECONDS = 1;

/**
 * The counters of the table last shown, oldest first. They outlast the page, which a what-if draws again.
 * @type {{ table: string, readings: { at: number, balance: Balance }[] }}
 */
let traffic = { table: "", readings: [] };

/**
 * Starts afresh for another table or number of buckets, or after a break that would stretch the time axis.
 * @param {string} table
 * @param {Balance} balance
 */
function record(table, balance) {
  const last = traffic.readings.at(-1);
  const follows =
    traffic.table === table &&
    last?.balance.rows.values.length === balance.rows.values.length &&
    Date.now() - last.at < 10_000;
  traffic = {
    table,
    readings: [...(follows ? traffic.readings.slice(-SAMPLES_SHOWN) : []), { at: Date.now(), balance }],
  };
}

/** @param {"reads" | "writes"} kind */
function samplesOf(kind) {
  return traffic.readings.slice(1).map(({ at, balance }, place) => {
    const before = traffic.readings[place];
    const rises = balance[kind].values.map((count, bucket) => Math.max(count - before.balance[kind].values[bucket], 0));
    return { at, rates: rises.map((rise) => (1000 * rise) / Math.max(at - before.at, 1)) };
  });
}

/**
 * @param {string} table
 * @param {HotRow[]} rows
 */
function hotRowsCard(table, rows) {
  const lines = rows.map(({ key, reads, writes }) => [
    rowLink(link("tables", { table, key }), inline(key)),
    number(reads),
    number(writes),
  ]);
  return card(
    "Hot rows",
    "estimated over the last minute",
    lines.length > 0
      ? grid([{ title: "Row", kind: "fills" }, numeric("Reads"), numeric("Writes")], lines)
      : emptyState("No row is busy", "The rows that are read and written most appear here."),
  );
}

/**
 * @param {string} table
 * @param {AbortSignal} signal
 */
function liveTraffic(table, signal) {
  const [reads, writes] = [heatMap("Reads", SAMPLE_SECONDS), heatMap("Writes", SAMPLE_SECONDS)];
  const [problem, hotRows] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  repeat(SAMPLE_SECONDS * 1000, signal, async () => {
    try {
      const balance = await api("balance", { table }, signal);
      record(table, balance);
      reads.draw(samplesOf("reads"), balance.rows.values.length);
      writes.draw(samplesOf("writes"), balance.rows.values.length);
      refresh(hotRows, hotRowsCard(table, balance.hotRows));
      refresh(problem);
    } catch (failure) {
      // The banner tells of an outage.
      refresh(problem, failure instanceof ApiError && !failure.isOutage && failureNotice(failure));
    }
  });
  return [
    problem,
    h("div", { class: "traffic live" }, h("div", { class: "stack" }, reads.element, writes.element), hotRows),
  ];
}

/**
 * @param {string} title
 * @param {string} design
 * @param {Spread} rows
 * @param {number} ceiling The same for charts that are to be compared.
 * @param {AbortSignal} signal
 */
function spreadCard(title, design, { values, hot }, ceiling, signal) {
  const { element, draw } = chart(signal, {
    title: `Rows in each bucket: ${title}`,
    categories: values.map((_, bucket) => `${bucket}`),
    warned: hot,
    ceiling,
  });
  draw([{ name: "Rows", points: values.map((y, x) => ({ x, y })) }]);
  const fullest = (Math.max(...values) * values.length) / sum(values);
  const empty = values.filter((count) => count === 0).length;
  const summary = fullest
    ? `Fullest ${fullest.toFixed(1)}× an even share · ${empty} of ${values.length} empty`
    : "There are no rows.";
  const verdict = hot.length > 0 ? badge("warn", counted(hot.length, "hot bucket")) : badge("good", "No hot bucket");
  return card(title, verdict, h("p", { class: "design" }, h("code", {}, design)), element, h("footer", {}, summary));
}

/**
 * @param {Route} route
 * @param {Table} table
 * @param {AbortSignal} signal
 */
async function spreads(route, { name: table, salt, spread }, signal) {
  const { rows } = await api("balance", { table }, signal);
  const tried = route.get("salt") ? await api("what-if", route.state, signal) : undefined;
  const ceiling = Math.max(...rows.values, ...(tried?.salted.values ?? []));
  const present = spreadCard("Now", `SALT ${salt}`, rows, ceiling, signal);
  if (!tried) return present;
  const needsCopy = isCluster() && spread && tried.salt !== salt;
  const target = needsCopy ? `${table}.resalted` : table;
  const command = needsCopy ? tried.command.replace(`ALTER ${table}`, `COPY ${table} ${target}`) : tried.command;
  const apply = commandButton(
    needsCopy ? "Copy with this design" : "Apply this design",
    { command, then: link("balance", { table: target }) },
    "primary",
  );
  return [
    h(
      "div",
      { class: "columns" },
      present,
      spreadCard("What if", `SALT ${tried.salt}`, tried.salted, ceiling, signal),
      spreadCard("Unsalted", "key ranges of equal width", tried.ranges, ceiling, signal),
    ),
    needsCopy && h("p", { class: "muted" }, "The salt chooses each row's shard, so only a copy can have another."),
    h("div", { class: "actions" }, h("div", { class: "card gap" }, commandBar(command)), apply),
  ];
}

/** @type {Page} */
export function balancePage(first, signal) {
  return pageOfOneTable(first, signal, {
    title: "Balance",
    about: "Where a table's reads, writes and rows fall among its buckets.",
    suits: () => true,
    none: emptyState("No tables yet", "Once there is one, its traffic shows here."),
    view(table, route) {
      const form = stateForm(
        route,
        [],
        "Try it",
        textField("Another salt", "salt", route.get("salt"), {
          width: "wide",
          required: true,
          placeholder: "ROW, PREFIX 4 or FIELDS 1 |",
        }),
        textField("Buckets", "buckets", route.get("buckets") || table.buckets, {
          type: "number",
          min: 1,
          max: 256,
          width: "narrow",
        }),
      );
      const heading = h(
        "div",
        { class: "section-title" },
        h("h2", {}, "Rows in each bucket"),
        h("p", { class: "about" }, "Trying another design reads every key, and changes nothing."),
      );
      return [liveTraffic(table.name, signal), heading, form, loading(signal, () => spreads(route, table, signal))];
    },
  });
}

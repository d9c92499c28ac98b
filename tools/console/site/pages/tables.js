// The list of tables, and the way into one table, its design or one of its rows.
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, number, size, sum } from "../lib/format.js";
import { grid, numeric, rowLink } from "../lib/grid.js";
import { link } from "../lib/route.js";
import { badge, emptyState, loading, meter, pageHeader } from "../lib/widgets.js";
import { designView, newTableButton } from "./design.js";
import { putButton, rowPage } from "./row.js";
import { rowsView } from "./rows.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Page, Table } from "../lib/types.js" */

/** @param {Table} table */
function optionBadges({ history, cache, strict, spread, indexes }) {
  const options = [
    history > 0 && `history ${duration(history)}`,
    cache && "cache",
    strict && "strict",
    !spread && "not spread",
    indexes.length > 0 && counted(indexes.length, "index", "indexes"),
  ];
  return options.map((text) => text && badge("plain", text));
}

/** @param {Table[]} tables */
function tableGrid(tables) {
  const largest = Math.max(...tables.map(({ bytes }) => bytes));
  const rows = tables.map((table) => [
    rowLink(link("tables", { table: table.name }), table.name),
    number(table.rows),
    number(table.cells),
    meter(table.bytes / largest, size(table.bytes)),
    table.buckets,
    h("code", {}, table.salt),
    h("code", {}, table.families.map(({ name }) => name).join(" ")),
    optionBadges(table),
  ]);
  const total = `${counted(tables.length, "table")}, ${size(sum(tables.map(({ bytes }) => bytes)))}`;
  const headings = ["Table", ...["Rows", "Cells", "Memory", "Buckets"].map(numeric), "Salt", "Families", "Options"];
  return [grid(headings, rows), h("footer", {}, total)];
}

/** @param {AbortSignal} signal */
function tableList(signal) {
  const list = loading(signal, async () => {
    const tables = await api("tables", {}, signal);
    const example = h("code", {}, "CPUT users ada info:plan free");
    const none = emptyState(
      "No tables yet",
      "The first write makes one, as in ",
      example,
      ". Or load a file with cellar import.",
    );
    return h("section", { class: "card" }, tables.length > 0 ? tableGrid(tables) : none);
  });
  return [pageHeader("Tables", { actions: newTableButton() }), list];
}

/**
 * @param {Route} route
 * @param {Table} table
 */
function tableTabs(route, { name: table, history }) {
  const isDesign = route.get("view") === "design";
  return h(
    "nav",
    { class: "tabs", "aria-label": "This table" },
    h("a", { href: link("tables", { table }), "aria-current": !isDesign && "page" }, "Rows"),
    h("a", { href: link("tables", { table, view: "design" }), "aria-current": isDesign && "page" }, "Design"),
    h("a", { href: link("balance", { table }) }, "Balance"),
    history > 0 && h("a", { href: link("changes", { table }) }, "Changes"),
    h("a", { href: link("query", { sql: `SELECT * FROM "${table}" LIMIT 100` }) }, "Query"),
  );
}

/** @type {Page} */
export function tablesPage(route, signal) {
  const name = route.get("table");
  if (!name) return tableList(signal);
  if (route.get("key")) return rowPage(route, signal);
  const about = h("span", {}, "\u00a0");
  const body = loading(signal, async () => {
    const table = await api("table", { table: name }, signal);
    about.textContent = [counted(table.rows, "row"), counted(table.cells, "cell"), size(table.bytes)].join(" · ");
    return [
      tableTabs(route, table),
      route.get("view") === "design" ? designView(table) : rowsView(route, table, signal),
    ];
  });
  return [
    pageHeader(name, { trail: [["Tables", link("tables")]], about, actions: putButton("New row", { table: name }) }),
    body,
  ];
}

// A table's rows, a page at a time.
import { api } from "../lib/api.js";
import { inline, preview } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { counted, isNumber, timestamp } from "../lib/format.js";
import { choiceField, stateForm, textField } from "../lib/forms.js";
import { grid, pager, rowLink } from "../lib/grid.js";
import { link } from "../lib/route.js";
import { commandBar, emptyState, loading } from "../lib/widgets.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Cell, Row, Rows, Table } from "../lib/types.js" */

const FILTERS = ["prefix", "from", "before", "domain", "family", "clauses", "by"];
const MOST_COLUMNS = 24;
const OTHERS_SHOWN = 3;

/**
 * The columns that get a place of their own. If there are too many for that, they are those that most rows have.
 * @param {Row[]} rows
 */
function sharedColumns(rows) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { cells } of rows) {
    for (const column of new Set(cells.map((cell) => cell.column))) counts.set(column, (counts.get(column) ?? 0) + 1);
  }
  const least = counts.size > MOST_COLUMNS ? rows.length / 2 : 0;
  return [...counts.keys()]
    .filter((column) => (counts.get(column) ?? 0) >= least)
    .sort()
    .slice(0, MOST_COLUMNS);
}

/**
 * @param {Cell[]} cells
 * @param {boolean} hasMore Whether the row has columns that were not even fetched.
 */
function otherCells(cells, hasMore) {
  const hidden = Math.max(cells.length - OTHERS_SHOWN, 0);
  const count = (hidden > 0 || hasMore) && h("span", { class: "tag" }, `${cells.length}${hasMore ? "+" : ""}`);
  return [count, cells.slice(0, OTHERS_SHOWN).map(cellPair)];
}

/** @param {Cell} cell */
export const cellPair = ({ column, value }) =>
  h("span", { class: "pair" }, h("span", { class: "muted" }, inline(column)), " ", preview(value));

/**
 * @param {string} table
 * @param {Row[]} rows
 */
function rowGrid(table, rows) {
  const columns = sharedColumns(rows);
  const placed = rows.map(({ cells }) => columns.map((column) => cells.find((cell) => cell.column === column)));
  const others = rows.map(({ cells }, place) => cells.filter((cell) => !placed[place].includes(cell)));
  const hasOthers = rows.some(({ more }, place) => more || others[place].length > 0);
  const headings = columns.map((column, place) => {
    const holdsNumbers = placed.every((cells) => !cells[place]?.value.text || isNumber(cells[place].value.text));
    return { title: inline(column), kind: holdsNumbers ? "number" : undefined };
  });
  const lines = rows.map(({ key, more }, place) => [
    rowLink(link("tables", { table, key }), inline(key)),
    ...placed[place].map((cell) => cell && h("span", { title: timestamp(cell.time) }, preview(cell.value))),
    ...(hasOthers ? [otherCells(others[place], more)] : []),
  ]);
  return grid(
    [{ title: "Key", kind: "key" }, ...headings, ...(hasOthers ? [{ title: "Other columns", kind: "fills" }] : [])],
    lines,
  );
}

/**
 * @param {Route} route
 * @param {Rows} page
 */
function noRows(route, { cursor }) {
  if (cursor) return emptyState("No match so far", "Much of the table has been passed over. Next goes on looking.");
  if (route.get("cursor")) return emptyState("No more rows", "The scan has reached its end.");
  if (!FILTERS.some((name) => route.get(name)))
    return emptyState("This table is empty", "Rows appear here once they are written.");
  return emptyState(
    "No rows match",
    h("a", { href: link("tables", { table: route.get("table") }) }, "Clear the filters"),
  );
}

/**
 * @param {Route} route
 * @param {Table} table
 */
function filterForm(route, { families, indexes }) {
  /** @type {[string, string][]} */
  const indexed = indexes.map(({ column }) => [column, column]);
  return stateForm(
    route,
    ["cursor"],
    "Scan",
    textField("Prefix", "prefix", route.get("prefix")),
    textField("From", "from", route.get("from")),
    textField("Before", "before", route.get("before")),
    textField("Domain", "domain", route.get("domain")),
    textField("Filter", "clauses", route.get("clauses"), { width: "wide", placeholder: "WHERE d:price NUM GT 10" }),
    choiceField("Family", "family", route.get("family"), [["", "All"], ...families.map(({ name }) => name)]),
    indexes.length > 0 && choiceField("Sort by", "by", route.get("by"), [["", "Key"], ...indexed]),
    choiceField("Order", "reverse", route.get("reverse"), [
      ["", "Ascending"],
      ["1", "Descending"],
    ]),
  );
}

/**
 * @param {Route} route
 * @param {Table} table
 * @param {AbortSignal} signal
 */
export function rowsView(route, table, signal) {
  const rows = loading(signal, async () => {
    const page = await api("rows", route.state, signal);
    return h(
      "section",
      { class: "card", "aria-label": "Rows" },
      commandBar(page.command),
      page.rows.length > 0 ? rowGrid(table.name, page.rows) : noRows(route, page),
      pager(route, "cursor", page.cursor, counted(page.rows.length, "row")),
    );
  });
  return [filterForm(route, table), rows];
}

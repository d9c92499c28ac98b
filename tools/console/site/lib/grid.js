// Tables of data, and the links that page through them.
import { inline, preview } from "./bytes.js";
import { showDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { isNumber, number } from "./format.js";
import { valueView } from "./value_view.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @import { Grid, Value } from "./types.js" */
/** @typedef {{ title: Child, kind?: string }} Heading The kind is a class for the whole column, such as "number". */

const ROWS_AT_ONCE = 200;
const LONGEST_IN_GRID = 48;

/**
 * @param {(string | Heading)[]} headings
 * @param {Child[][]} rows
 * @param {number} [chosen] The place of the row to mark.
 */
export function grid(headings, rows, chosen = -1) {
  const columns = headings.map((heading) => (typeof heading === "string" ? { title: heading } : heading));
  const head = columns.map(({ title, kind }) => h("th", { class: kind, scope: "col" }, title));
  const body = rows.map((row, place) => {
    const cells = row.map((cell, column) => h("td", { class: columns[column].kind }, cell));
    return h("tr", { "aria-current": place === chosen && "true" }, cells);
  });
  return h("div", { class: "grid" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** @param {Child} title */
export const numeric = (title) => ({ title, kind: "number" });

/**
 * The link that opens a row of a grid. The arrow keys move among these.
 * @param {string} href
 * @param {Child} text
 */
export function rowLink(href, text) {
  const anchor = h("a", { href, class: "row-link" }, text);
  // The grid may cut a long one.
  if (anchor.text.length > LONGEST_IN_GRID / 2) anchor.title = anchor.text.slice(0, 500);
  return anchor;
}

/**
 * Whether a column has numbers, and nothing else but nulls.
 * @param {Grid} result
 * @param {number} column
 */
export function holdsNumbers({ rows }, column) {
  const values = rows.flatMap((row) => row[column] ?? []);
  return values.length > 0 && values.every(({ text }) => isNumber(text));
}

/** @param {Value | null} value */
function resultField(value) {
  if (value === null) return h("span", { class: "absent" }, "null");
  if (value.text.length <= LONGEST_IN_GRID) return inline(value.text);
  const start = { ...value, text: value.text.slice(0, 4 * LONGEST_IN_GRID) };
  return h("button", { class: "opens", onclick: () => showDialog("Value", valueView(value)) }, preview(start));
}

/**
 * The result of a query. A long one is drawn in parts, on request.
 * @param {Grid} result
 */
export function resultGrid(result) {
  const headings = result.columns.map((name, column) => ({
    title: inline(name),
    kind: holdsNumbers(result, column) ? "number" : undefined,
  }));
  const place = h("div");
  /** @param {number} count */
  const draw = (count) => {
    const rows = result.rows.slice(0, count).map((row) => row.map(resultField));
    const more = h("button", { onclick: () => draw(count * 5) }, "Show more");
    const rest = h("footer", {}, `The first ${number(count)} of ${number(result.rows.length)}`, more);
    fill(place, grid(headings, rows), count < result.rows.length && rest);
  };
  draw(ROWS_AT_ONCE);
  return place;
}

/** A cursor leads only forward, so this has the page before each one that was offered. @type {Map<string, string>} */
const pagesBefore = new Map();

/**
 * @param {Route} route
 * @param {string} name The part of the state that says where the page starts.
 * @param {string} next Its value for the next page; empty at the end.
 * @param {Child} summary
 */
export function pager(route, name, next, summary) {
  /** @param {string} start */
  const identity = (start) => JSON.stringify([route.section, route.get("table"), route.get("key"), name, start]);
  const start = route.get(name);
  if (next) pagesBefore.set(identity(next), start);
  const previous = start ? pagesBefore.get(identity(start)) : undefined;
  /**
   * @param {string} text
   * @param {string} rel
   * @param {string | undefined} target
   */
  const step = (text, rel, target) =>
    target === undefined
      ? h("span", { class: "button", "aria-disabled": "true" }, text)
      : h("a", { class: "button", rel, href: route.with({ [name]: target }) }, text);
  const steps = [
    step("First", "first", start ? "" : undefined),
    step("Previous", "prev", previous),
    step("Next", "next", next || undefined),
  ];
  return h(
    "footer",
    {},
    h("span", {}, summary),
    (start || next) && h("nav", { class: "actions", "aria-label": "Pages" }, steps),
  );
}

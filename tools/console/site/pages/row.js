// One row: its columns, and the versions and the value of the one that is chosen.
import { api, download } from "../lib/api.js";
import { commandLine, editable, inline, preview, readable } from "../lib/bytes.js";
import { chart, shortTime } from "../lib/charts.js";
import { actionButton } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { EARLIEST_TIME, counted, dateTime, isNumber, number, timestamp } from "../lib/format.js";
import { VERBATIM, labelled, segmented, stateForm, textField } from "../lib/forms.js";
import { grid, pager, rowLink } from "../lib/grid.js";
import { Route, link, remember } from "../lib/route.js";
import { valueView } from "../lib/value_view.js";
import { badge, card, commandBar, emptyState, loading, pageHeader } from "../lib/widgets.js";
import { commandButton, formButton } from "../lib/writes.js";

/** @import { Cell, Cells, Page } from "../lib/types.js" */
/** @typedef {{ table: string, key: string, column: string }} Place */

const MOST_CHARTED = 20_000;
/** The numbers of newest versions that a long history's chart can be narrowed to. */
const CHART_SPANS = [300, 3000];

/**
 * A form that writes one cell, but never over a value that the person has not seen. Given the cell that it replaces, it
 * keeps the deadline.
 * @param {string} text
 * @param {{ table: string, key?: string, cell?: Cell }} known
 */
export function putButton(text, { table, key, cell }) {
  const fields = () => [
    !key && textField("Row key", "key", "", { required: true }),
    !cell && textField("Column", "column", "", { required: true, placeholder: "family:qualifier" }),
    labelled("Value", h("textarea", { name: "value", rows: 8, ...VERBATIM }, editable(cell?.value.text ?? ""))),
    h("p", { class: "muted" }, "Write \\xNN for any byte, and \\\\ for a backslash."),
  ];
  return formButton(text, fields, (values) => {
    const place = { table, key: key ?? values.key, column: cell?.column ?? values.column };
    const guard = cell ? ["KEEPTTL", "IF", cell.column, "TS", cell.time] : ["IF", place.column, "MISSING"];
    return {
      command: commandLine("CPUT", table, place.key, place.column, values.value, ...guard),
      then: link("tables", place),
    };
  });
}

/**
 * Nothing unless the newest versions are all numbers.
 * @param {Place} place
 * @param {Cells} page
 * @param {AbortSignal} signal
 */
function historyChart(place, page, signal) {
  if (page.cells.length < 2 || !page.cells.every(({ value }) => value.text === "" || isNumber(value.text))) return null;
  return loading(signal, async () => {
    const { cells, more } = await api("versions", { ...place, count: MOST_CHARTED }, signal);
    const isTime = cells.every(({ time }) => time >= EARLIEST_TIME);
    const points = cells.map(({ time, value }) => ({
      x: isTime ? time / 1000 : time,
      y: isNumber(value.text) ? Number(value.text) : NaN,
    }));
    const name = readable(place.column);
    const { element, draw } = chart(signal, {
      title: `History of ${name}`,
      isTime,
      xText: isTime ? shortTime : number,
    });
    /** @param {string} newest How many, or nothing for all. */
    const narrow = (newest) => draw([{ name, points: points.slice(0, Number(newest) || undefined).reverse() }]);
    const chosen = Route.current().get("newest");
    narrow(chosen);
    /** @type {[string, string][]} */
    const spans = CHART_SPANS.filter((span) => span < cells.length).map((span) => [`${span}`, `Last ${number(span)}`]);
    const all = `${more ? "Last" : "All"} ${number(cells.length)}`;
    const choice = segmented("Versions charted", [...spans, ["", all]], chosen, (newest) => {
      remember({ newest });
      narrow(newest);
    });
    return card("History", spans.length > 0 ? choice : counted(cells.length, "version"), element);
  });
}

/**
 * @param {Route} route
 * @param {Place} place
 * @param {AbortSignal} signal
 */
async function columnView(route, place, signal) {
  const { table, key, column } = place;
  const [versions, cell] = await Promise.all([
    api("versions", { ...place, until: route.get("until") }, signal),
    api("value", { ...place, time: route.get("time") }, signal),
  ]);
  const isNewest = !route.get("time") || (!route.get("until") && cell.time === versions.cells[0]?.time);
  const isOnly = isNewest && versions.cells.length === 1 && !route.get("until");
  const actions = [
    actionButton("Download", () => download("value", { ...place, time: cell.time, download: 1 }, "value.bin")),
    isNewest && !cell.value.cut && putButton("Edit", { table, key, cell }),
    commandButton("Delete version", {
      command: commandLine("CDEL", table, key, column, "TS", cell.time),
      then: route.with({ time: "", until: "", column: isOnly ? "" : column }),
    }),
  ];
  const rows = versions.cells.map(({ time, value }) => [
    rowLink(route.with({ column, time }), h("span", { title: time }, timestamp(time))),
    preview(value),
  ]);
  const removal = { command: commandLine("CDEL", table, key, column), then: link("tables", { table, key }) };
  return [
    card("Value", h("span", { class: "clip" }, inline(column)), valueView(cell.value, actions)),
    historyChart(place, versions, signal),
    card(
      "Versions",
      commandButton("Delete column", removal),
      grid(
        ["Time (UTC)", { title: "Value", kind: "fills" }],
        rows,
        versions.cells.findIndex(({ time }) => time === cell.time),
      ),
      pager(route, "until", versions.more ? String(versions.cells.at(-1)?.time) : "", counted(rows.length, "version")),
    ),
  ];
}

/**
 * @param {Route} route
 * @param {Cells} page
 * @param {string} chosen
 */
function columnList(route, { cells, more, command }, chosen) {
  const rows = cells.map(({ column, value, deadline }) => [
    rowLink(route.with({ column, time: "", until: "" }), inline(column)),
    [deadline !== undefined && badge("warn", `until ${dateTime(deadline)}`), preview(value)],
  ]);
  const none = emptyState(
    "No columns here",
    route.get("from") ? "None comes that late in the row." : "The row does not exist, or has been deleted.",
  );
  return h(
    "section",
    { class: "card", "aria-label": "Columns" },
    commandBar(command),
    rows.length > 0
      ? grid(
          ["Column", { title: "Newest value", kind: "fills" }],
          rows,
          cells.findIndex(({ column }) => column === chosen),
        )
      : none,
    pager(route, "after", (more && cells.at(-1)?.column) || "", counted(rows.length, "column")),
  );
}

/** @type {Page} */
export function rowPage(route, signal) {
  const [table, key] = [route.get("table"), route.get("key")];
  const body = loading(signal, async () => {
    const page = await api("row", route.state, signal);
    const column = route.get("column") || page.cells[0]?.column;
    const detail = column && loading(signal, () => columnView(route, { table, key, column }, signal));
    const isWide = page.more || route.get("after") || route.get("from");
    return [
      isWide &&
        stateForm(
          route,
          ["after", "column", "time", "until"],
          "Go",
          textField("Start at column", "from", route.get("from"), { placeholder: "family:qualifier" }),
        ),
      h("div", { class: "split" }, columnList(route, page, column), detail),
    ];
  });
  const actions = [
    putButton("New column", { table, key }),
    commandButton("Delete row", { command: commandLine("CDEL", table, key, "ALL"), then: link("tables", { table }) }),
  ];
  const trail = /** @type {[string, string][]} */ ([
    ["Tables", link("tables")],
    [table, link("tables", { table })],
  ]);
  return [pageHeader(inline(key), { trail, actions }), body];
}

// SQL and commands, with the result as a grid, a chart or a CSV file.
import { ApiError, api, download, messageOf } from "../lib/api.js";
import { actionButton } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { counted, duration } from "../lib/format.js";
import { VERBATIM, segmented } from "../lib/forms.js";
import { resultGrid } from "../lib/grid.js";
import { Route, link, remember } from "../lib/route.js";
import { valueView } from "../lib/value_view.js";
import { card, emptyState, failureNotice, loading, pageHeader } from "../lib/widgets.js";
import { runCommand } from "../lib/writes.js";
import { resultChart } from "./result_chart.js";

/** @import { Page, QueryResult } from "../lib/types.js" */
/** @typedef {"sql" | "command"} Language */

const PLACEHOLDERS = {
  sql: 'SELECT "d:Country", count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC',
  command: "CSCAN orders PREFIX a COUNT 10",
};

/**
 * @param {QueryResult} result
 * @param {string} view
 * @param {AbortSignal} signal
 */
function resultBody(result, view, signal) {
  if (result.rows.length === 0) return emptyState("No rows", "The query ran, and found nothing.");
  if (view === "chart") return resultChart(result, signal);
  const [first] = result.rows[0];
  const isOneText = result.rows.length === 1 && result.columns.length === 1 && first?.text.includes("\\n");
  return first && isOneText ? valueView(first) : resultGrid(result);
}

/**
 * @param {Language} language
 * @param {string} query
 * @param {(query: string) => Promise<QueryResult | undefined>} send
 * @param {AbortSignal} signal
 */
async function resultCard(language, query, send, signal) {
  const started = performance.now();
  const result = await send(query);
  if (!result) return null;
  const { rows, more, cursor, reads } = result;
  const took = duration((performance.now() - started) / 1000);
  const view = Route.current().get("view") === "chart" ? "chart" : "grid";
  const body = h("div", {}, resultBody(result, view, signal));
  /** @param {string} chosen */
  const switchView = (chosen) => {
    remember({ view: chosen === "chart" ? chosen : "" });
    fill(body, resultBody(result, chosen, signal));
  };
  const views = segmented(
    "Show as",
    [
      ["grid", "Grid"],
      ["chart", "Chart"],
    ],
    view,
    switchView,
  );
  // The file comes from running the query again, which only a read can bear.
  const csv = reads && actionButton("Download CSV", () => download(language, { query, csv: 1 }, "result.csv"));
  const rest =
    (more && "There are more rows than a page can hold. The CSV file has them all.") ||
    (cursor && ["The scan goes on from the cursor ", h("code", {}, cursor)]);
  return card(
    "Result",
    [`${counted(rows.length, "row")} in ${took}`, views, csv],
    body,
    rest && h("footer", {}, h("span", {}, rest)),
  );
}

/**
 * Shown in place of a result. Even in an outage there is no second try, since a write must not run later by itself.
 * @param {unknown} failure
 */
function refusal(failure) {
  const isHeld = failure instanceof ApiError && failure.needsConfirming;
  if (!isHeld) return failureNotice(messageOf(failure));
  return h(
    "section",
    { class: "card" },
    emptyState("Ready to run", "This command can change something, so it waits for you."),
  );
}

/** @param {AbortSignal} signal */
async function suggestions(signal) {
  const tables = await api("tables", {}, signal);
  const links = tables
    .slice(0, 12)
    .map(({ name }) =>
      h("a", { class: "button", href: link("query", { sql: `SELECT * FROM "${name}" LIMIT 100` }) }, name),
    );
  const advice = [
    "In SQL a table has ",
    h("code", {}, "key"),
    " and a column for each ",
    h("code", {}, '"family:qualifier"'),
    ". ",
    h("code", {}, "name_cells"),
    " has every version.",
  ];
  return h(
    "section",
    { class: "card" },
    emptyState("Nothing has run yet", advice, h("span", { class: "actions" }, links)),
  );
}

/** @type {Page} */
export function queryPage(route, signal) {
  /** @type {Language} */
  let language = route.get("command") ? "command" : "sql";
  const editor = h(
    "textarea",
    { name: "query", rows: 4, "aria-label": "Query", placeholder: PLACEHOLDERS[language], required: true, ...VERBATIM },
    route.get(language),
  );
  const output = h("div", { class: "stack" });
  let running = new AbortController();
  signal.addEventListener("abort", () => running.abort());

  /** @param {(query: string) => Promise<QueryResult | undefined>} send */
  const show = (send) => {
    running.abort();
    const own = (running = new AbortController());
    fill(
      output,
      loading(own.signal, () => resultCard(language, editor.value, send, own.signal).catch(refusal)),
    );
  };

  /** @param {Event} event */
  const run = (event) => {
    event.preventDefault();
    const address = link("query", { [language]: editor.value, view: Route.current().get("view") });
    if (address !== location.hash) history.pushState(null, "", address);
    show((query) => (language === "sql" ? api("sql", { query }, running.signal) : runCommand(query)));
  };

  const languages = segmented(
    "Language",
    [
      ["sql", "SQL"],
      ["command", "Command"],
    ],
    language,
    (chosen) => {
      language = chosen === "sql" ? "sql" : "command";
      editor.placeholder = PLACEHOLDERS[language];
      editor.focus();
    },
  );
  const hint = h("span", { class: "muted hint" }, h("kbd", {}, "Ctrl"), h("kbd", {}, "Enter"));
  const controls = h(
    "div",
    { class: "actions" },
    languages,
    h("span", { class: "gap" }),
    hint,
    h("button", { class: "primary" }, "Run"),
  );
  const form = h("form", { class: "card editor", onsubmit: run }, editor, controls);
  editor.addEventListener(
    "keydown",
    ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && form.requestSubmit(),
  );

  // A link, a reload or Back must never write, so the program is told to run only a read.
  if (editor.value) show((query) => api(language, { query, "only-read": 1 }, running.signal));
  else
    fill(
      output,
      loading(signal, () => suggestions(signal)),
    );
  return [
    pageHeader("Query", { about: "SQLite's SQL over the tables, or a command as redis-cli takes it." }),
    form,
    output,
  ];
}

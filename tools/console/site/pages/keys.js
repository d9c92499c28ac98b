// Redis's keys, and what one of them holds.
import { api, download } from "../lib/api.js";
import { commandLine, editable, inline } from "../lib/bytes.js";
import { actionButton } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { counted, duration, number, size } from "../lib/format.js";
import { VERBATIM, choiceField, labelled, stateForm, textField } from "../lib/forms.js";
import { grid, numeric, pager, resultGrid, rowLink } from "../lib/grid.js";
import { isCluster, monitor } from "../lib/monitor.js";
import { link } from "../lib/route.js";
import { valueView } from "../lib/value_view.js";
import { badge, card, commandBar, emptyState, loading, pageHeader } from "../lib/widgets.js";
import { commandButton, formButton } from "../lib/writes.js";
import { numberedFields } from "./health.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Keys, Page, Value } from "../lib/types.js" */

const TYPES = ["string", "hash", "list", "set", "zset", "stream"];

/**
 * Offers the databases that have keys, and the one that the console was started in. A cluster's node knows only which
 * have keys in its own shard, so there any can be typed.
 * @param {string} chosen
 */
function databaseField(chosen) {
  const usual = String(monitor.overview?.database ?? 0);
  if (isCluster()) return textField("Database", "db", chosen || usual, { type: "number", min: 0, width: "narrow" });
  const filled = numberedFields(monitor.overview?.info ?? {}, "db");
  const others = new Set([...filled.map((database) => database.number), chosen || usual]);
  others.delete(usual);
  return choiceField("Database", "db", chosen, [["", usual], ...others]);
}

/**
 * @param {Route} route
 * @param {Keys} page
 */
function keyGrid(route, { keys, cursor }) {
  if (keys.length === 0 && cursor) return emptyState("No match so far", "Next goes on looking.");
  if (keys.length === 0 && (route.get("match") || route.get("type")))
    return emptyState("No keys match", "A pattern such as user:* matches whole names.");
  if (keys.length === 0)
    return emptyState("No keys", "Strings, hashes and Redis's other types appear here. Tables are apart from them.");
  const rows = keys.map(({ key, type, ttl, bytes }) => [
    // `open` stands apart from `key`, since a key may be empty.
    rowLink(link("keys", { db: route.get("db"), key, open: 1 }), inline(key)),
    type && badge("plain", type),
    ttl !== null && duration(ttl / 1000),
    bytes !== null && size(bytes),
  ]);
  return grid([{ title: "Key", kind: "fills" }, "Type", numeric("Expires in"), numeric("Memory")], rows);
}

/** @type {Page} */
function keyList(route, signal) {
  const filters = stateForm(
    route,
    ["cursor"],
    "Scan",
    textField("Pattern", "match", route.get("match"), { width: "wide", placeholder: "user:*" }),
    choiceField("Type", "type", route.get("type"), [["", "All"], ...TYPES]),
    databaseField(route.get("db")),
  );
  const list = loading(signal, async () => {
    const page = await api("keys", route.state, signal);
    const footer = pager(route, "cursor", page.cursor, counted(page.keys.length, "key"));
    return h(
      "section",
      { class: "card", "aria-label": "Keys" },
      commandBar(page.command),
      keyGrid(route, page),
      footer,
    );
  });
  return [pageHeader("Redis keys"), filters, list];
}

/**
 * @param {Route} route
 * @param {Value} value
 */
function stringCard(route, value) {
  const field = () => labelled("Value", h("textarea", { name: "value", rows: 8, ...VERBATIM }, editable(value.text)));
  /** @param {Record<string, string>} values */
  const save = (values) => ({
    command: commandLine("SET", route.get("key"), values.value, "KEEPTTL", "XX"),
    db: route.get("db"),
  });
  const actions = [
    actionButton("Download", () => download("key", { ...route.state, download: 1 }, "value.bin")),
    !value.cut && formButton("Edit", field, save),
  ];
  return card("Value", null, valueView(value, actions));
}

/** @type {Page} */
function keyPage(route, signal) {
  const [key, db] = [route.get("key"), route.get("db")];
  const about = h("span", {}, "\u00a0");
  const body = loading(signal, async () => {
    const contents = await api("key", route.state, signal);
    const { type, length, ttl, value, command, cursor, rows } = contents;
    const expiry = ttl === null ? "never expires" : `expires in ${duration(ttl / 1000)}`;
    about.textContent = [type, value ? size(length) : counted(length, "element"), expiry].join(" · ");
    if (value) return stringCard(route, value);
    const footer = pager(route, "cursor", cursor, `${number(rows.length)} of ${number(length)}`);
    return h("section", { class: "card", "aria-label": "Elements" }, commandBar(command), resultGrid(contents), footer);
  });
  const actions = commandButton("Delete key", { command: commandLine("UNLINK", key), db, then: link("keys", { db }) });
  return [pageHeader(inline(key), { trail: [["Redis keys", link("keys", { db })]], about, actions }), body];
}

/** @type {Page} */
export const keysPage = (route, signal) => (route.get("open") ? keyPage : keyList)(route, signal);

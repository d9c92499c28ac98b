// A table's definition, and the forms that change it.
import { commandLine, inline } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { choiceField, textField } from "../lib/forms.js";
import { grid, numeric } from "../lib/grid.js";
import { link } from "../lib/route.js";
import { card, emptyState, facts } from "../lib/widgets.js";
import { commandButton, formButton } from "../lib/writes.js";

/** @import { Family, Table } from "../lib/types.js" */
/** @typedef {Record<string, string>} Options The words after each of CTABLE's keywords. */

const WHOLE = { type: "number", min: 0, required: true };
/** @type {Options} */
const USUAL_TABLE = { BUCKETS: "16", SALT: "ROW", HISTORY: "0", STRICT: "no", CACHE: "no" };
/** @type {Options} */
const USUAL_FAMILY = { VERSIONS: "3", MINVERSIONS: "0", TTL: "0", COMPRESS: "none" };

/** @param {boolean} flag */
const yesNo = (flag) => (flag ? "yes" : "no");

/**
 * The options that differ, as words of a command. Naming the others could start needless work.
 * @param {Options} before
 * @param {Options} after
 */
function changes(before, after) {
  const changed = Object.keys(before).filter((keyword) => after[keyword] !== before[keyword]);
  return changed.map((keyword) => ` ${keyword} ${after[keyword]}`).join("");
}

/** @param {Options} options */
const tableFields = (options) => [
  textField("Buckets", "BUCKETS", options.BUCKETS, { ...WHOLE, min: 1, max: 256 }),
  textField("Salt: ROW, PREFIX n or FIELDS n delimiters", "SALT", options.SALT, { required: true }),
  textField("History in seconds, or 0", "HISTORY", options.HISTORY, WHOLE),
  choiceField("Refuse undeclared families", "STRICT", options.STRICT, ["no", "yes"]),
  choiceField("Rows may be evicted", "CACHE", options.CACHE, ["no", "yes"]),
];

/** @param {Options} options */
const familyFields = (options) => [
  textField("Versions kept, or ALL", "VERSIONS", options.VERSIONS, { required: true, pattern: "\\d+|ALL|all" }),
  textField("TTL in seconds, or 0", "TTL", options.TTL, WHOLE),
  textField("Versions kept past the TTL", "MINVERSIONS", options.MINVERSIONS, WHOLE),
  choiceField("Compression", "COMPRESS", options.COMPRESS, ["none", "zstd"]),
];

export function newTableButton() {
  const fields = () => [
    textField("Name", "name", "", { required: true }),
    tableFields(USUAL_TABLE),
    choiceField("Spread over a cluster's shards, which cannot change later", "SPREAD", "yes", ["yes", "no"]),
  ];
  return formButton("New table", fields, (values) => ({
    command: commandLine("CTABLE", "CREATE", values.name) + changes({ ...USUAL_TABLE, SPREAD: "yes" }, values),
    then: link("tables", { table: values.name, view: "design" }),
  }));
}

/**
 * @param {string} table
 * @param {Options} values
 * @param {string} family
 */
function alterFamily(table, values, family) {
  const options = Object.keys(USUAL_FAMILY).flatMap((keyword) => [keyword, values[keyword]]);
  return { command: commandLine("CTABLE", "ALTER", table, "FAMILY", family, ...options) };
}

/** @param {Table} table */
function optionsCard({ name, buckets, salt, history, strict, cache, spread }) {
  const options = {
    BUCKETS: `${buckets}`,
    SALT: salt,
    HISTORY: `${history}`,
    STRICT: yesNo(strict),
    CACHE: yesNo(cache),
  };
  const edit = formButton(
    "Edit options",
    () => tableFields(options),
    (values) => {
      if (!changes(options, values)) throw new Error("Nothing has been changed.");
      return { command: commandLine("CTABLE", "ALTER", name) + changes(options, values) };
    },
  );
  const removals = [
    commandButton("Remove all rows", { command: commandLine("CTABLE", "TRUNCATE", name) }),
    commandButton("Drop table", { command: commandLine("CTABLE", "DROP", name), then: link("tables") }),
  ];
  return card(
    "Options",
    edit,
    facts([
      ["Buckets", buckets],
      ["Salt", h("code", {}, salt)],
      ["History", history > 0 ? duration(history) : "none"],
      ["Refuses undeclared families", yesNo(strict)],
      ["Rows may be evicted", yesNo(cache)],
      ["Spread over a cluster's shards", yesNo(spread)],
    ]),
    edit && h("footer", {}, h("div", { class: "actions" }, removals)),
  );
}

/**
 * @param {string} table
 * @param {Family} family
 */
function familyRow(table, { name, versions, minVersions, ttl, compress }) {
  const options = {
    VERSIONS: `${versions || "ALL"}`,
    MINVERSIONS: `${minVersions}`,
    TTL: `${ttl}`,
    COMPRESS: compress,
  };
  const actions = [
    formButton(
      "Edit",
      () => familyFields(options),
      (values) => alterFamily(table, values, name),
    ),
    commandButton("Drop", { command: commandLine("CTABLE", "ALTER", table, "DROPFAMILY", name) }),
  ];
  const expiry = ttl > 0 ? `${duration(ttl)}${minVersions > 0 ? `, but for the newest ${minVersions}` : ""}` : "none";
  return [h("code", {}, name), versions || "all", expiry, compress, actions];
}

/** @param {Table} table */
function familiesCard({ name, families }) {
  const fields = () => [textField("Name", "name", "", { required: true }), familyFields(USUAL_FAMILY)];
  const rows = families.map((family) => familyRow(name, family));
  return card(
    "Families",
    formButton("New family", fields, (values) => alterFamily(name, values, values.name)),
    rows.length > 0
      ? grid(["Family", numeric("Versions"), "TTL", "Compression", { title: "", kind: "buttons" }], rows)
      : emptyState("No families", "A write makes the family that it names."),
  );
}

/** @param {Table} table */
function indexesCard({ name, indexes }) {
  const fields = () => [
    textField("Column", "column", "", { required: true, placeholder: "family:qualifier" }),
    choiceField("Sorted as", "order", "bytes", ["bytes", "numbers"]),
  ];
  const add = formButton("New index", fields, ({ column, order }) => ({
    command: commandLine("CINDEX", "CREATE", name, column, ...(order === "numbers" ? ["NUM"] : [])),
  }));
  const rows = indexes.map(({ column, numeric: isNumeric }) => [
    h("a", { href: link("tables", { table: name, by: column }) }, inline(column)),
    isNumeric ? "numbers" : "bytes",
    commandButton("Drop", { command: commandLine("CINDEX", "DROP", name, column) }),
  ]);
  return card(
    "Indexes",
    add,
    rows.length > 0
      ? grid(["Column", "Sorted as", { title: "", kind: "buttons" }], rows)
      : emptyState("No indexes", "An index sorts and finds rows by one column's value."),
  );
}

/** @param {Table} table */
export const designView = (table) =>
  h(
    "div",
    { class: "split" },
    optionsCard(table),
    h("div", { class: "stack" }, familiesCard(table), indexesCard(table)),
  );

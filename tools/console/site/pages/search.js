// A search page for a Webtable, with each result's rank and what other pages call it.
import { api } from "../lib/api.js";
import { inline, readable } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { stateForm, textField } from "../lib/forms.js";
import { grid, numeric, rowLink } from "../lib/grid.js";
import { link } from "../lib/route.js";
import { card, emptyState, loading, meter } from "../lib/widgets.js";
import { pageOfOneTable } from "./table_choice.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Cell, Hit, Page } from "../lib/types.js" */

const HITS_AT_ONCE = 10;
const MOST_HITS = 1000;
const ANCHORS_SHOWN = 5;

/** @param {number} rank */
const rankText = (rank) => rank.toPrecision(3);

/**
 * Marks the words that begin as one of the query's does, which is close to how the index stems them.
 * @param {string} text
 * @param {string} words
 */
function highlighted(text, words) {
  const wanted = words.toLowerCase().replace(/(^|\s)-\S+/g, " ");
  const starts = (wanted.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=.{3})(ing|ed|e?s|e)$/, ""));
  return text
    .split(/([\p{L}\p{N}]+)/u)
    .map((piece) => (starts.some((start) => piece.toLowerCase().startsWith(start)) ? h("mark", {}, piece) : piece));
}

/**
 * The most common texts of the links to a page.
 * @param {Cell[]} anchors
 */
function anchorTexts(anchors) {
  /** @type {Map<string, string[]>} */
  const sources = new Map();
  for (const { column, value } of anchors) {
    // One page's several links are stored as one value.
    for (const text of value.text.split(" | ").filter(Boolean)) {
      sources.set(text, [...(sources.get(text) ?? []), readable(column).slice("anchor:".length)]);
    }
  }
  const common = [...sources].sort((a, b) => b[1].length - a[1].length).slice(0, ANCHORS_SHOWN);
  const tags = common.map(([text, from]) =>
    h("span", { class: "tag", title: `From ${from.slice(0, 10).join(", ")}` }, inline(text)),
  );
  return tags.length > 0 && h("p", { class: "anchors" }, h("span", { class: "muted" }, "Linked as"), tags);
}

/**
 * @param {Route} route
 * @param {Hit} hit
 * @param {number} bestRank
 */
function hitItem(route, { key, url, title, snippet, score, rank, anchors }, bestRank) {
  // The address is stored text too, so it becomes a link only if it is the web's.
  const address = /^https?:\/\//i.test(url)
    ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url)
    : url;
  return h(
    "li",
    {},
    h(
      "div",
      {},
      h("h3", {}, rowLink(link("tables", { table: route.get("table"), key }), h("bdi", {}, readable(title) || url))),
      h("p", { class: "address" }, address),
      h("p", {}, highlighted(readable(snippet), route.get("words"))),
      anchorTexts(anchors),
    ),
    h(
      "dl",
      {},
      h("dt", {}, "Score"),
      h("dd", {}, score.toPrecision(3)),
      h("dt", {}, "PageRank"),
      h("dd", {}, meter(rank / bestRank, rankText(rank))),
    ),
  );
}

/**
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function results(route, signal) {
  const count = Number(route.get("count")) || HITS_AT_ONCE;
  const hits = await api("search", { ...route.state, count }, signal);
  if (hits.length === 0)
    return card("Results", null, emptyState("No page has all of those words", "Try fewer words, or another domain."));
  const bestRank = Math.max(...hits.map(({ rank }) => rank));
  const more = h(
    "a",
    { class: "button", rel: "next", href: route.with({ count: Math.min(count * 2, MOST_HITS) }) },
    "More results",
  );
  return card(
    "Results",
    "best first",
    h(
      "ol",
      { class: "hits" },
      hits.map((hit) => hitItem(route, hit, bestRank)),
    ),
    hits.length === count && count < MOST_HITS && h("footer", {}, more),
  );
}

/**
 * @param {Route} route
 * @param {AbortSignal} signal
 */
async function topPages(route, signal) {
  const table = route.get("table");
  const scan = {
    table,
    domain: route.get("domain"),
    by: "meta:rank",
    reverse: 1,
    clauses: "meta:rank meta:title",
    count: HITS_AT_ONCE,
  };
  const { rows } = await api("rows", scan, signal);
  const ranks = rows.map(({ cells }) => Number(cells[0].value.text));
  const lines = rows.map(({ key, cells: [, title] }, place) => [
    rowLink(link("tables", { table, key }), inline(key)),
    title && readable(title.value.text),
    meter(ranks[place] / ranks[0], rankText(ranks[place])),
  ]);
  const body =
    lines.length > 0
      ? grid(["Row", { title: "Title", kind: "fills" }, numeric("PageRank")], lines)
      : emptyState("No ranked pages", "Try another domain.");
  return card("Top pages", "by PageRank", body);
}

/** @type {Page} */
export function searchPage(first, signal) {
  return pageOfOneTable(first, signal, {
    title: "Search",
    about: "A Webtable's pages, weighed by their titles, text, anchors and rank.",
    suits: (table, all) => all.some(({ name }) => name === `${table.name}:index`),
    none: emptyState(
      "Nothing is indexed",
      "Fill a table with ",
      h("code", {}, "cellar crawl"),
      " or ",
      h("code", {}, "cellar ingest"),
      ", and then run ",
      h("code", {}, "cellar rank"),
      ".",
    ),
    view: (_, route) => [
      stateForm(
        route,
        ["count"],
        "Search",
        textField("Words", "words", route.get("words"), { width: "wide", placeholder: "create trigger -view" }),
        textField("Domain", "domain", route.get("domain")),
      ),
      loading(signal, () => (route.get("words").trim() ? results(route, signal) : topPages(route, signal))),
    ],
  });
}

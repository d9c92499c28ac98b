// For the pages that show one table, which the person picks from a list.
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { choiceField, stateForm } from "../lib/forms.js";
import { Route, remember } from "../lib/route.js";
import { loading, pageHeader } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Table } from "../lib/types.js" */

/**
 * Without a table in the address, it shows the largest that suits.
 * @param {Route} route
 * @param {AbortSignal} signal
 * @param {object} page
 * @param {string} page.title
 * @param {string} page.about
 * @param {(table: Table, all: Table[]) => boolean} page.suits
 * @param {Child} page.none What to show if no table does.
 * @param {(table: Table, route: Route) => Child} page.view
 */
export function pageOfOneTable(route, signal, { title, about, suits, none, view }) {
  const picker = h("div");
  const body = loading(signal, async () => {
    const all = await api("tables", {}, signal);
    const tables = all.filter((table) => suits(table, all));
    if (tables.length === 0) return h("section", { class: "card" }, none);
    const name = route.get("table") || tables.reduce((a, b) => (b.rows > a.rows ? b : a)).name;
    const names = new Set([...tables.map((table) => table.name), name]);
    picker.replaceChildren(
      stateForm(new Route(route.section, {}), [], "", choiceField("Table", "table", name, [...names])),
    );
    const table = tables.find((each) => each.name === name);
    if (!table) throw new Error(`This page cannot show '${name}'. Choose another table.`);
    remember({ table: name });
    return view(table, Route.current());
  });
  return [pageHeader(title, { about, actions: picker }), body];
}

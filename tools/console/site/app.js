// Shows the page that the address names, whenever that changes.
import { h } from "./lib/dom.js";
import { mayWrite, onPoll, startMonitor } from "./lib/monitor.js";
import { Route, onNavigation } from "./lib/route.js";
import { Shell } from "./lib/shell.js";
import { emptyState } from "./lib/widgets.js";
import { balancePage } from "./pages/balance.js";
import { changesPage } from "./pages/changes.js";
import { keysPage } from "./pages/keys.js";
import { overviewPage } from "./pages/overview.js";
import { queryPage } from "./pages/query.js";
import { searchPage } from "./pages/search.js";
import { tablesPage } from "./pages/tables.js";

/** @import { Page } from "./lib/types.js" */

/** @type {{ name: string, title: string, page: Page }[]} */
const SECTIONS = [
  { name: "overview", title: "Overview", page: overviewPage },
  { name: "tables", title: "Tables", page: tablesPage },
  { name: "keys", title: "Keys", page: keysPage },
  { name: "balance", title: "Balance", page: balancePage },
  { name: "query", title: "Query", page: queryPage },
  { name: "changes", title: "Changes", page: changesPage },
  { name: "search", title: "Search", page: searchPage },
];

const shell = new Shell(SECTIONS);
let leaving = new AbortController();

function show() {
  leaving.abort();
  leaving = new AbortController();
  const route = Route.current();
  const section = SECTIONS.find(({ name }) => name === route.section);
  document.title = [route.get("table"), section?.title, "Cellar"].filter(Boolean).join(" · ");
  const content = section
    ? section.page(route, leaving.signal)
    : emptyState("There is no such page", h("a", { href: "#/overview" }, "Go to the overview"));
  shell.show(route, content, leaving.signal);
}

// The server's first answer says whether the pages may offer changes. It can come late, after an outage.
await startMonitor();
let offersChanges = mayWrite();
onPoll(() => {
  if (offersChanges === mayWrite()) return;
  offersChanges = mayWrite();
  show();
});
onNavigation(show);
show();

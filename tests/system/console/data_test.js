// Tables, Balance, Query and Search, on real data. Expected values come from the files themselves.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { card, cellsOf, charted, downloaded, fitsScreens, follow, open, press, sees } from "./browser.js";
import { OwnServer, eventually, scratch, sharedData, startConsole } from "./programs.js";

const [retail, taxi] = [sharedData("online-retail.csv"), sharedData("nyc-taxi.csv")];
const needsData = { skip: !(retail && taxi) && "../shared/data is not there" };

/** @param {string | undefined} path */
const recordsOf = (path) =>
  (path ? readFileSync(path, "utf8").trim().split(/\r?\n/).slice(1) : []).map((line) => line.split(","));
const orders = recordsOf(retail);
const orderKeys = orders.map(([invoice], place) => `${invoice}|${String(place + 1).padStart(5, "0")}`).sort();

const server = await OwnServer.start();
if (retail && taxi) {
  server.tool("import", "orders", retail, "--key", "{InvoiceNo}|{#:pad:5}", "--salt", "PREFIX 4");
  server.tool("import", "taxi", taxi, "--key", "nyc", "--ts", "timestamp", "--omit", "timestamp");
}
for (const name of ["lang_createtrigger", "lang_droptrigger", "lang_dropview", "lang_vacuum", "wal"]) {
  cpSync(`/usr/share/doc/sqlite3/${name}.html`, `${scratch}/manual/${name}.html`);
}
server.tool("ingest", "docs", `${scratch}/manual`, "--base", "https://www.sqlite.org/");
server.tool("rank", "docs");
const site = await startConsole(server);

/** @param {import("playwright-core").Page} page */
const keysShown = async (page) => (await cellsOf(card(page, "Rows"))).map(([key]) => key);

test("the list has each table's size and design, and its rows page in both directions", needsData, async (t) => {
  const page = await open(t, site, "tables");
  const listed = (await cellsOf(page.locator("main"))).find(([name]) => name === "orders");
  assert.deepEqual([listed?.[1], listed?.[4], listed?.[5]], ["14,022", "16", "PREFIX 4"]);
  await fitsScreens(page, "tables");
  await follow(page, "orders");
  assert.deepEqual(await keysShown(page), orderKeys.slice(0, 50));
  await sees(card(page, "Rows"), "WHITE HANGING HEART T-LIGHT HOLDER");
  await fitsScreens(page, "rows");

  await page.keyboard.press("]");
  await sees(page, orderKeys[50]);
  assert.deepEqual(await keysShown(page), orderKeys.slice(50, 100));
  await page.keyboard.press("[");
  await sees(page, orderKeys[0]);
  await page.goBack();
  await page.reload();
  assert.deepEqual(await keysShown(page), orderKeys.slice(50, 100));
  assert.equal(await page.getByRole("button", { name: /New row|Delete|Edit/ }).count(), 0);
});

test("rows are chosen by prefix, range and filter, and the command shown finds the same", needsData, async (t) => {
  const page = await open(t, site, "tables", { table: "orders" });
  await card(page, "Rows").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("536365|\n");
  await sees(page, "CSCAN orders PREFIX 536365|");
  assert.deepEqual(
    await keysShown(page),
    orderKeys.filter((key) => key.startsWith("536365|")),
  );
  assert.equal(await page.evaluate(() => document.activeElement?.getAttribute("name")), "prefix");

  await page.getByLabel("Prefix").fill("");
  await page.getByLabel("From").fill("536400");
  await page.getByLabel("Before").fill("536540");
  await page.getByLabel("Filter").fill("WHERE d:Country EQ Netherlands OR d:Country EQ Germany");
  await page.getByLabel("Order").selectOption("Descending");
  await sees(page, " REV ");
  const isWanted = (/** @type {string} */ key) =>
    /Netherlands|Germany/.test(orders[Number(key.split("|")[1]) - 1].at(-1) ?? "");
  const wanted = orderKeys.filter((key) => key >= "536400" && key < "536540" && isWanted(key)).reverse();
  assert.ok(wanted.length > 2);
  assert.deepEqual(await keysShown(page), wanted);
  assert.deepEqual(server.run(`${await page.locator(".command code").textContent()} KEYSONLY`).split("\n"), [
    "0",
    ...wanted,
  ]);

  await page.getByLabel("Filter").fill("WHERE d:Country EQ Atlantis");
  await press(page, "Scan");
  await sees(page, "No rows match");
});

test("a numeric column's versions page, and are all in its chart", needsData, async (t) => {
  const rides = recordsOf(taxi);
  const page = await open(t, site, "tables", { table: "taxi" });
  await card(page, "Rows").waitFor();
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  assert.deepEqual(await cellsOf(card(page, "Versions")), rides.slice(-25).reverse());
  assert.deepEqual(
    await charted(card(page, "History")),
    rides.map(([time, value]) => ({ x: Date.parse(`${time}Z`), y: Number(value) })),
  );
  await press(page, "Last 300");
  assert.equal((await charted(card(page, "History")))[0].y, Number(rides[rides.length - 300][1]));
  await fitsScreens(page, "row");
  await follow(card(page, "Versions"), "Next");
  await follow(card(page, "Versions"), rides[rides.length - 26][0]);
  await sees(card(page, "Value"), rides[rides.length - 26][1]);
});

test("a very wide row pages by column, and can start at any", async (t) => {
  const column = (/** @type {number} */ i) => `c:${String(i).padStart(5, "0")}`;
  server.load(
    50,
    (part) => `CPUT wide only ${Array.from({ length: 400 }, (_, i) => `${column(400 * part + i)} v`).join(" ")}`,
  );
  const page = await open(t, site, "tables", { table: "wide" });
  await follow(page, "only");
  assert.equal((await cellsOf(card(page, "Columns"))).at(-1)?.[0], column(99));
  await follow(card(page, "Columns"), "Next");
  await sees(card(page, "Columns"), column(199));
  await page.getByLabel("Start at column").fill(column(19_990));
  await press(page, "Go");
  await sees(card(page, "Columns"), "10 columns");
});

test("Balance shows the bucket and the row that are busy, and what another salt would do", needsData, async (t) => {
  const bucketOf = (/** @type {string} */ source) => createHash("md5").update(source).digest()[0] >> 4;
  const countBy = (/** @type {(key: string) => string} */ source) =>
    Array.from({ length: 16 }, (_, bucket) => orderKeys.filter((key) => bucketOf(source(key)) === bucket).length);
  const page = await open(t, site, "balance");
  assert.deepEqual(
    await charted(card(page, "Now")),
    countBy((key) => key.slice(0, 4)),
  );

  const busy = orderKeys[0];
  await eventually(() => {
    server.load(1000, () => `CGET orders ${busy} d:Country`);
    return card(page, "Reads")
      .getByText(`Busiest now: bucket ${bucketOf(busy.slice(0, 4))}, with 100%`)
      .isVisible();
  });
  const heat = await card(page, "Reads")
    .locator("canvas")
    .evaluate((/** @type {HTMLCanvasElement} */ canvas) => [
      ...(canvas.getContext("2d")?.getImageData(0, 0, 60, 16).data ?? []),
    ]);
  const opacities = heat.filter((_, place) => place % 4 === 3);
  assert.equal(Math.floor(opacities.indexOf(Math.max(...opacities)) / 60), bucketOf(busy.slice(0, 4)));
  await sees(card(page, "Hot rows"), busy);

  await page.getByLabel("Another salt").fill("FIELDS 1 |");
  await press(page, "Try it");
  assert.deepEqual(
    await charted(card(page, "What if")),
    countBy((key) => key.split("|")[0]),
  );
  await sees(page, "CTABLE ALTER orders BUCKETS 16 SALT FIELDS 1 '|'");
  await fitsScreens(page, "balance");
});

test("Query shows SQL and commands as a grid, a chart and CSV, and its link runs them again", needsData, async (t) => {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const country of orders.map((fields) => fields[fields.length - 1]))
    counts.set(country, (counts.get(country) ?? 0) + 1);
  const expected = [...counts].sort(([a], [b]) => (a < b ? -1 : 1)).map(([country, count]) => [country, `${count}`]);

  const page = await open(t, site, "query");
  await sees(page, "Nothing has run yet");
  await page.getByRole("textbox").fill('SELECT "d:Country", count(*) AS lines FROM orders GROUP BY 1 ORDER BY 1');
  await page.keyboard.press("Control+Enter");
  assert.deepEqual(await cellsOf(card(page, "Result")), expected);
  assert.equal(String(await downloaded(page, "Download CSV")), ["d:Country,lines", ...expected, ""].join("\n"));
  await fitsScreens(page, "query");
  await press(page, "Chart");
  await page.reload();
  assert.deepEqual(
    await charted(card(page, "Result")),
    expected.map(([, count]) => Number(count)),
  );
  await fitsScreens(page, "query-chart");

  await press(page, "Grid");
  await press(page, "Command");
  await page.getByRole("textbox").fill("CAGG orders GROUPBY d:Country ROWS");
  await press(page, "Run");
  await sees(page, "column 2");
  assert.deepEqual(await cellsOf(card(page, "Result")), expected);
  await page.getByRole("textbox").fill("CTABLE DROP orders");
  await press(page, "Run");
  await sees(page, "The console is read-only");
});

test("Search lists pages with their ranks and anchors, and leads to their rows", async (t) => {
  const page = await open(t, site, "search");
  const best = server.run("CSCAN docs BY meta:rank REV KEYSONLY COUNT 1").split("\n")[1];
  assert.equal((await cellsOf(card(page, "Top pages")))[0][0], best);
  await page.getByLabel("Words").fill("drop trigger");
  await press(page, "Search");
  const first = card(page, "Results").getByRole("listitem").first();
  const key = "org.sqlite.www/lang_droptrigger.html";
  await sees(first, "https://www.sqlite.org/lang_droptrigger.html");
  await sees(first.locator(".anchors"), "DROP TRIGGER");
  await sees(first.locator("dl"), Number(server.run(`CVAL docs ${key} meta:rank`)).toPrecision(3));
  await fitsScreens(page, "search");

  await first.getByRole("heading").getByRole("link").click();
  await follow(card(page, "Columns"), "contents:html");
  await sees(card(page, "Value"), "<!DOCTYPE html>");
  await fitsScreens(page, "page");
  assert.deepEqual(await downloaded(page, "Download"), readFileSync(`${scratch}/manual/lang_droptrigger.html`));

  await follow(page.getByLabel("Breadcrumbs"), "docs");
  await page.getByLabel("Domain").fill("sqlite.org");
  await press(page, "Scan");
  await sees(page, "DOMAIN sqlite.org");
  assert.ok((await keysShown(page)).every((shown) => shown?.startsWith("org.sqlite")));
  await fitsScreens(page, "webtable");
});

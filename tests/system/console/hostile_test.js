// Keys and values that are markup, formulas, binary or very long are shown as what they are, on every page.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { card, cellsOf, downloaded, faults, fitsScreens, open, press, sees, visit } from "./browser.js";
import { OwnServer, eventually, scratch, startConsole } from "./programs.js";

const MARKUP = "</td><img src=x onerror=alert(1)><script>alert(2)</script>";
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

/** Each key, and how it must look. In the order of their bytes. @type {[Buffer, string][]} */
const KEYS = [
  [Buffer.from([0, 0xff, 0xc3, 10]), "\\x00\\xff\\xc3\\n"],
  [Buffer.from(" #?&=%41+ \"'"), " #?&=%41+ \"'"],
  [Buffer.from(MARKUP), MARKUP],
  [Buffer.from("C:\\x41\\"), "C:\\x41\\"],
  [Buffer.from("__proto__"), "__proto__"],
  [Buffer.from("gnp.\u202eexe"), "gnp.\\xe2\\x80\\xaeexe"],
  [Buffer.from("javascript:alert(3)"), "javascript:alert(3)"],
  [Buffer.from("k".repeat(12_000)), "k".repeat(12_000)],
  [Buffer.from("日本語 🙂"), "日本語 🙂"],
];

/** @param {Buffer | string} bytes */
const word = (bytes) => `"${Buffer.from(bytes).toString("hex").replace(/../g, "\\x$&")}"`;

const server = await OwnServer.start("--slowlog-log-slower-than", "0");
server.run(
  "CTABLE CREATE evil HISTORY 600",
  ...KEYS.map(([key], place) => `CPUT evil ${word(key)} ${word(`d:${MARKUP}`)} ${word(`${MARKUP} ${place}`)}`),
  ...KEYS.map(([key], place) => `HSET ${word(key)} ${word(MARKUP)} ${place}`),
  `CPUT binary r d:all ${word(EVERY_BYTE)}`,
);
const site = await startConsole(server, "--write");

/** @param {import("playwright-core").Page} page */
const hasNoMarkup = async (page) =>
  assert.equal(await page.locator("main :is(img, script), a[href^=javascript]").count(), 0);

test("each row is listed as text, and its link opens that very row", async (t) => {
  const page = await open(t, site, "tables", { table: "evil" });
  assert.deepEqual(
    await cellsOf(card(page, "Rows")),
    KEYS.map(([, shown], place) => [shown, `${MARKUP} ${place}`]),
  );
  await hasNoMarkup(page);
  await fitsScreens(page, "hostile");
  for (const [place, [, shown]] of KEYS.entries()) {
    await card(page, "Rows").locator(".row-link").nth(place).dispatchEvent("click");
    assert.equal(await card(page, "Value").locator("pre").textContent(), `${MARKUP} ${place}`);
    assert.equal(await page.locator("h1").textContent(), shown);
    await hasNoMarkup(page);
    if (shown.length > 1000) await fitsScreens(page, "long-key");
    await page.goBack();
  }
});

test("a binary value is shown in hex, is saved exactly, and survives an edit", async (t) => {
  const page = await open(t, site, "tables", { table: "binary", key: "r" });
  await sees(card(page, "Value"), "000040 40 41 42 43 44 45 46 47 48 49 4a 4b 4c 4d 4e 4f @ABCDEFGHIJKLMNO");
  await fitsScreens(page, "binary");
  await press(page, "Edit");
  await press(page, "Save");
  await sees(card(page, "Versions"), "2 versions");
  assert.deepEqual(await downloaded(page, "Download"), EVERY_BYTE);
  const { headers } = await site.post("value", {
    table: "evil",
    key: "__proto__",
    column: `d:${MARKUP}`,
    download: "1",
  });
  assert.deepEqual(
    [headers.get("content-type"), headers.get("content-disposition")],
    ["application/octet-stream", "attachment"],
  );
});

test("Redis keys, changes, hot rows and the slow log show them as text", async (t) => {
  const page = await open(t, site, "keys");
  assert.deepEqual(
    (await cellsOf(card(page, "Keys"))).map(([key]) => key),
    KEYS.map(([, shown]) => shown),
  );
  await page.locator(".row-link").first().click();
  assert.deepEqual(await cellsOf(card(page, "Elements")), [[MARKUP, "0"]]);

  await visit(page, "changes", { table: "evil", start: "oldest" });
  await sees(card(page, "Feed"), `${MARKUP} 8`);
  await hasNoMarkup(page);

  await visit(page, "balance", { table: "evil" });
  server.load(3000, () => `CGET evil ${word(MARKUP)}`);
  await sees(card(page, "Hot rows"), MARKUP);
  await hasNoMarkup(page);

  await visit(page, "overview");
  await eventually(
    () => (server.run(`ECHO ${word(MARKUP)}`), card(page, "Slow log").getByText(MARKUP).first().isVisible()),
  );
  await hasNoMarkup(page);
});

test("a crawled page's title, text and anchors are text, and an address that is not the web's is no link", async (t) => {
  const escaped = MARKUP.replaceAll("<", "&lt;");
  mkdirSync(`${scratch}/site`);
  writeFileSync(`${scratch}/site/a.html`, `<title>${escaped}</title><p>wombat ${escaped}</p><script>alert(4)</script>`);
  writeFileSync(`${scratch}/site/b.html`, `<a href="a.html">${escaped}</a>`);
  server.tool("ingest", "web", `${scratch}/site`, "--base", "https://site.invalid/");
  server.tool("rank", "web");
  const indexed = server.run("CSCAN web:index WHERE page:key EQ invalid.site/a.html KEYSONLY").split("\n")[1];
  server.run(`CPUT web:index "${indexed}" page:url javascript:alert(5)`);
  const page = await open(t, site, "search", { table: "web", words: "wombat" });
  for (const part of ["h3", ".anchors", "p:has(mark)"]) await sees(card(page, "Results").locator(part), MARKUP);
  await sees(page, "javascript:alert(5)");
  await hasNoMarkup(page);
});

test("results and errors are text, and CSV has no formulas", async (t) => {
  const page = await open(t, site, "query", { sql: `SELECT '${MARKUP}' AS "=a", '=1+1' AS b, '@x;+y' AS c, -5 AS d` });
  assert.deepEqual(await cellsOf(card(page, "Result")), [[MARKUP, "=1+1", "@x;+y", "-5"]]);
  assert.equal(String(await downloaded(page, "Download CSV")), `'=a,b,c,d\n${MARKUP},'=1+1,"'@x;'+y",-5\n`);
  await visit(page, "tables", { table: MARKUP });
  await sees(page.locator(".failure"), /table/);
  await hasNoMarkup(page);
  await assert.rejects(
    page.evaluate(() => void (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
  await eventually(() => faults.length > 0);
  assert.match(faults.pop() ?? "", /TrustedHTML/);
});

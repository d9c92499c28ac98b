// A console with --write, from an empty server on; and the pages that follow what is written.
import assert from "node:assert/strict";
import { test } from "node:test";
import { card, cellsOf, fitsScreens, follow, open, press, sees } from "./browser.js";
import { OwnServer, startConsole } from "./programs.js";

const server = await OwnServer.start();
const site = await startConsole(server, "--write");

/**
 * Presses a button, fills in its dialog, and saves.
 * @param {import("playwright-core").Page} page
 * @param {string} button
 * @param {Record<string, string>} fields By their labels.
 */
async function submit(page, button, fields) {
  await press(page, button);
  for (const [label, text] of Object.entries(fields)) await page.getByRole("dialog").getByLabel(label).fill(text);
  await press(page, "Save");
}

test("each page of an empty server says what would fill it, and the keyboard reaches them", async (t) => {
  const page = await open(t, site, "overview");
  const states = {
    2: "No tables yet",
    3: "No keys",
    4: "its traffic shows here",
    5: "Nothing has run",
    6: "No table keeps",
    7: "Nothing is indexed",
  };
  for (const [key, text] of Object.entries(states)) {
    await page.keyboard.press(key);
    await sees(page, text);
  }
  await fitsScreens(page, "empty");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.keyboard.press("t");
  await page.reload();
  await sees(page, "Nothing is indexed");
  assert.notEqual(await background(), light);
  await page.keyboard.press("?");
  await sees(page.getByRole("dialog"), "Switch theme");
  await page.evaluate(() => localStorage.clear());
});

test("a table is made, its definition is changed, and it is dropped only on a yes", async (t) => {
  const page = await open(t, site, "tables");
  await submit(page, "New table", { Name: "parts", Buckets: "4", Salt: "FIELDS 1 |" });
  await sees(card(page, "Options"), "FIELDS 1 |");
  await submit(page, "New family", { Name: "d", "Versions kept, or ALL": "7" });
  await press(page, "Run it");
  await sees(card(page, "Families"), "7");
  await submit(page, "New index", { Column: "d:price" });
  await sees(card(page, "Indexes"), "d:price");
  await submit(page, "Edit options", { Buckets: "8" });
  await sees(page.getByRole("dialog"), /^CTABLE ALTER parts BUCKETS 8$/);
  await press(page, "Run it");
  await sees(card(page, "Options"), /^8$/);
  assert.match(server.run("CTABLE INFO parts"), /buckets\n8\nsalt\nFIELDS\n1\n\|\n.*versions\n7\n.*d:price\nbytes/s);
  await fitsScreens(page, "design");

  await press(page, "Drop table");
  await sees(page, "CTABLE DROP can discard data");
  await fitsScreens(page, "confirm");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(server.run("CTABLE LIST"), "parts");
  await press(page, "Drop table");
  await press(page, "Run it");
  await sees(page, "No tables yet");
});

test("a cell is added, edited and deleted, and an edit never overwrites somebody else's", async (t) => {
  server.run("CTABLE CREATE users");
  const page = await open(t, site, "tables", { table: "users" });
  await sees(page, "This table is empty");
  await submit(page, "New row", { "Row key": "ada lovelace", Column: "d:plan", Value: 'two\n"lines" \\\\ \\x21' });
  await sees(card(page, "Versions"), "1 version");
  assert.equal(server.run('CVAL users "ada lovelace" d:plan'), 'two\n"lines" \\ !');

  server.run('CEXPIRE users "ada lovelace" EX 5000');
  await submit(page, "Edit", { Value: "paid" });
  await sees(card(page, "Versions"), "2 versions");
  assert.ok(Number(server.run('CTTL users "ada lovelace" d:plan')) > 0);

  server.run('CPUT users "ada lovelace" d:plan theirs KEEPTTL');
  await submit(page, "Edit", { Value: "mine" });
  await sees(page.getByRole("dialog"), "Nothing was written");
  await fitsScreens(page, "edit");
  await press(page, "Cancel");
  await submit(page, "New column", { Column: "d:plan", Value: "mine" });
  await sees(page.getByRole("dialog"), "Nothing was written");
  await press(page, "Cancel");
  assert.equal(server.run('CVAL users "ada lovelace" d:plan'), "theirs");

  await press(page, "Delete version");
  await press(page, "Run it");
  await sees(card(page, "Value"), "theirs");
  assert.doesNotMatch(server.run('CGET users "ada lovelace" VERSIONS ALL'), /paid/);
  await press(page, "Delete row");
  await press(page, "Run it");
  await sees(page, "This table is empty");
});

test("a table that is not spread can be made, and says so", async (t) => {
  const page = await open(t, site, "tables");
  t.after(() => server.run("CTABLE DROP whole"));
  await press(page, "New table");
  await page.getByLabel("Name").fill("whole");
  await page.getByLabel("Spread").selectOption("no");
  await fitsScreens(page, "new-table");
  await press(page, "Save");
  await sees(card(page, "Options"), /Spread over a cluster's shards\s*no/);
  await page.keyboard.press("2");
  await sees(page, "not spread");
});

test("a command in a link waits for Run", async (t) => {
  const page = await open(t, site, "query", { command: "INCR visits" });
  await sees(page, "Ready to run");
  await press(page, "Run");
  assert.deepEqual(await cellsOf(card(page, "Result")), [["1"]]);
  await page.reload();
  await sees(page, "Ready to run");
  assert.equal(server.run("GETDEL visits"), "1");
});

test("Redis keys of every type are found and paged, in any database", async (t) => {
  server.load(150, (i) => `RPUSH a:list item${i}\r\nZADD a:zset ${i} m${i}\r\nXADD a:stream ${i + 1}-0 f v${i}`);
  server.run("SADD a:set x", "HSET a:hash f v", "SET a:string text EX 5000", "SET other 1", "SELECT 3", "SET far away");
  const page = await open(t, site, "keys", { match: "a:*" });
  const types = ["hash", "list", "set", "stream", "string", "zset"];
  assert.deepEqual(
    (await cellsOf(card(page, "Keys"))).map((cells) => cells.slice(0, 2)),
    types.map((type) => [`a:${type}`, type]),
  );
  await fitsScreens(page, "keys");
  const secondPages = { list: ["item100"], zset: ["m100", "100"], stream: ["101-0", "[f, v100]"] };
  for (const [type, first] of Object.entries(secondPages)) {
    await follow(page, `a:${type}`);
    await follow(card(page, "Elements"), "Next");
    await sees(page, "50 of 150");
    assert.deepEqual((await cellsOf(card(page, "Elements")))[0], first);
    await follow(page, "Redis keys");
  }
  await page.getByLabel("Database").selectOption("3");
  await follow(page, "far");
  await submit(page, "Edit", { Value: "near" });
  await press(page, "Run it");
  await sees(card(page, "Value"), "near");
  assert.equal(server.run("SELECT 3", "GET far"), "OK\nnear");
  await follow(page, "Keys");
  await follow(page, "a:set");
  assert.deepEqual(await cellsOf(card(page, "Elements")), [["x"]]);
});

test("Changes shows writes as they happen, and misses none while it is paused or the server restarts", async (t) => {
  server.run("CTABLE CREATE chat HISTORY 600", "CPUT chat early d:text before");
  const page = await open(t, site, "changes");
  const feed = card(page, "Feed");
  await sees(feed, "Live");
  server.run("CPUT chat m1 d:text hello");
  await sees(feed, "hello");
  await press(page, "Pause");
  server.run("CAPPEND chat m1 d:text again", "CDEL chat m1 ALL");
  await server.stop();
  await server.startAgain();
  server.run("CTABLE TRUNCATE chat");
  assert.equal((await cellsOf(feed)).length, 1);
  await press(page, "Resume");
  await sees(feed, "4 changes");
  assert.deepEqual(
    (await cellsOf(feed)).map((cells) => cells.slice(0, 3)),
    [
      ["reset", "the whole table", ""],
      ["delete", "m1", ""],
      ["append", "m1", "d:text again"],
      ["put", "m1", "d:text hello"],
    ],
  );
  await fitsScreens(page, "changes");
});

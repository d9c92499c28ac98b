// What the program enforces, whatever a page does.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { test } from "node:test";
import { OwnServer, cellar, eventually, startConsole } from "./programs.js";

const server = await OwnServer.start();
server.run("CPUT t a d:n 1 TS 1", "CPUT t b d:n 2 TS 1", "SET greeting hello");
const reader = await startConsole(server);
const writer = await startConsole(server, "--write");

/**
 * fetch() does not let Host be set.
 * @param {string} path
 * @param {Record<string, string>} [headers]
 * @returns {Promise<import("node:http").IncomingMessage>}
 */
async function ask(path, headers) {
  const [response] = await once(get(`${reader.url.origin}${path}`, { headers, agent: false }), "response");
  return response.resume();
}

/** @param {Response} response */
async function textsOf(response) {
  const answer = await response.json();
  assert.equal(response.status, 200, answer.error);
  return answer.rows.map((/** @type {any[]} */ row) => row.map((value) => value && value.text));
}

test("the page and the API need the token, which is new for each console", async () => {
  assert.match(reader.url.href, /^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{32}$/);
  for (const path of ["/", "/index.html", "/api/tables", "/api/nothing"]) {
    for (const token of ["", writer.token, reader.token.slice(1), `${reader.token}0`]) {
      assert.equal((await ask(`${path}?token=${token}`)).statusCode, 401, `${path} with '${token}'`);
    }
  }
  const tables = await (await fetch(`${reader.url.origin}/api/tables${reader.url.search}`)).json();
  assert.deepEqual([tables[0].name, tables[0].rows], ["t", 2]);
});

test("a request for another host, or from another origin, is refused although it has the token", async () => {
  const { port, origin, search } = reader.url;
  /** @type {[Record<string, string>, number][]} */
  const cases = [
    [{ Host: `localhost:${port}` }, 200],
    [{ Origin: origin }, 200],
    [{ Host: `rebound.invalid:${port}` }, 403],
    [{ Host: `localhost.rebound.invalid:${port}` }, 403],
    [{ Host: writer.url.host }, 403],
    [{ Origin: "http://other.invalid" }, 403],
    [{ Origin: writer.url.origin }, 403],
    [{ Origin: "null" }, 403],
  ];
  for (const path of ["/", "/app.js", "/api/tables"]) {
    for (const [headers, status] of cases) {
      assert.equal((await ask(path + search, headers)).statusCode, status, `${path} ${JSON.stringify(headers)}`);
    }
  }
});

test("every answer has the content policy, and only the console's own files are served", async () => {
  for (const path of ["/", "/chart.min.js", "/api/tables", "/nothing"]) {
    const { headers } = await ask(path + reader.url.search);
    assert.match(
      String(headers["content-security-policy"]),
      /^default-src 'none'; script-src 'self'; .*trusted-types 'none'$/,
    );
    assert.equal(headers["x-content-type-options"], "nosniff");
  }
  for (const path of ["/..%2fCMakeLists.txt", `/${"a".repeat(8000)}`]) assert.equal((await ask(path)).statusCode, 404);
});

test("without --write, no command that changes anything is run, even if it is confirmed", async () => {
  const changesSoFar = () => server.run("INFO persistence").match(/rdb_changes_since_last_save:\d+/)?.[0];
  const before = changesSoFar();
  for (const query of [
    "CPUT t a d:n 9",
    "cdel t a ALL",
    '"\\x43TABLE" drop t',
    "GETDEL greeting",
    "GETEX greeting EX 1",
    "SORT list STORE greeting",
    "FLUSHALL",
    "EVAL \"return redis.call('DEL', 'greeting')\" 0",
    'EVAL_RO "return 1" 0',
    "CONFIG SET maxmemory 1",
    "CONFIG GET requirepass",
    "ACL SETUSER guest on",
    "PUBLISH news hello",
    "SLOWLOG RESET",
    "SHUTDOWN",
    ...["CREATE", "REBALANCE", "DRAIN a", "FORGET a", "FAILOVER 1", "RECOVER"].map((words) => `CLUSTER ${words}`),
  ]) {
    const response = await reader.post("command", { query, confirmed: "1" });
    assert.equal(response.status, 403, query);
    assert.match((await response.json()).error, /read-only.*--write/);
  }
  assert.equal(changesSoFar(), before);
  assert.deepEqual(await textsOf(await reader.post("command", { query: "CSCAN t" })), [
    ["a", "d:n", "1", "1"],
    ["b", "d:n", "1", "2"],
  ]);
  assert.deepEqual(await textsOf(await reader.post("command", { query: "ctable list" })), [["t"]]);
  assert.equal((await reader.post("command", { query: "CTABLE HELP" })).status, 200);
});

test("a renamed command is judged by what it does", async () => {
  const renaming = await OwnServer.start("--rename-command", "DEL", "PEEK");
  renaming.run("SET kept 1");
  assert.equal((await (await startConsole(renaming)).post("command", { query: "PEEK kept" })).status, 403);
  assert.equal(renaming.run("GET kept"), "1");
});

test("SQL can only read the console's own server", async () => {
  for (const query of [
    "DELETE FROM t",
    "CREATE TABLE mine(x)",
    "ATTACH ':memory:' AS other",
    `SELECT "CELLAR_connect"('redis://127.0.0.1:${server.port}')`,
    "SELECT fts3_tokenizer('simple')",
    "PRAGMA hard_heap_limit = 1",
    "SELECT 1; SELECT 2",
  ]) {
    assert.equal((await writer.post("sql", { query })).status, 400, query);
  }
  assert.deepEqual(await textsOf(await writer.post("sql", { query: 'SELECT sum("d:n"), NULL FROM t' })), [["3", null]]);
});

test("with --write, an addition runs at once, and what can discard data must be confirmed", async () => {
  assert.equal((await writer.post("command", { query: "CPUT w a d:n 1" })).status, 200);
  for (const query of [
    "CDEL w a ALL",
    "CPUT w a d:m 1 DEL d:n",
    "CPUT w a d:n 2 TS 1",
    "CPUT w if d:n 2 ts 1 IF d:n TS 1",
    "CTABLE ALTER w FAMILY d VERSIONS 1",
    "FLUSHALL",
    "SET greeting bye",
  ]) {
    assert.equal((await writer.post("command", { query })).status, 409, query);
  }
  assert.equal((await writer.post("command", { query: "FLUSHALL", confirmed: "0" })).status, 409);
  assert.equal((await writer.post("command", { query: "CINCRBY w a d:n 1", csv: "1" })).status, 400);
  assert.equal((await fetch(`${writer.url.origin}/api/command${writer.url.search}&query=CPUT+w+a+d:n+7`)).status, 405);
  assert.equal(server.run("CVAL w a d:n", "GET greeting"), "1\nhello");
  assert.equal((await writer.post("command", { query: "CTABLE DROP w", confirmed: "1" })).status, 200);
  assert.equal(server.run("CTABLE LIST"), "t");
});

test("a write that gets no reply is not said to have failed", async () => {
  const answer = writer.post("command", { query: "BLPOP nothing 0", confirmed: "1" });
  await eventually(() => server.run("INFO clients").includes("blocked_clients:1"));
  server.run("CLIENT KILL TYPE normal");
  assert.match((await (await answer).json()).error, /may or may not have run/);
});

test("a request that cannot work is refused with its cause", async () => {
  /** @type {[string, Record<string, string>, RegExp][]} */
  const cases = [
    ["command", { query: "MULTI" }, /needs a connection that lasts/],
    ["command", { query: "SUBSCRIBE news" }, /needs a connection that lasts/],
    ["command", { query: "CPEER STATE", confirmed: "1" }, /needs a connection that lasts/],
    ["command", { query: "NOSUCH a" }, /no command 'NOSUCH'/],
    ["command", { query: 'GET "open' }, /quote is not closed/],
    ["command", {}, /no command to run/],
    ["rows", {}, /'table' is missing/],
    ["rows", { table: "t", prefix: "a\\q" }, /in 'prefix', a backslash/],
    ["rows", { table: "t", count: "0" }, /from 1 to 1000/],
    ["rows", { table: "t", clauses: "LIMIT 5" }, /COUNT/],
    ["table", { table: "missing" }, /no table 'missing'/],
    ["what-if", { table: "t", salt: "PEPPER" }, /a salt is ROW/],
    ["changes", { table: "t", position: "NOW" }, /HISTORY/],
    ["key", { key: "missing" }, /no key 'missing'/],
  ];
  for (const [path, parameters, cause] of cases) {
    const response = await writer.post(path, parameters);
    assert.equal(response.status, 400);
    assert.match((await response.json()).error, cause);
  }
});

test("a page has the start of a long result, and CSV has all of it", async () => {
  const query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20001) SELECT i FROM n";
  const { rows, more } = await (await reader.post("sql", { query })).json();
  assert.deepEqual([rows.length, more], [20_000, true]);
  assert.match(await (await reader.post("sql", { query, csv: "1" })).text(), /^i\n1\n2\n.*\n20001\n$/s);
});

test("it does not start on an address that is not loopback or is taken, or without the password", async () => {
  const locked = await OwnServer.start("--requirepass", "secret");
  /** @type {[string[], RegExp][]} */
  const cases = [
    [["-p", server.port, "--listen", "0.0.0.0:0"], /only on loopback/],
    [["-p", server.port, "--listen", "8080"], /takes HOST:PORT/],
    [["-p", server.port, "--listen", reader.url.host], /cannot listen.*in use/],
    [["-p", locked.port], /NOAUTH.*-a/],
  ];
  for (const [flags, cause] of cases) {
    const { status, stdout, stderr } = cellar("console", ...flags);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, cause);
  }
  const admitted = await startConsole(locked, "-a", "secret");
  assert.deepEqual(await textsOf(await admitted.post("command", { query: "PING" })), [["PONG"]]);
});

// The console on a cluster. A stand-in gives the states that are hard to hold a real one in.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { card, cellsOf, fitsScreens, follow, open, press, sees, visit } from "./browser.js";
import { OwnServer, Server, startConsole } from "./programs.js";

/** @import { AddressInfo } from "node:net" */

/**
 * A node that answers only what the overview asks, one command at a time.
 * @param {string} info
 * @param {object} status
 * @param {Record<string, string>} [replies] To other commands, by a word that they have.
 */
async function standIn(info, status, replies = {}) {
  const bulk = (/** @type {string} */ text) => `$${Buffer.byteLength(text)}\r\n${text}\r\n`;
  const listener = createServer((socket) => {
    socket.unref().on("error", () => socket.destroy());
    socket.on("data", (request) => {
      const word = Object.keys(replies).find((each) => request.includes(each));
      if (word) socket.write(replies[word]);
      else if (request.includes("STATUS")) socket.write(bulk(JSON.stringify(status)));
      else socket.write(request.includes("*1\r\n$4\r\nINFO") ? bulk(info) : "*0\r\n");
    });
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  return { port: String(/** @type {AddressInfo} */ (listener.address()).port) };
}

/**
 * @param {number} n
 * @param {string} role
 * @param {object} [state]
 */
function node(n, role, state) {
  const usual = { in_sync: true, up: true, lag: 0, used_memory: n * 2 ** 28, maxmemory: 2 ** 31 };
  return { id: `${n}`.repeat(40), address: `node${n}:7000`, role, ...usual, ...state };
}

test("the overview has a cluster's shards, roles and moves", async (t) => {
  const info = (await OwnServer.start()).run("INFO").replace("cluster_enabled:0", "cluster_enabled:1");
  const status = {
    name: "prod",
    etcd: true,
    etcd_failure: "",
    failure: "",
    shards: [
      { id: 1, epoch: 3, serving: true, slots: 12_000, nodes: [node(1, "primary"), node(2, "replica")] },
      {
        id: 2,
        epoch: 1,
        serving: true,
        slots: 4384,
        nodes: [node(3, "primary"), node(4, "replica", { in_sync: false, lag: 1500 })],
      },
    ],
    spares: [node(5, "spare", { draining: true })],
    moves: [{ from: 1, to: 2, slots: 512 }],
  };
  const page = await open(t, await startConsole(await standIn(`${info}\r\n`, status)), "overview");
  const cluster = card(page, "Cluster");
  assert.deepEqual(await cellsOf(cluster), [
    ["Shard 1", "12,000", "node1:7000", "primary", "up", "", "256 MiB"],
    ["", "", "node2:7000", "replica", "in sync", "0", "512 MiB"],
    ["Shard 2", "4,384", "node3:7000", "primary", "up", "", "768 MiB"],
    ["", "", "node4:7000", "replica", "behind", "1,500", "1 GiB"],
    ["Spares", "", "node5:7000", "spare", "drained", "", "1.3 GiB"],
  ]);
  await sees(cluster, "Moving 512 slots from shard 1 to shard 2");
  await sees(cluster, "1 replica behind");
  await fitsScreens(page, "cluster");
  status.shards[1].serving = false;
  Object.assign(status, { etcd: false, etcd_failure: "no route", failure: "shard 2 lacks the memory" });
  for (const text of ["1 shard without a primary", "not serving", "no route", "shard 2 lacks the memory"]) {
    await sees(cluster, text);
  }
  await fitsScreens(page, "cluster-failing");
  Object.assign(status, { etcd: true, failure: "", shards: [], moves: [] });
  await sees(cluster, "Not created");
});

test("a page that is refused while a shard has no primary loads by itself afterwards", async (t) => {
  const replies = { LIST: "-CLUSTERDOWN shard 2 has no primary that can serve\r\n" };
  const page = await open(t, await startConsole(await standIn("", {}, replies)), "tables");
  await sees(page, "shard 2 has no primary");
  replies.LIST = "*0\r\n";
  await sees(page, "No tables yet");
});

const clusterPort = process.env.CELLAR_CLUSTER_PORT ?? "";
const needsCluster = { skip: !clusterPort && "CELLAR_CLUSTER_PORT names no node of a throw-away cluster on loopback" };

test(
  "one node of a real cluster shows all its nodes, and the rows, sums and changes of all shards",
  needsCluster,
  async (t) => {
    const server = new Server(clusterPort);
    const keys = Array.from({ length: 80 }, (_, i) => `row${100 + i}`);
    server.run("CTABLE CREATE console_trial HISTORY 600");
    t.after(() => server.run("CTABLE DROP console_trial"));
    server.load(keys.length, (i) => `CPUT console_trial ${keys[i]} d:n 2`);
    const site = await startConsole(server);

    const page = await open(t, site, "overview");
    const addresses = [...server.run("CLUSTER STATUS").matchAll(/"address":\s*"([^"]+)"/g)].map(
      ([, address]) => address,
    );
    assert.deepEqual((await cellsOf(card(page, "Cluster"))).map((cells) => cells[2]).sort(), addresses.sort());
    await visit(page, "tables", { table: "console_trial" });
    await sees(page, "80 rows");
    assert.deepEqual(
      (await cellsOf(card(page, "Rows"))).map(([key]) => key),
      keys.slice(0, 50),
    );
    await follow(page, "Next");
    await follow(page, keys[79]);
    await sees(card(page, "Versions"), "1 version");
    await visit(page, "query", { sql: 'SELECT sum("d:n") FROM console_trial' });
    assert.deepEqual(await cellsOf(card(page, "Result")), [["160"]]);
    await visit(page, "balance", { table: "console_trial", salt: "ROW" });
    await sees(card(page, "What if"), "an even share");
    await visit(page, "changes", { table: "console_trial", start: "oldest" });
    for (const key of keys) await sees(card(page, "Feed"), key);
  },
);

test("on a real cluster, another salt takes a copy, and keys are found in any database", needsCluster, async (t) => {
  const server = new Server(clusterPort);
  const keys = ["console:a", "console:b", "console:c", "console:d"];
  server.run("CPUT console_salt r d:n 1", "SELECT 9", ...keys.map((key) => `SET ${key} 1`));
  t.after(() =>
    server.run("CTABLE DROP console_salt", "CTABLE DROP console_salt.resalted", "SELECT 9", `DEL ${keys.join(" ")}`),
  );
  const site = await startConsole(server, "--write");
  const page = await open(t, site, "balance", { table: "console_salt", salt: "PREFIX 1" });
  await sees(page, "only a copy can have another");
  await fitsScreens(page, "cluster-salt");
  await press(page, "Copy with this design");
  await sees(card(page, "Now"), "SALT PREFIX 1");
  assert.equal(server.run("CVAL console_salt.resalted r d:n"), "1");

  await visit(page, "keys");
  await page.getByLabel("Database").fill("9");
  await press(page, "Scan");
  for (const key of keys) await sees(card(page, "Keys"), key);
  await visit(page, "overview");
  await sees(page, "the charts are this node's alone");
  await fitsScreens(page, "cluster-real");
});

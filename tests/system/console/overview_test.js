// The overview of a server with a replica, and what the pages do when something is out of reach.
import assert from "node:assert/strict";
import { test } from "node:test";
import { card, charted, fitsScreens, follow, open, sees } from "./browser.js";
import { OwnServer, eventually, startConsole } from "./programs.js";

const server = await OwnServer.start("--slowlog-log-slower-than", "-1");
server.run("SET present 1", "CPUT t r d:n 1");

test("the charts follow the load, and the cards the replica and the slow log", async (t) => {
  const replica = await OwnServer.start("--replicaof", "127.0.0.1", server.port);
  const page = await open(t, await startConsole(server), "overview");
  await sees(card(page, "Slow log"), "No slow commands");
  server.run(
    "MGET present present present absent",
    "CONFIG SET slowlog-log-slower-than 0",
    "ECHO tortoise",
    "CONFIG SET slowlog-log-slower-than -1",
  );
  server.load(3000, () => "PING");
  await sees(card(page, "Slow log"), "ECHO tortoise");
  await eventually(async () => (await charted(card(page, "Hit rate"))).some(({ y }) => Math.round(y) === 75));
  await eventually(async () => {
    const rates = await charted(card(page, "Operations a second"));
    return rates.slice(1).reduce((total, { x, y }, place) => total + (y * (x - rates[place].x)) / 1000, 0) >= 3000;
  });
  assert.equal(
    (await charted(card(page, "Memory"))).at(-1).y,
    Number(server.run("INFO memory").match(/used_memory:(\d+)/)?.[1]),
  );
  await sees(card(page, "Persistence"), "Healthy");
  await sees(card(page, "Replication"), "In sync");
  await sees(card(page, "Replication"), `127.0.0.1:${replica.port}`);
  assert.equal(await card(page, "Cluster").count(), 0);
  await fitsScreens(page, "overview");

  await sees(card(await open(t, await startConsole(replica), "overview"), "Replication"), "Following");
  await replica.stop();
});

test("a user who may not run INFO is told so, and still sees the tables", async (t) => {
  server.run("ACL SETUSER reports on >password ~* +@read +@connection -@dangerous");
  const page = await open(t, await startConsole(server, "--user", "reports", "-a", "password"), "overview");
  await sees(card(page, "Server"), "NOPERM");
  await follow(page, "Tables");
  await sees(page, "1 table");
});

test("a page says when the server or the console has gone, and loads by itself when the server is back", async (t) => {
  const site = await startConsole(server);
  const page = await open(t, site, "overview");
  await server.stop();
  await follow(page, "Tables");
  await sees(page.getByRole("alert"), `No server is listening at 127.0.0.1:${server.port}`);
  await sees(page, "This will load when the connection is back");
  await fitsScreens(page, "disconnected");
  await server.startAgain();
  await sees(page, "1 table");
  await page.locator(".outage").waitFor({ state: "hidden" });
  await site.stop();
  await sees(page.getByRole("alert"), /console is no longer running/);
});

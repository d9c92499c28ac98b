// Real servers and consoles on loopback, which end with the test's process.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** @import { ChildProcess } from "node:child_process" */
/** @import { AddressInfo } from "node:net" */

const programs = process.env.CELLAR_BIN ?? assert.fail("CELLAR_BIN must name the folder of Cellar's programs");
export const scratch = mkdtempSync(`${tmpdir()}/cellar-console-`);

/** @type {ChildProcess[]} */
const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

/**
 * @param {string} program
 * @param {string[]} flags
 */
function start(program, flags) {
  const child = spawn(`${programs}/${program}`, flags, { stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  child.unref();
  return child;
}

/** @param {ChildProcess} child */
async function stop(child) {
  child.ref();
  child.kill();
  await once(child, "exit");
}

/** @param {string[]} words */
export const cellar = (...words) => spawnSync(`${programs}/cellar`, words, { encoding: "utf8", timeout: 300_000 });

/**
 * The path of a file of outside test data; nothing if that is absent.
 * @param {string} name
 */
export function sharedData(name) {
  const path = fileURLToPath(new URL(`../../../../shared/data/${name}`, import.meta.url));
  return existsSync(path) ? path : undefined;
}

/** @param {() => unknown} condition */
export async function eventually(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${condition}`);
  }
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = /** @type {AddressInfo} */ (probe.address());
  await once(probe.close(), "close");
  return String(port);
}

/** A server that is already listening on loopback. */
export class Server {
  /** @param {string} port */
  constructor(port) {
    this.port = port;
  }

  /**
   * Runs lines as redis-cli's prompt does, and returns what it prints.
   * @param {string[]} lines
   */
  run(...lines) {
    return execFileSync("redis-cli", ["-p", this.port], { input: lines.join("\n"), encoding: "utf8" }).trim();
  }

  /**
   * Sends many lines at once. None may fail.
   * @param {number} count
   * @param {(i: number) => string} line
   */
  load(count, line) {
    const input = Array.from({ length: count }, (_, i) => `${line(i)}\r\n`).join("");
    execFileSync("redis-cli", ["-p", this.port, "--pipe"], { input });
  }

  /** @param {string[]} words */
  tool(...words) {
    const { status, stdout, stderr } = cellar("-p", this.port, ...words);
    assert.equal(status, 0, stderr);
    return stdout;
  }
}

export class OwnServer extends Server {
  #folder = mkdtempSync(`${scratch}/data-`);
  /** @type {ChildProcess | undefined} */
  #child;

  /** @param {string[]} flags */
  static async start(...flags) {
    const server = new OwnServer(await freePort());
    await server.startAgain(...flags);
    return server;
  }

  /** @param {string[]} flags */
  async startAgain(...flags) {
    const socket = `${this.#folder}/socket`;
    const place = [
      "--port",
      this.port,
      "--dir",
      this.#folder,
      "--unixsocket",
      socket,
      "--logfile",
      `${this.#folder}/log`,
    ];
    const child = start("cellar-server", [...place, "--threads", "1", ...flags]);
    child.stdout.destroy();
    this.#child = child;
    // Asked through its own socket, so that the answer cannot come from another server that took the port.
    await eventually(() => {
      assert.equal(child.exitCode, null, "the server did not start");
      return /PONG|NOAUTH/.test(spawnSync("redis-cli", ["-s", socket, "PING"], { encoding: "utf8" }).stdout);
    });
  }

  stop = () => stop(this.#child ?? assert.fail());
}

/**
 * @param {{ port: string }} server
 * @param {string[]} flags
 */
export async function startConsole({ port }, ...flags) {
  const child = start("cellar", ["console", "-p", port, ...flags]);
  const { value: firstLine } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  child.stdout.destroy();
  const url = new URL(firstLine ?? assert.fail("the console did not start"));
  const token = url.searchParams.get("token") ?? "";
  /**
   * @param {string} path
   * @param {Record<string, string>} [parameters]
   */
  const post = (path, parameters) =>
    fetch(`${url.origin}/api/${path}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}` },
      body: new URLSearchParams(parameters).toString(),
    });
  return { url, token, post, stop: () => stop(child) };
}

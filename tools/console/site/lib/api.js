// Calls the console's API.
import { h } from "./dom.js";

/** @import { Answers } from "./types.js" */
/** @typedef {Record<string, string | number | undefined>} Parameters */

const token = new URLSearchParams(location.search).get("token") ?? "";

export class ApiError extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if the console did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message.replace(/^the server replied: /, "").replace(/^./, (first) => first.toUpperCase()));
    this.status = status;
  }

  /** Whether the console or the server is out of reach, so that the request itself may be fine. */
  get isOutage() {
    return [0, 401, 503].includes(this.status);
  }

  /** Whether the server refused only for now, as it does while it loads or while a shard has no primary. */
  get mayPass() {
    return /^(LOADING|CLUSTERDOWN|TRYAGAIN|MASTERDOWN|BUSY) /.test(this.message);
  }

  get needsConfirming() {
    return this.status === 409;
  }
}

/** @param {unknown} failure */
export const messageOf = (failure) => (failure instanceof Error ? failure.message : String(failure));

/** @param {Parameters} parameters Those that are empty are left out. */
export function encode(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/**
 * @param {string} path
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 */
async function post(path, parameters, signal) {
  const request = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: encode(parameters), signal };
  const response = await fetch(`/api/${path}`, request).catch((failure) => {
    throw signal?.aborted ? failure : new ApiError(0, "cellar console is no longer running");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new ApiError(response.status, error);
}

/**
 * @template {keyof Answers} Path
 * @param {Path} path
 * @param {Parameters} [parameters]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Path]>}
 */
export async function api(path, parameters = {}, signal) {
  return (await post(path, parameters, signal)).json();
}

/**
 * Saves an answer as a file.
 * @param {keyof Answers} path
 * @param {Parameters} parameters
 * @param {string} name
 */
export async function download(path, parameters, name) {
  const href = URL.createObjectURL(await (await post(path, parameters)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Runs a step again and again, with a pause after each, until the signal. It waits while the tab is hidden.
 * @param {number} pauseMillis
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<unknown>} step
 */
export async function repeat(pauseMillis, signal, step) {
  while (!signal?.aborted) {
    if (document.hidden) {
      await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    } else {
      await step();
      await pause(pauseMillis);
    }
  }
}

/** @param {number} millis */
export const pause = (millis) => new Promise((resume) => setTimeout(resume, millis));

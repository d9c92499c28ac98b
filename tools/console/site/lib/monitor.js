// Asks for the server's health every two seconds, whichever page is shown, and keeps the last few minutes of it.
import { ApiError, api, pause, repeat } from "./api.js";

/** @import { Info, Overview } from "./types.js" */

export const POLL_MILLIS = 2000;
export const SAMPLES_KEPT = 150;
const PATIENCE_MILLIS = 5000;

export const monitor = {
  /** The last answer. @type {Overview | undefined} */
  overview: undefined,
  /** Why there has been none since. @type {ApiError | undefined} */
  outage: undefined,
  /** Oldest first. @type {{ at: number, info: Info }[]} */
  samples: [],
};

const events = new EventTarget();

export const mayWrite = () => monitor.overview?.write ?? false;

export const isCluster = () => monitor.overview?.info?.cluster_enabled === "1";

/**
 * Calls the listener after each attempt, until the signal.
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export const onPoll = (listener, signal) => events.addEventListener("poll", listener, { signal });

async function poll() {
  // A stalled request is waited for. Sending more would use up the console's threads.
  const stalled = setTimeout(() => {
    monitor.outage = new ApiError(503, "the server is not answering");
    events.dispatchEvent(new Event("poll"));
  }, PATIENCE_MILLIS);
  try {
    monitor.overview = await api("overview");
    monitor.outage = undefined;
    const { info } = monitor.overview;
    if (info) monitor.samples = [...monitor.samples, { at: Date.now(), info }].slice(-SAMPLES_KEPT);
  } catch (failure) {
    monitor.outage = failure instanceof ApiError ? failure : new ApiError(0, "the console's answer was cut short");
  }
  clearTimeout(stalled);
  events.dispatchEvent(new Event("poll"));
}

/** Resolves after the first attempt, which is made even in a hidden tab. */
export function startMonitor() {
  poll()
    .then(() => pause(POLL_MILLIS))
    .then(() => repeat(POLL_MILLIS, undefined, poll));
  return new Promise((resolve) => events.addEventListener("poll", resolve, { once: true }));
}

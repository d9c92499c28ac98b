// The parts that pages are laid out with.
import { ApiError, messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { monitor, onPoll } from "./monitor.js";

/** @import { Child } from "./dom.js" */
/** @typedef {"good" | "warn" | "bad" | "accent" | "plain"} Tone */

/**
 * @param {Child} title
 * @param {{ trail?: [Child, string][], about?: Child, actions?: Child }} [parts] The trail has the pages above this one.
 */
export function pageHeader(title, { trail = [], about, actions } = {}) {
  const above = trail.map(([text, href]) => h("a", { href }, text));
  return h(
    "header",
    { class: "page-header" },
    h(
      "div",
      { class: "page-title" },
      above.length > 0 && h("nav", { class: "trail", "aria-label": "Breadcrumbs" }, above),
      h("h1", {}, title),
      about && h("p", { class: "about" }, about),
    ),
    h("div", { class: "actions" }, actions),
  );
}

/**
 * @param {string} title
 * @param {Child} aside What stands opposite the title.
 * @param {Child[]} body
 */
export function card(title, aside, ...body) {
  const header = h("header", {}, h("h2", {}, title), h("div", { class: "actions" }, aside));
  return h("section", { class: "card", "aria-label": title }, header, body);
}

/**
 * @param {Tone} tone
 * @param {Child} text
 */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const emptyState = (title, ...advice) => h("div", { class: "empty" }, h("h3", {}, title), h("p", {}, advice));

/** @param {unknown} failure */
export function failureNotice(failure) {
  if (failure instanceof ApiError && failure.isOutage) {
    return emptyState("Disconnected", "This will load when the connection is back.");
  }
  return h("p", { class: "failure", role: "alert" }, messageOf(failure));
}

/** @param {[string, Child][]} pairs */
export function facts(pairs) {
  const items = pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl", { class: "facts" }, items);
}

/**
 * @param {number} share From 0 to 1.
 * @param {Child} text
 */
export function meter(share, text) {
  return h("span", { class: "metered" }, text, h("span", { class: "meter", "--share": Math.min(share || 0, 1) }));
}

/**
 * A command, ready to be copied into redis-cli.
 * @param {string} line
 */
export function commandBar(line) {
  const copy = h("button", { type: "button", class: "quiet" }, "Copy");
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(line);
    copy.textContent = "Copied";
  });
  return h("div", { class: "command" }, h("code", {}, line), copy);
}

export const skeleton = () =>
  h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/**
 * A place that shows placeholders until `make` has its content, or else why that failed. It tries again
 * after an outage, or a refusal that may pass.
 * @param {AbortSignal} signal
 * @param {() => Promise<Child>} make
 */
export function loading(signal, make) {
  const place = h("div", { class: "stack" });
  let isToRetry = false;
  const attempt = async () => {
    isToRetry = false;
    place.ariaBusy = "true";
    fill(place, skeleton());
    try {
      fill(place, await make());
    } catch (failure) {
      if (signal.aborted) return;
      isToRetry = failure instanceof ApiError && (failure.isOutage || failure.mayPass);
      fill(place, failureNotice(failure));
    }
    place.ariaBusy = null;
    place.dispatchEvent(new Event("loaded", { bubbles: true }));
  };
  onPoll(() => isToRetry && !monitor.outage && attempt(), signal);
  attempt();
  return place;
}

// What surrounds every page: navigation, the state of the connection, and the theme.
import { pause } from "./api.js";
import { fill, h, icon, refresh } from "./dom.js";
import { listenForKeys, showKeys } from "./keyboard.js";
import { monitor, onPoll } from "./monitor.js";
import { link } from "./route.js";
import { badge, skeleton } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

const MILLIS_TO_LOAD_UNSEEN = 250;
const BUSY = "[aria-busy]";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme holds until the person chooses one. */
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  dispatchEvent(new Event("themechange"));
}

function switchTheme() {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} onclick
 */
const iconButton = (name, label, onclick) =>
  h("button", { class: `quiet ${name}-button`, "aria-label": label, title: label, onclick }, icon(name));

/** @param {HTMLElement} page */
function whenLoaded(page) {
  return new Promise((resolve) => {
    const check = () => page.querySelector(BUSY) || resolve(undefined);
    page.addEventListener("loaded", check);
    check();
  });
}

export class Shell {
  #main = h("main", { tabindex: -1 }, skeleton());
  #status = h("div", { class: "connection" });
  #outage = h("div", { class: "outage", role: "alert" });
  /** @type {Map<string, HTMLAnchorElement>} */
  #links = new Map();
  #subject = "";
  /** A selector for what had the focus before the page was drawn again. */
  #focused = "";

  /** @param {{ name: string, title: string }[]} sections */
  constructor(sections) {
    for (const { name, title } of sections) {
      const key = h("kbd", { "aria-hidden": "true" }, this.#links.size + 1);
      this.#links.set(name, h("a", { href: link(name) }, icon(name), h("span", {}, title), key));
    }
    const links = [...this.#links.values()];
    const sidebar = h(
      "aside",
      {},
      h("div", { class: "brand" }, h("img", { src: "/icon.svg", alt: "" }), "Cellar"),
      h("nav", { "aria-label": "Sections" }, links),
      this.#status,
      h(
        "div",
        { class: "actions" },
        iconButton("theme", "Switch theme", switchTheme),
        iconButton("keyboard", "Keyboard shortcuts", showKeys),
      ),
    );
    const skip = h("button", { class: "skip", onclick: () => this.#main.focus() }, "Skip to the page");
    fill(document.body, skip, sidebar, h("div", { class: "content" }, this.#outage, this.#main));

    applyTheme();
    prefersDark.addEventListener("change", applyTheme);
    listenForKeys(links, switchTheme);
    onPoll(() => this.#showConnection());
    this.#main.addEventListener("loaded", () => this.#restoreFocus());
  }

  /**
   * Another view of the same subject keeps the scroll and the focus. It gets a moment to load, so that nothing flickers.
   * @param {Route} route
   * @param {Child} content
   * @param {AbortSignal} signal
   */
  async show(route, content, signal) {
    const subject = JSON.stringify([route.section, route.get("table"), route.get("key")]);
    const isSameSubject = subject === this.#subject;
    const page = h("div", { class: "stack" }, content);
    if (isSameSubject) await Promise.race([whenLoaded(page), pause(MILLIS_TO_LOAD_UNSEEN)]);
    if (signal.aborted) return;

    for (const [name, anchor] of this.#links) anchor.ariaCurrent = name === route.section ? "page" : null;
    this.#noteFocus();
    this.#main.style.minHeight = isSameSubject && page.querySelector(BUSY) ? `${this.#main.offsetHeight}px` : "";
    fill(this.#main, page);
    if (!isSameSubject) scrollTo(0, 0);
    // The first page leaves the focus at the top of the document, where a reader expects it.
    if (this.#subject) this.#main.focus({ preventScroll: true });
    this.#subject = subject;
    this.#restoreFocus();
  }

  #noteFocus() {
    const active = this.#main.contains(document.activeElement) ? document.activeElement : null;
    const attribute = ["name", "rel", "href"].find((name) => active?.hasAttribute(name));
    this.#focused = attribute ? `[${attribute}="${CSS.escape(active?.getAttribute(attribute) ?? "")}"]` : "";
  }

  #restoreFocus() {
    const same = this.#focused && document.activeElement === this.#main && this.#main.querySelector(this.#focused);
    if (!(same instanceof HTMLElement)) return;
    same.focus({ preventScroll: true });
    if (same.matches(".row-link")) same.scrollIntoView({ block: "nearest" });
    if (same instanceof HTMLInputElement && same.selectionStart !== null) same.selectionStart = same.value.length;
  }

  #showConnection() {
    const { overview, outage } = monitor;
    document.body.classList.toggle("disconnected", outage !== undefined);
    refresh(this.#outage, outage && [h("strong", {}, "Disconnected. "), outage.message, "."]);
    refresh(
      this.#status,
      h("span", { class: "server", title: overview?.server }, overview?.server ?? "No server"),
      overview && (overview.write ? badge("warn", "Can write") : badge("plain", "Read-only")),
    );
  }
}

// Keys that work on every page.
import { showDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { facts } from "./widgets.js";

export function showKeys() {
  /** @param {string[]} names */
  const keys = (...names) => names.map((name) => h("kbd", {}, name));
  showDialog(
    "Keyboard shortcuts",
    facts([
      ["Go to a section", [keys("1"), " to ", keys("7")]],
      ["Go to the page's first field", keys("/")],
      ["Leave a field, or close a dialog", keys("Esc")],
      ["Move among rows", keys("j", "k", "↓", "↑")],
      ["Previous and next page", keys("[", "]")],
      ["Run a query", keys("Ctrl", "Enter")],
      ["Switch theme", keys("t")],
      ["Show this list", keys("?")],
    ]),
  );
}

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(`main :is(${selector})`)]);

/** @param {number} step */
function moveAmongRows(step) {
  const links = find(".row-link");
  links[Math.max(links.findIndex((each) => each === document.activeElement) + step, 0)]?.focus();
}

/**
 * @param {HTMLElement[]} sectionLinks
 * @param {() => void} switchTheme
 */
export function listenForKeys(sectionLinks, switchTheme) {
  /** @type {Record<string, () => void>} */
  const actions = {
    ...Object.fromEntries(sectionLinks.map((anchor, place) => [place + 1, () => anchor.click()])),
    "/": () => find("input, textarea")[0]?.focus(),
    j: () => moveAmongRows(1),
    k: () => moveAmongRows(-1),
    "[": () => find("a[rel=prev]")[0]?.click(),
    "]": () => find("a[rel=next]")[0]?.click(),
    t: switchTheme,
    "?": showKeys,
  };
  /** Elsewhere the arrows scroll. @type {Record<string, () => void>} */
  const inRows = { ArrowDown: actions.j, ArrowUp: actions.k };

  addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog"))
      return;
    if (target.matches("input, textarea, select")) {
      if (key === "Escape") target.blur();
      return;
    }
    const action = actions[key] ?? (target.matches(".row-link") ? inRows[key] : undefined);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

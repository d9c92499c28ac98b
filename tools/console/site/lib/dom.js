// Builds elements. A string only ever becomes a text node or an attribute's value, so stored text is never markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{ length: number, [index: number]: Child }} Children An array; JSDoc cannot name Child[] here. */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child === false || child === null || child === undefined ? [] : [String(child)];
}

/**
 * Replaces what an element holds.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const node of nodesOf(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

/**
 * The same for a part that is refreshed on a timer. It is left alone if it would not change, so focus and selection stay.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refresh(element, ...children) {
  const fresh = fill(/** @type {Element} */ (element.cloneNode(false)), children);
  if (!fresh.isEqualNode(element)) fill(element, [...fresh.childNodes]);
}

/**
 * An element. An attribute named onclick or the like is a listener, and one named --x is a CSS variable.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/** Strokes on a square of 24 units. @type {Record<string, string>} */
const ICONS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  tables: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 10v9",
  keys: "M4 16a4 4 0 1 0 8 0a4 4 0 1 0-8 0M11 13l8-8M16 8l3 3",
  balance: "M5 20v-8M10 20V5M15 20v-11M20 20v-6",
  query: "M5 7l5 5-5 5M13 18h6",
  changes: "M4 8h15l-3.5-3.5M20 16H5l3.5 3.5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5z",
  keyboard: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14.5h8",
};

/** @param {string} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

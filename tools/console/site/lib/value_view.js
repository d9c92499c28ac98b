// One value in full, as text or in hex.
import { hexDump, isBinary, readable } from "./bytes.js";
import { fill, h } from "./dom.js";
import { size } from "./format.js";
import { segmented } from "./forms.js";

/** @import { Child } from "./dom.js" */
/** @import { Value } from "./types.js" */

const MOST_IN_HEX = 64 * 1024;

/**
 * @param {Value} value
 * @param {Child} [actions]
 */
export function valueView(value, actions) {
  const body = h("pre", { tabindex: 0 });
  const extent = h("span", { class: "muted" });
  /** @param {string} form */
  const draw = (form) => {
    const isHex = form === "hex";
    body.className = form;
    fill(body, isHex ? hexDump(value.text, MOST_IN_HEX) : readable(value.text));
    fill(
      extent,
      size(value.size),
      (value.cut || (isHex && value.size > MOST_IN_HEX)) && ", of which this is the start",
    );
  };
  const first = isBinary(value.text) ? "hex" : "text";
  draw(first);
  const forms = segmented(
    "Show as",
    [
      ["text", "Text"],
      ["hex", "Hex"],
    ],
    first,
    draw,
  );
  return h(
    "div",
    { class: "value" },
    h("div", { class: "actions" }, forms, extent, h("span", { class: "gap" }), actions),
    body,
  );
}

// Inputs, and forms that put them into the page's address.
import { h } from "./dom.js";
import { go } from "./route.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

/** For text that is code or data rather than prose. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [width] A class: "wide" or "narrow".
 */
export const labelled = (label, control, width = "") =>
  h("label", { class: `field ${width}` }, h("span", {}, label), control);

/**
 * @param {string} label
 * @param {string} name
 * @param {string | number} value
 * @param {Attributes & { width?: string }} [attributes]
 */
export function textField(label, name, value, { width, ...attributes } = {}) {
  return labelled(label, h("input", { name, value, ...VERBATIM, ...attributes }), width);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} value
 * @param {(string | [string, string])[]} choices Each is a value, or a value and its text.
 */
export function choiceField(label, name, value, choices) {
  const options = choices.map((choice) => {
    const [each, text] = typeof choice === "string" ? [choice, choice] : choice;
    return h("option", { value: each, selected: each === value }, text);
  });
  return labelled(label, h("select", { name, "aria-label": label }, options), "choice");
}

/**
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>}
 */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/**
 * A form that goes to the same page with its fields as the state. Choosing from a list submits it too.
 * @param {Route} route
 * @param {string[]} forgotten The state that no longer holds then, such as a cursor.
 * @param {string} action The button's text; empty for no button.
 * @param {Child[]} fields
 */
export function stateForm(route, forgotten, action, ...fields) {
  const form = h(
    "form",
    { class: "toolbar" },
    fields,
    action && h("button", { class: "primary", name: "submit-state" }, action),
  );
  form.addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && form.requestSubmit());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(route.with({ ...Object.fromEntries(forgotten.map((name) => [name, ""])), ...valuesOf(form) }));
  });
  return form;
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {[string, string][]} choices Each is a value and its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function segmented(label, choices, chosen, choose) {
  const buttons = choices.map(([value, text]) => {
    const button = h("button", { type: "button", "aria-pressed": String(value === chosen) }, text);
    button.addEventListener("click", () => {
      for (const each of buttons) each.ariaPressed = String(each === button);
      choose(value);
    });
    return button;
  });
  return h("div", { class: "segmented", role: "group", "aria-label": label }, buttons);
}

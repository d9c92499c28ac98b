// Dialogs, and the brief notices that follow an action.
import { messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { valuesOf } from "./forms.js";

/** @import { Child } from "./dom.js" */

const NOTICE_MILLIS = 5000;

/**
 * @param {string} title
 * @param {Child} content
 */
function openDialog(title, content) {
  // The last action's "Done" would seem to be about this one.
  document.querySelector(".notice")?.remove();
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} title
 * @param {Child} body
 */
export function showDialog(title, body) {
  const close = h("button", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const dialog = openDialog(title, [body, h("div", { class: "actions" }, close)]);
}

/**
 * Resolves to whether the person agreed. Cancel has the focus, so a stray Enter discards nothing.
 * @param {string} warning
 * @param {string} command
 * @returns {Promise<boolean>}
 */
export function askFirst(warning, command) {
  const cancel = h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel");
  const agree = h("button", { class: "danger solid", onclick: () => dialog.close("yes") }, "Run it");
  const dialog = openDialog("Are you sure?", [
    h("p", {}, `${warning}.`),
    h("pre", {}, command),
    h("div", { class: "actions" }, cancel, agree),
  ]);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}

/**
 * A form that stays open until `save` resolves to true, and shows why if that fails.
 * @param {string} title
 * @param {Child} fields
 * @param {(values: Record<string, string>) => Promise<boolean>} save
 */
export function formDialog(title, fields, save) {
  const problem = h("div");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const submit = h("button", { class: "primary" }, "Save");
  const form = h("form", {}, fields, problem, h("div", { class: "actions" }, cancel, submit));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      if (await save(valuesOf(form))) dialog.close();
    } catch (failure) {
      fill(problem, h("p", { class: "failure", role: "alert" }, messageOf(failure)));
    }
    submit.disabled = false;
  });
  const dialog = openDialog(title, form);
}

/**
 * @param {string} text
 * @param {"status" | "alert"} [role]
 */
export function notify(text, role = "status") {
  document.querySelector(".notice")?.remove();
  const notice = document.body.appendChild(h("div", { class: "notice", role }, text));
  setTimeout(() => notice.remove(), NOTICE_MILLIS);
}

/**
 * A button that is off while its action runs, and tells of a failure.
 * @param {string} text
 * @param {() => Promise<unknown>} action
 * @param {string} [kind] A class.
 */
export function actionButton(text, action, kind) {
  const button = h("button", { type: "button", class: kind }, text);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await action().catch((failure) => notify(messageOf(failure), "alert"));
    button.ariaDisabled = null;
  });
  return button;
}

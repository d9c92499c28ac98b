// Runs commands that change things. The program decides which are allowed, and which must be confirmed first.
import { ApiError, api } from "./api.js";
import { actionButton, askFirst, formDialog, notify } from "./dialogs.js";
import { h } from "./dom.js";
import { mayWrite } from "./monitor.js";
import { go, reload } from "./route.js";

/** @import { Child } from "./dom.js" */

/**
 * Resolves to the result, or to nothing if the person was asked and said no.
 * @param {string} query
 * @param {string} [db]
 */
export async function runCommand(query, db) {
  try {
    return await api("command", { query, db });
  } catch (failure) {
    if (!(failure instanceof ApiError && failure.needsConfirming)) throw failure;
    return (await askFirst(failure.message, query)) ? api("command", { query, db, confirmed: 1 }) : undefined;
  }
}

/** @typedef {{ command: string, db?: string, then?: string }} Edit `then` is the page to show next, if not this one. */

/** @param {Edit} edit */
async function apply({ command, db, then }) {
  const result = await runCommand(command, db);
  if (!result) return false;
  // A write whose condition fails replies with null.
  if (result.rows[0]?.[0] === null)
    throw new Error("Nothing was written, because what is stored there is not what this page has shown.");
  notify("Done");
  if (then) go(then);
  else reload();
  return true;
}

/**
 * A button that runs a command; nothing in a read-only console.
 * @param {string} text
 * @param {Edit} edit
 * @param {string} [kind] A class.
 */
export const commandButton = (text, edit, kind = "danger") => mayWrite() && actionButton(text, () => apply(edit), kind);

/**
 * A button that opens a form, from whose values a command is made; nothing in a read-only console.
 * @param {string} text
 * @param {() => Child} fields
 * @param {(values: Record<string, string>) => Edit} editFor
 */
export function formButton(text, fields, editFor) {
  const open = () => formDialog(text, fields(), async (values) => apply(editFor(values)));
  return mayWrite() && h("button", { type: "button", onclick: open }, text);
}

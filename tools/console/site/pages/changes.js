// A table's feed of changes, live, with the newest on top.
import { ApiError, api, pause, repeat } from "../lib/api.js";
import { inline } from "../lib/bytes.js";
import { fill, h, refresh } from "../lib/dom.js";
import { counted, timestamp } from "../lib/format.js";
import { choiceField, stateForm, textField } from "../lib/forms.js";
import { grid, rowLink } from "../lib/grid.js";
import { POLL_MILLIS } from "../lib/monitor.js";
import { go, link } from "../lib/route.js";
import { badge, card, emptyState, failureNotice } from "../lib/widgets.js";
import { cellPair } from "./rows.js";
import { pageOfOneTable } from "./table_choice.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Change, Page } from "../lib/types.js" */
/** @import { Tone } from "../lib/widgets.js" */

/** Also the most that one answer has. */
const MOST_SHOWN = 200;
const PAUSE_MILLIS = 250;
/** @type {Record<string, Tone>} */
const TONES = { put: "good", append: "good", delete: "bad", deadline: "warn", reset: "accent" };

/**
 * @param {string} table
 * @param {Change} change
 */
function changeRow(table, { kind, key, cells, more }) {
  return [
    badge(TONES[kind] ?? "plain", kind),
    key ? rowLink(link("tables", { table, key }), inline(key)) : h("span", { class: "absent" }, "the whole table"),
    [cells.map(cellPair), more && "…"],
    cells.length > 0 && timestamp(cells[0].time),
  ];
}

/**
 * @param {string} table
 * @param {Route} route
 * @param {AbortSignal} signal
 */
function feed(table, route, signal) {
  const [state, count, problem, list] = [h("span"), h("span"), h("div"), h("div", { class: "live" })];
  let position = route.get("start") ? "START" : "NOW";
  let isPaused = false;
  let isBehind = false;
  let seen = 0;
  /** @type {Change[]} */
  let shown = [];

  // A page cannot keep up with a table that takes thousands of writes a second.
  const skip = h("button", { type: "button", onclick: () => go(route.with({ start: "" })) }, "Skip to the present");

  const draw = () => {
    const hasStarted = position !== "START" && position !== "NOW";
    refresh(
      state,
      isPaused
        ? badge("warn", "Paused")
        : !hasStarted
          ? badge("plain", "Connecting")
          : isBehind
            ? badge("warn", "Catching up")
            : badge("good", "Live"),
    );
    skip.hidden = !isBehind;
    refresh(count, counted(seen, "change"));
    const rows = shown.map((change) => changeRow(table, change));
    refresh(
      list,
      rows.length > 0
        ? grid(["Kind", "Row", { title: "Cells", kind: "fills" }, "Time (UTC)"], rows)
        : emptyState("Waiting for changes", `Writes to ${table} appear here as they happen.`),
    );
  };

  const read = async () => {
    const answer = await api("changes", { table, position }, signal);
    // The position stays, so these events come again on resuming.
    if (isPaused) return;
    const wanted = answer.events.filter(({ key }) => key === "" || key.startsWith(route.get("prefix")));
    position = answer.position;
    isBehind = answer.events.length >= MOST_SHOWN;
    seen += wanted.length;
    shown = [...wanted.reverse(), ...shown].slice(0, MOST_SHOWN);
    fill(problem);
    draw();
  };
  repeat(PAUSE_MILLIS, signal, async () => {
    if (isPaused) return;
    await read().catch((failure) => {
      fill(state, badge("bad", "Interrupted"));
      refresh(problem, failure instanceof ApiError && !failure.isOutage && failureNotice(failure));
      return pause(POLL_MILLIS);
    });
  });

  const toggle = h("button", { type: "button" }, "Pause");
  toggle.addEventListener("click", () => {
    isPaused = !isPaused;
    toggle.textContent = isPaused ? "Resume" : "Pause";
    draw();
  });
  draw();
  return card("Feed", [count, state, skip, toggle], problem, list);
}

/** @type {Page} */
export function changesPage(first, signal) {
  return pageOfOneTable(first, signal, {
    title: "Changes",
    about: "What is written to a table, as it happens.",
    suits: ({ history }) => history > 0,
    none: emptyState(
      "No table keeps its history",
      "Start a feed with ",
      h("code", {}, "CTABLE ALTER name HISTORY 3600"),
      ".",
    ),
    view: ({ name }, route) => [
      stateForm(
        route,
        [],
        "Follow",
        textField("Row prefix", "prefix", route.get("prefix"), { width: "wide" }),
        choiceField("Start at", "start", route.get("start"), [
          ["", "The present"],
          ["oldest", "The oldest change kept"],
        ]),
      ),
      feed(name, route, signal),
    ],
  });
}

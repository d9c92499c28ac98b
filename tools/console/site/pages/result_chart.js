// Draws a query's result: its first column along the bottom, and each other column of numbers as a series.
import { readable } from "../lib/bytes.js";
import { chart, shortTime } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { EARLIEST_TIME, number } from "../lib/format.js";
import { holdsNumbers } from "../lib/grid.js";
import { emptyState } from "../lib/widgets.js";

/** @import { Grid } from "../lib/types.js" */

const MOST_BARS = 60;
const LONGEST_LABEL = 24;
const DATE = /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$/;

/**
 * Where each row lies on a continuous axis; nothing if the first column has only names.
 * @param {Grid} result
 * @param {string[]} labels
 */
function positions(result, labels) {
  if (labels.every((label) => DATE.test(label))) {
    return {
      isTime: true,
      xs: labels.map((label) => Date.parse(label.length > 10 ? `${label.replace(" ", "T")}Z` : label)),
    };
  }
  if (result.columns.length === 1) return { isTime: false, xs: labels.map((_, place) => place + 1) };
  if (!holdsNumbers(result, 0) || result.rows.some(([first]) => first === null)) return undefined;
  const xs = labels.map(Number);
  const isTime = xs.every((x) => x >= EARLIEST_TIME && x <= Number.MAX_SAFE_INTEGER);
  return { isTime, xs: isTime ? xs.map((micros) => micros / 1000) : xs };
}

/**
 * @param {Grid} result
 * @param {AbortSignal} signal
 */
export function resultChart(result, signal) {
  const { columns } = result;
  const plotted = [...columns.keys()].filter(
    (column) => (column > 0 || columns.length === 1) && holdsNumbers(result, column),
  );
  if (plotted.length === 0)
    return emptyState("Nothing to chart", "A chart needs a column of numbers after the first column.");

  const labels = result.rows.map(([first]) => readable(first?.text ?? "null"));
  const axis = positions(result, labels);
  const rows = axis ? result.rows : result.rows.slice(0, MOST_BARS);
  const { element, draw } = chart(signal, {
    title: "Chart of the result",
    isTime: axis?.isTime,
    xText: axis?.isTime ? shortTime : number,
    categories: axis
      ? undefined
      : labels
          .slice(0, MOST_BARS)
          .map((label) => (label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL)}…` : label)),
  });
  element.classList.add("tall");
  draw(
    plotted.map((column) => ({
      name: readable(columns[column]),
      points: rows
        .map((row, place) => ({ x: axis?.xs[place] ?? place, y: Number(row[column]?.text) }))
        .filter(({ x }) => !Number.isNaN(x))
        .sort((a, b) => a.x - b.x),
    })),
  );
  return [element, rows.length < result.rows.length && h("footer", {}, `The chart has the first ${MOST_BARS} rows.`)];
}

// Line and bar charts in the theme's colours, drawn by Chart.js.
import { h } from "./dom.js";
import { compact, dateTime } from "./format.js";

/** @import { Chart as ChartJs, ChartOptions } from "chart.js" */
/** @typedef {{ name: string, points: { x: number, y: number }[] }} Series A y of NaN leaves a gap. */
/**
 * @typedef {object} Look
 * @property {string} title For those who cannot see it.
 * @property {(x: number) => string} [xText]
 * @property {(y: number) => string} [yText]
 * @property {boolean} [isTime] Whether x is in Unix milliseconds, so that ticks should fall on round times.
 * @property {string[]} [categories] Makes it a bar chart, in which x is a place in this list.
 * @property {number[]} [warned] The places of bars that stand out.
 * @property {boolean} [isSize] Whether y is in bytes, so that ticks should fall on powers of two.
 * @property {boolean} [fromZero]
 * @property {number} [ceiling] The least that the y axis reaches.
 */

/** index.html loads it as a classic script. @type {typeof ChartJs} */
const Chart = Reflect.get(globalThis, "Chart");

const SERIES_COLOURS = 6;
const PIXELS_FOR_TICK = 100;
const MINUTE = 60_000;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE),
  ...[1, 2, 7, 14, 30, 60, 91, 182, 365].map((days) => days * 1440 * MINUTE),
];

/**
 * A CSS variable's colour in the present theme, since a canvas cannot read variables.
 * @param {string} name
 * @param {number} [opacity]
 */
export function colour(name, opacity = 1) {
  const probe = document.body.appendChild(h("span"));
  probe.style.color = `var(${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved.replace("rgb(", "rgba(").replace(")", `, ${opacity})`);
}

/** @typedef {{ min: number, max: number, maxWidth: number, ticks: { value: number }[] }} Axis */

/**
 * @param {Axis} axis
 * @param {number} step
 */
function putTicks(axis, step) {
  const first = Math.ceil(axis.min / step);
  axis.ticks = Array.from({ length: Math.floor(axis.max / step) - first + 1 }, (_, i) => ({
    value: (first + i) * step,
  }));
}

/** @param {Axis} axis */
function putTicksOnRoundTimes(axis) {
  const most = Math.max(axis.maxWidth / PIXELS_FOR_TICK, 1);
  const step = TIME_STEPS.find((each) => (axis.max - axis.min) / each <= most);
  if (step) putTicks(axis, step);
}

/** @param {Axis} axis */
const putTicksOnRoundSizes = (axis) => putTicks(axis, 2 ** Math.ceil(Math.log2(axis.max / 4)));

/**
 * A time without the zeros that it ends in.
 * @param {number} millis
 */
export const shortTime = (millis) => dateTime(millis).replace(/( 00:00)?:00$/, "");

/**
 * @param {Look} look
 * @param {number} seriesCount
 * @returns {ChartOptions<"line" | "bar">}
 */
function optionsFor({ xText = compact, yText, categories, isTime, isSize, fromZero, ceiling }, seriesCount) {
  const ticks = { color: colour("--muted"), font: { size: 11 } };
  const grid = { color: colour("--line"), drawBorder: false, tickLength: 6 };
  const across = { ...ticks, maxRotation: 0, autoSkipPadding: 16 };
  const slant = categories?.some((name) => name.length > 3) ? { maxRotation: 60, autoSkipPadding: 2 } : {};
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "nearest", axis: "x", intersect: false },
    scales: {
      x: categories
        ? {
            type: "category",
            grid: { display: false, drawBorder: false },
            ticks: { ...across, ...slant },
          }
        : {
            type: "linear",
            bounds: "data",
            grid: { display: false, drawBorder: false },
            ticks: { ...across, includeBounds: false, callback: (x) => xText(Number(x)) },
            afterBuildTicks: isTime ? putTicksOnRoundTimes : undefined,
          },
      y: {
        beginAtZero: fromZero || categories !== undefined,
        suggestedMax: ceiling,
        afterBuildTicks: isSize ? putTicksOnRoundSizes : undefined,
        grid,
        ticks: { ...ticks, maxTicksLimit: 5, callback: (y) => (yText ?? compact)(Number(y)) },
      },
    },
    plugins: {
      legend: { display: seriesCount > 1, align: "end", labels: { color: ticks.color, boxWidth: 10, boxHeight: 10 } },
      tooltip: {
        callbacks: {
          title: ([{ parsed }]) => (categories ? categories[parsed.x] : xText(parsed.x)),
          label: ({ dataset, parsed }) => `${dataset.label}: ${(yText ?? String)(parsed.y)}`,
        },
      },
    },
  };
}

/**
 * @param {Look} look
 * @param {Series[]} series
 */
function datasetsFor({ categories, warned = [] }, series) {
  return series.map(({ name, points }, place) => {
    const variable = `--series-${(place % SERIES_COLOURS) + 1}`;
    if (categories) {
      const [usual, warning] = [colour(variable), colour("--series-3")];
      return {
        label: name,
        data: points.map(({ y }) => y),
        backgroundColor: points.map(({ x }) => (warned.includes(x) ? warning : usual)),
        borderRadius: 3,
        maxBarThickness: 48,
      };
    }
    return {
      label: name,
      data: points,
      borderColor: colour(variable),
      backgroundColor: colour(variable, series.length === 1 ? 0.1 : 1),
      fill: series.length === 1 && "start",
      borderWidth: points.length > 500 ? 1 : 2,
      pointRadius: points.length < 4 ? 2 : 0,
    };
  });
}

/**
 * A chart that lasts until the signal. `draw` gives it its data, as often as that changes.
 * @param {AbortSignal} signal
 * @param {Look} look
 */
export function chart(signal, look) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const canvas = h("canvas", { role: "img", "aria-label": look.title });
  const element = h("div", { class: "chart" }, canvas);
  const drawn = new Chart(canvas, {
    type: look.categories ? "bar" : "line",
    data: { datasets: [] },
    options: optionsFor(look, 0),
  });
  /** @type {Series[]} */
  let shown = [];
  /** @param {Series[]} series */
  const draw = (series) => {
    shown = series;
    drawn.options = optionsFor(look, series.length);
    drawn.data = { labels: look.categories, datasets: datasetsFor(look, series) };
    drawn.update();
  };
  addEventListener("themechange", () => draw(shown), { signal });
  signal.addEventListener("abort", () => drawn.destroy());
  return { element, draw };
}

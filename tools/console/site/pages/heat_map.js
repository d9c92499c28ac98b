// A heat map of one kind of traffic: a line for each bucket, and a column for each sample, with the newest on the right.
import { colour } from "../lib/charts.js";
import { fill, h } from "../lib/dom.js";
import { clock, number, sum } from "../lib/format.js";
import { card } from "../lib/widgets.js";

/** @typedef {{ at: number, rates: number[] }} Sample Each bucket's operations a second. */

export const SAMPLES_SHOWN = 60;

/**
 * The canvas has one pixel for each sample of each bucket. Its opacity is the heat.
 * @param {HTMLCanvasElement} canvas
 * @param {Sample[]} samples
 * @param {number} peak
 * @param {string} ink
 */
function paint(canvas, samples, peak, ink) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.fillStyle = ink;
  samples.forEach(({ rates }, place) => {
    rates.forEach((rate, bucket) => {
      // By the square root, so that one very hot bucket does not hide all the others.
      context.globalAlpha = 0.04 + 0.96 * Math.sqrt(rate / peak);
      context.fillRect(SAMPLES_SHOWN - samples.length + place, bucket, 1, 1);
    });
  });
}

/**
 * @param {"Reads" | "Writes"} title
 * @param {number} seconds Between samples.
 */
export function heatMap(title, seconds) {
  const variable = title === "Reads" ? "--series-2" : "--series-1";
  const canvas = h("canvas", { width: SAMPLES_SHOWN, role: "img", "aria-label": `${title} of each bucket over time` });
  const [total, lastBucket, peakText, caption] = [h("span"), h("span"), h("span"), h("span", { class: "caption" })];
  /** @type {Sample[]} */
  let shown = [];

  const describeLatest = () => {
    const rates = shown.at(-1)?.rates;
    const most = Math.max(...(rates ?? [0]));
    fill(
      caption,
      !rates
        ? "Listening…"
        : most === 0
          ? "Idle"
          : `Busiest now: bucket ${rates.indexOf(most)}, with ${number((100 * most) / sum(rates))}%`,
    );
  };
  canvas.addEventListener("pointerleave", describeLatest);
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const sample = shown[Math.floor((offsetX / canvas.clientWidth) * SAMPLES_SHOWN) - SAMPLES_SHOWN + shown.length];
    const bucket = Math.floor((offsetY / canvas.clientHeight) * canvas.height);
    if (sample?.rates[bucket] === undefined) return describeLatest();
    fill(caption, `Bucket ${bucket} at ${clock(sample.at)}: ${number(sample.rates[bucket])} a second`);
  });

  const element = card(
    title,
    total,
    h(
      "div",
      { class: "heat-map", "--heat": `var(${variable})` },
      h("div", { class: "buckets" }, h("span", {}, 0), h("span", { class: "axis-name" }, "bucket"), lastBucket),
      canvas,
      h("div", { class: "times" }, h("span", {}, `${(SAMPLES_SHOWN * seconds) / 60} min ago`), h("span", {}, "now")),
      h("div", { class: "legend" }, caption, h("span", { class: "scale" }, "0", h("i"), peakText)),
    ),
  );

  /**
   * @param {Sample[]} samples
   * @param {number} buckets
   */
  const draw = (samples, buckets) => {
    shown = samples;
    canvas.height = buckets;
    const peak = Math.max(1, ...samples.map(({ rates }) => Math.max(...rates)));
    paint(canvas, samples, peak, colour(variable));
    fill(total, `${number(Math.round(sum(samples.at(-1)?.rates ?? [])))} a second`);
    fill(lastBucket, buckets - 1);
    fill(peakText, number(Math.ceil(peak)));
    describeLatest();
  };
  return { element, draw };
}

// Numbers and times as people read them.

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

/** Timestamps below this are before 1973, and so are version numbers rather than times. */
export const EARLIEST_TIME = 1e14;

/** @param {number} amount */
export const number = (amount) => grouped.format(amount);

/** @param {number} amount */
export const compact = (amount) => short.format(amount);

/**
 * @param {number} amount
 * @param {string} noun
 * @param {string} [plural]
 */
export const counted = (amount, noun, plural = `${noun}s`) => `${number(amount)} ${amount === 1 ? noun : plural}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${number(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1 && seconds > 0) return `${number(seconds * 1000)} ms`;
  if (seconds < 60) return `${number(seconds)} s`;
  if (seconds < 3600) return `${number(Math.round(seconds / 60))} min`;
  return seconds < 86400 ? `${number(seconds / 3600)} h` : counted(seconds / 86400, "day");
}

/**
 * In UTC, to the second.
 * @param {number} millis
 */
export const dateTime = (millis) => new Date(millis).toISOString().slice(0, 19).replace("T", " ");

/** @param {number} millis */
export const clock = (millis) => dateTime(millis).slice(11);

/** @param {number} micros A cell's timestamp. */
export const timestamp = (micros) => (micros < EARLIEST_TIME ? String(micros) : dateTime(micros / 1000));

/** @param {string} text */
export const isNumber = (text) => /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text));

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

// Users' bytes arrive as text in which \\, \n, \r, \t and \xNN are escapes, as inside redis-cli's double quotes.
import { h } from "./dom.js";
import { size } from "./format.js";

/** @import { Bytes, Value } from "./types.js" */

/** Splits text so that the pieces at odd places are a backslash, a named escape or a run of \xNN. */
const ESCAPES = /(\\[\\nrt]|(?:\\x[0-9a-f]{2})+)/;
/** @type {Record<string, string>} */
const NAMED = { "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\t": "\t" };

/**
 * One line, in which an escaped byte is set apart from text that merely looks like one.
 * @param {Bytes} text
 */
export function inline(text) {
  if (text === "") return h("span", { class: "absent" }, "empty");
  const pieces = text.split(ESCAPES).map((piece, place) => {
    if (place % 2 === 0) return piece;
    return piece === "\\\\" ? "\\" : h("span", { class: "escape" }, piece);
  });
  return h("bdi", { class: "bytes" }, pieces);
}

/**
 * The start of a value, for a list.
 * @param {Value} value
 */
export function preview(value) {
  const isLarge = value.cut && h("span", { class: "tag" }, size(value.size));
  return [isLarge, inline(value.text), value.cut && "…"];
}

/**
 * With real line breaks and tabs. The other escapes stay, so the API reads it back as the same bytes.
 * @param {Bytes} text
 */
export const editable = (text) => text.replace(/\\[\\nt]/g, (escape) => (escape === "\\\\" ? escape : NAMED[escape]));

/**
 * For reading only: a backslash is single, so it cannot be read back.
 * @param {Bytes} text
 */
export const readable = (text) => text.replace(/\\[\\nrt]/g, (escape) => NAMED[escape]);

/** @param {Bytes} text */
function toBytes(text) {
  const encoder = new TextEncoder();
  return text.split(ESCAPES).flatMap((piece, place) => {
    if (place % 2 === 0 || piece in NAMED) return [...encoder.encode(place % 2 === 0 ? piece : NAMED[piece])];
    return piece
      .split("\\x")
      .slice(1)
      .map((digits) => parseInt(digits, 16));
  });
}

/**
 * Whether much of its start is no text.
 * @param {Bytes} text
 */
export const isBinary = (text) => (text.slice(0, 400).match(/\\x/g)?.length ?? 0) * 16 > Math.min(text.length, 400);

/**
 * Lines of an offset, 16 bytes in hex, and the same in ASCII.
 * @param {Bytes} text
 * @param {number} most In bytes.
 */
export function hexDump(text, most) {
  const bytes = toBytes(text.slice(0, most * "\\xNN".length)).slice(0, most);
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += 16) {
    const line = bytes.slice(offset, offset + 16);
    const hex = line.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const ascii = line.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    lines.push(`${offset.toString(16).padStart(6, "0")}  ${hex.padEnd(47)}  ${ascii}`);
  }
  return lines.join("\n");
}

/**
 * A line for the command API. Throws if a word, which a person may have typed, has a backslash that starts no escape.
 * @param {(Bytes | number)[]} words
 */
export function commandLine(...words) {
  return words
    .map(String)
    .map((word) => {
      if (word.replace(/\\([\\nrt]|x[0-9a-fA-F]{2})/g, "").includes("\\")) {
        throw new Error("A backslash starts one of \\n, \\r, \\t and \\xNN. Write \\\\ for a backslash itself.");
      }
      return /^[^\s"'\\]+$/.test(word) ? word : `"${word.replaceAll('"', '\\"').replaceAll("\n", "\\n")}"`;
    })
    .join(" ");
}

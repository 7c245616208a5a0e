// The difference between two texts, word by word.
import { html } from "./dom.js";

// Chinese and Japanese put no spaces between words, so each of their characters is a word here.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}`;
const WORD = new RegExp(String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}_])+|\s+|.`, "gsu");
const LINE = /[^\n]*\n|[^\n]+/g;
const MOST_PAIRS = 4_000_000;
const CONTEXT = 200;

/** `[change, text]` pairs by the longest common subsequence; `null` if that would take too long. */
function align(before, after) {
  let start = 0;
  let end = 0;
  const shorter = Math.min(before.length, after.length);
  while (start < shorter && before[start] === after[start]) start += 1;
  while (end < shorter - start && before.at(-1 - end) === after.at(-1 - end)) end += 1;
  const [old, now] = [before, after].map((tokens) => tokens.slice(start, tokens.length - end));
  if (old.length * now.length > MOST_PAIRS) return null;

  const width = now.length + 1;
  const common = new Uint16Array((old.length + 1) * width);
  for (let i = old.length - 1; i >= 0; i -= 1) {
    for (let j = now.length - 1; j >= 0; j -= 1) {
      const at = i * width + j;
      common[at] = old[i] === now[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const pieces = [["same", before.slice(0, start).join("")]];
  const add = (change, text) =>
    pieces.at(-1)[0] === change ? (pieces.at(-1)[1] += text) : pieces.push([change, text]);
  for (let i = 0, j = 0; i < old.length || j < now.length;) {
    if (i < old.length && old[i] === now[j]) {
      add("same", old[i++]);
      j += 1;
    } else if (j === now.length || (i < old.length && common[(i + 1) * width + j] >= common[i * width + j + 1])) {
      add("del", old[i++]);
    } else add("ins", now[j++]);
  }
  add("same", before.slice(before.length - end).join(""));
  return pieces;
}

function abridge(text) {
  if (text.length <= 3 * CONTEXT) return text;
  return [text.slice(0, CONTEXT), html("i", { class: "hint" }, " ⋯ "), text.slice(-CONTEXT)];
}

/** `null` when the texts are equal, or have too little in common for their changes to help. */
function changesBetween(before, after) {
  const alignBy = (pattern) => align(before.match(pattern) ?? [], after.match(pattern) ?? []);
  const pieces = before === after ? null : (alignBy(WORD) ?? alignBy(LINE));
  const shared = pieces?.reduce((sum, [change, text]) => sum + (change === "same" ? text.length : 0), 0);
  return shared >= 0.4 * Math.max(before.length, after.length) ? pieces : null;
}

const marked = ([change, text]) => (change === "same" ? abridge(text) : html(change, null, text));

/** One element that shows both texts, or `null`. */
export function textDiff(before, after, [beforeLabel, afterLabel], { isCode, ignoresSpace }) {
  const pieces = changesBetween(before, after);
  if (!pieces) return null;
  const content = pieces.map(([change, text]) => (ignoresSpace && !text.trim() ? text : marked([change, text])));
  return html(
    "div",
    null,
    html("pre", { class: isCode ? "value diff json" : "value diff", dir: "auto" }, content),
    html("p", { class: "hint diff" }, html("del", null, beforeLabel), " ", html("ins", null, afterLabel)),
  );
}

/** An element for each text, in which the words that the other lacks are marked; or `null`. */
export function sideBySide(before, after) {
  const pieces = changesBetween(before, after);
  const without = (other) => html("code", { class: "diff" }, pieces.filter(([change]) => change !== other).map(marked));
  return pieces && [without("ins"), without("del")];
}

// Figures and statuses as people read them.
import { html } from "./dom.js";

/** In the order of urgency. Each has a sign and a word, so that colour is never alone. */
export const STATUSES = {
  failed: { sign: "✕", word: "Failed" },
  error: { sign: "!", word: "Error" },
  unchecked: { sign: "?", word: "Unchecked" },
  not_run: { sign: "–", word: "Not run" },
  skipped: { sign: "»", word: "Skipped" },
  passed: { sign: "✓", word: "Passed" },
};
export const RESULT_STATUSES = ["passed", "failed", "error", "unchecked", "not_run"];

const KINDS = {
  format: "The output has the wrong form or type",
  meaning: "The output is well formed, but wrong",
  unknown: "A definite answer where null was right, or the reverse",
  provider: "The model's provider failed: network, quota or key",
  task: "The task raised an exception, or ran out of time",
  evaluator: "A check crashed, or its judge gave no verdict",
};

const WHOLE = new Intl.NumberFormat("en");
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const count = (number) => WHOLE.format(number);
export const figure = (number) => (number === null || number === undefined ? "–" : THREE_DIGITS.format(number));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (amount) => `$${amount >= 1 ? amount.toFixed(2) : figure(amount)}`;
export const moment = (iso) => MOMENT.format(new Date(iso));

/** Rounding never turns a few failures into 100%, nor a few passes into 0%. */
export function percent(share) {
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share;
  return `${(shown * 100).toFixed(1)}%`;
}

export const asPercent = (share) => `${share * 100}%`;
export const wholePercent = (share) => `${figure(share * 100)}%`;
export const percentRange = ([low, high]) => `${percent(low).slice(0, -1)}–${percent(high)}`;

/** While any result is ungraded, the range that the rate could still have. */
export function rateText({ range }) {
  if (!range) return "–";
  return range[0] === range[1] ? percent(range[0]) : percentRange(range);
}

export function seconds(duration) {
  if (duration < 0.001) return "<1 ms";
  if (duration < 0.9995) return `${Math.round(duration * 1000)} ms`;
  if (duration < 60) return `${figure(duration)} s`;
  const whole = Math.round(duration);
  return `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function sign(status) {
  return html("span", { class: `sign ${status}`, "aria-hidden": "true" }, STATUSES[status].sign);
}

export function badge(status, word = STATUSES[status].word) {
  return html("span", { class: `badge ${status}` }, sign(status), word);
}

export function hint(...content) {
  return html("span", { class: "hint" }, content);
}

/** Those that are set, on one line. */
export function figureList(figures) {
  return html("span", { class: "figures" }, figures.filter(Boolean).join(" · "));
}

/** Whether a score says more than the verdict does. */
export function isInformative(score, status) {
  return typeof score === "number" && score !== { passed: 1, failed: 0 }[status];
}

/** As in "2 errors". */
export function statusCount(status, size) {
  const word = STATUSES[status].word.toLowerCase();
  return status === "error" ? plural(size, word) : `${count(size)} ${word}`;
}

/** A failure's kind, or an error's source. */
export function kindTag(kind) {
  return kind ? html("span", { class: "tag", title: KINDS[kind] }, kind) : null;
}

export function tag(text) {
  return html("span", { class: "tag" }, text);
}

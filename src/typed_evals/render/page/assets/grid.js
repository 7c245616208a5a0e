// The grid of cases by variant, one page at a time.
import { html, put } from "./dom.js";
import {
  badge,
  count,
  dollars,
  figure,
  figureList,
  isInformative,
  kindTag,
  seconds,
  sign,
  statusCount,
  tag,
} from "./format.js";
import { mostUrgent } from "./results.js";

const PAGE_SIZE = 25;
const MOST_SIGNS = 12;
const MOST_ROOMY = 2;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function preview(text, className) {
  return html("span", { class: /^[[{]/.test(text) ? `${className} code` : className, dir: "auto" }, text || "(empty)");
}

function cellStatus(results, shown) {
  if (results.length === 1) return [badge(shown.status), kindTag(shown.kind)];
  const counted = (status) => results.filter((result) => result.status === status).length;
  const graded = counted("passed") + counted("failed");
  const ungraded = ["error", "unchecked", "not_run"]
    .filter(counted)
    .map((status) => statusCount(status, counted(status)));
  const words = [graded > 0 && `${counted("passed")} of ${results.length} passed`, ...ungraded].filter(Boolean);
  const signs = results.length <= MOST_SIGNS ? results.map((result) => sign(result.status)) : sign(shown.status);
  return [html("span", { class: "signs" }, signs), html("strong", null, words.join(", "))];
}

function cellFigures({ status, score, duration, cost }) {
  const shownScore = isInformative(score, status) && `score ${figure(score)}`;
  return figureList([shownScore, duration >= 0.001 && seconds(duration), cost && dollars(cost)]);
}

function resultCell({ label, results, marks }, matching, open) {
  if (!results.length) return html("td", { class: "absent", "data-label": label }, "no result");
  const wanted = results.filter((result) => matching.includes(result));
  const shown = mostUrgent(wanted.length ? wanted : results);
  const mark = marks?.has(shown.id) ? tag(marks.get(shown.id) ? "marked right" : "marked wrong") : null;
  const button = html(
    "button",
    { class: "cell", type: "button", "data-id": shown.id, onclick: () => open(shown) },
    html("span", { class: "cell-head" }, cellStatus(results, shown), mark),
    shown.output === null ? null : preview(shown.output, "clamp"),
    shown.reason ? html("span", { class: "clamp reason", dir: "auto" }, shown.reason) : null,
    cellFigures(shown),
  );
  return html("td", { class: `result ${shown.status}`, "data-label": label }, button);
}

function caseRow(entry, index, open) {
  const all = entry.columns.flatMap((column) => column.results);
  const { inputs, expected } = all.at(-1);
  const openMain = () => open(index, mostUrgent(entry.matching));
  const heading = html(
    "th",
    { scope: "row" },
    html("button", { class: "case-name", type: "button", dir: "auto", onclick: openMain }, entry.name),
    entry.note ? tag(entry.note) : null,
    preview(inputs, "clamp hint"),
    expected === null ? null : html("span", { class: "expected" }, html("i", null, "expected "), preview(expected, "")),
  );
  const cells = entry.columns.map((column) => resultCell(column, entry.matching, (result) => open(index, result)));
  return html("tr", null, heading, cells);
}

function moveFocus(event) {
  const [down, across] = ARROWS[event.key] ?? [];
  const cell = event.target.closest("td, th");
  if (down === undefined || !cell || event.altKey) return;
  const row = event.currentTarget.rows[cell.parentElement.rowIndex + down];
  const target = row?.cells[cell.cellIndex + across]?.querySelector("button") ?? row?.querySelector("button");
  if (!target) return;
  event.preventDefault();
  target.focus();
}

function pager(page, total, turnTo) {
  const last = Math.ceil(total / PAGE_SIZE) - 1;
  if (last < 1) return null;
  const button = (label, to) =>
    html("button", { class: "button", type: "button", disabled: to === page, onclick: () => turnTo(to) }, label);
  const span = `${count(page * PAGE_SIZE + 1)}–${count(Math.min((page + 1) * PAGE_SIZE, total))} of ${count(total)}`;
  const buttons = [button("First", 0), button("Previous", Math.max(page - 1, 0))];
  buttons.push(html("span", null, span), button("Next", Math.min(page + 1, last)), button("Last", last));
  return html("nav", { class: "pager", "aria-label": "Pages" }, buttons);
}

/**
 * `entryAt(index)` gives `{name, columns: [{label, results, run, marks}], matching, note}`.
 * `open(index, result)` is called when the user chooses one.
 */
export class Grid {
  element = html("div", { class: "grid" });
  #page = 0;
  #content;

  show(content, { keepPage = false } = {}) {
    this.#content = content;
    this.#page = keepPage ? Math.min(this.#page, Math.max(Math.ceil(content.total / PAGE_SIZE) - 1, 0)) : 0;
    this.#draw();
  }

  /** Brings a case's page into view, and puts the focus on it. */
  reveal(index) {
    this.#page = Math.floor(Math.min(index, this.#content.total - 1) / PAGE_SIZE);
    this.#draw();
    this.element.querySelectorAll(".case-name")[index % PAGE_SIZE]?.focus();
  }

  #draw() {
    const { headings, total, entryAt, open, whenEmpty } = this.#content;
    if (!total) return void put(this.element, whenEmpty);
    const buttons = () => [...this.element.querySelectorAll("button")];
    const focused = buttons().indexOf(document.activeElement);
    const scrolled = this.element.firstChild?.scrollLeft;
    const first = this.#page * PAGE_SIZE;
    const indexes = Array.from({ length: Math.min(PAGE_SIZE, total - first) }, (_, offset) => first + offset);
    const head = html(
      "tr",
      null,
      ["Case", ...headings].map((text) =>
        html("th", { scope: "col", title: text }, html("span", { class: "clamp" }, text)),
      ),
    );
    const body = html(
      "tbody",
      null,
      indexes.map((index) => caseRow(entryAt(index), index, open)),
    );
    const attributes = {
      class: headings.length <= MOST_ROOMY && "roomy",
      onkeydown: moveFocus,
      style: { "--columns": headings.length + 1 },
    };
    const scroller = html("div", { class: "scroller" }, html("table", attributes, html("thead", null, head), body));
    put(
      this.element,
      scroller,
      pager(this.#page, total, (page) => this.reveal(page * PAGE_SIZE)),
    );
    if (scrolled) scroller.scrollLeft = scrolled;
    buttons()[focused]?.focus({ preventScroll: true });
  }
}

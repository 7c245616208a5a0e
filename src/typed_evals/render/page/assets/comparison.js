// A run against a baseline: the verdict, then the cases that changed, regressions first.
import { card, emptyState, folded, html, put, table } from "./dom.js";
import { browse } from "./drawer.js";
import { badge, count, figure, hint, moment, sign } from "./format.js";
import { Grid } from "./grid.js";
import { intervalPlot, ticksFor } from "./plots.js";
import { readRow } from "./results.js";
import { noteList } from "./summary.js";

const CHANGE_VERDICTS = {
  better: ["passed", "Better"],
  worse: ["failed", "Worse"],
  inconclusive: ["unchecked", "Inconclusive"],
};
const GROUPS = {
  regressed: ["failed", "Regressed"],
  improved: ["passed", "Improved"],
  ungraded: ["error", "Ungraded"],
  edited: [null, "Edited"],
  added: [null, "Added"],
  removed: [null, "Removed"],
};

const POINTS = new Intl.NumberFormat("en", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  signDisplay: "exceptZero",
});

const signed = (number) => (number > 0 ? "+" : "") + figure(number);
const changeBadge = (verdict) => badge(...CHANGE_VERDICTS[verdict]);

/** Changes in the pass rate, in points, on a scale with zero in its middle. */
export function changePlot(parts, firstSeries = 0) {
  const reach = Math.max(0.01, ...parts.flatMap(({ change }) => change?.interval.map(Math.abs) ?? []));
  const rows = parts.map(({ variant, verdict, change }, index) => ({
    label: parts.length > 1 || firstSeries ? variant : "",
    series: index + firstSeries,
    value: change?.delta,
    interval: change?.interval,
    text: [change && html("strong", null, `${POINTS.format(change.delta * 100)} points `), changeBadge(verdict)],
  }));
  return intervalPlot(rows, ticksFor(-reach, reach), (tick) => signed(tick * 100));
}

function scoreChanges(scores) {
  const rows = scores.map(({ name, variant, change }) => [
    name,
    variant,
    figure(change.before),
    figure(change.after),
    `${signed(change.delta)} (${change.interval.map(signed).join(" to ")})`,
    changeBadge(change.verdict),
  ]);
  const headings = ["Score", "Variant", "Before", "After", "Change (95% interval)", "Verdict"];
  return rows.length ? folded("Changes in scores", table(headings, rows, { class: "plain" })) : null;
}

function verdictCard({ baseline, gate, parts, remarks, scores }) {
  const sentences = parts.map(({ variant, sentence }) => html("p", null, parts.length > 1 && `${variant}: `, sentence));
  const words = html("div", null, html("p", { class: "gate" }, sign(gate.status), gate.message), sentences);
  return card(
    "Against the baseline",
    `${baseline.name} · ${moment(baseline.startedAt)} · run ${baseline.id}`,
    html("div", { class: "pair" }, words, changePlot(parts)),
    noteList(remarks),
    scoreChanges(scores),
  );
}

export function showComparison(element, comparison, run, baseline, marks) {
  const grid = new Grid();
  const cut = hint();
  const groups = comparison.groups.filter((group) => group.total || group.kind === "regressed");
  const chips = groups.map((group) => {
    const [status, word] = GROUPS[group.kind];
    const label = [status && sign(status), word, html("span", { class: "number" }, count(group.total))];
    return html("button", { class: "chip", type: "button", onclick: () => choose(group) }, label);
  });

  function choose(group) {
    chips.forEach((chip, index) => chip.setAttribute("aria-pressed", groups[index] === group));
    cut.textContent = group.total > group.cases.length ? `The first ${count(group.cases.length)} are listed.` : "";
    const entries = group.cases.map(({ name, note, before, after }) => {
      const columns = [
        { label: "Baseline", run: baseline, results: before.map(readRow), isBaseline: true },
        { label: "This run", run, results: after.map(readRow), marks },
      ];
      return { name, note, columns, matching: columns.findLast(({ results }) => results.length).results };
    });
    const listing = { total: entries.length, entryAt: (index) => entries[index] };
    const open = (index, result) => browse({ ...listing, index, result, onClose: (at) => grid.reveal(at) });
    const whenEmpty = emptyState("No case regressed", "None passes less often than it did in the baseline.");
    grid.show({ ...listing, headings: ["Baseline", "This run"], open, whenEmpty });
  }

  const toolbar = html(
    "div",
    { class: "toolbar" },
    html("div", { class: "chips", role: "group", "aria-label": "Change" }, chips, cut),
  );
  put(element, verdictCard(comparison), toolbar, grid.element);
  choose(groups[0]);
}

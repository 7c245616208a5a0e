// The top of a run's page: its verdict, and the counts and interval of each variant.
import { html } from "./dom.js";
import {
  RESULT_STATUSES,
  badge,
  count,
  moment,
  percentRange,
  hint,
  rateText,
  seconds,
  sign,
  statusCount,
  tag,
} from "./format.js";

const VERDICTS = {
  passed: ["passed", "All passed"],
  failed: ["failed", "Has failures"],
  decided: ["passed", "Decided early"],
  incomplete: ["error", "Incomplete"],
};

const CHANGES = {
  better: ["passed", "Better than the baseline"],
  worse: ["failed", "Worse than the baseline"],
  inconclusive: ["unchecked", "Inconclusive against the baseline"],
};
const MOST_CARDS = 4;

export function verdictBadge(overview) {
  if (overview.running) return html("span", { class: "badge running" }, html("span", { class: "pulse" }), "Running");
  return badge(...VERDICTS[overview.verdict]);
}

export function statusBar(counts) {
  const present = RESULT_STATUSES.filter((status) => counts[status]);
  const label = present.map((status) => statusCount(status, counts[status])).join(", ");
  const parts = present.map((status) => html("span", { class: status, style: { "flex-grow": counts[status] } }));
  return html("div", { class: "status-bar", role: "img", "aria-label": label || "No results", title: label }, parts);
}

function variantCard(variant) {
  const kinds = Object.entries(variant.kinds).flatMap(([kind, size]) => (size ? `${count(size)} ${kind}` : []));
  const counts = RESULT_STATUSES.filter((status) => variant[status] || status === "passed").map((status) => {
    const byKind = status === "failed" && kinds.length > 0 && hint(`(${kinds.join(", ")})`);
    return html("li", null, sign(status), statusCount(status, variant[status]), byKind);
  });
  const isOpen = variant.passed + variant.failed < variant.total;
  const interval = variant.interval ? `95% interval ${percentRange(variant.interval)}` : "nothing graded";
  return html(
    "section",
    { class: "variant" },
    html("h2", { title: variant.name }, variant.name),
    html(
      "p",
      { class: "rate" },
      html("strong", { title: isOpen && "The rate that the ungraded results could still give" }, rateText(variant)),
      hint(interval, isOpen && variant.interval ? " on those graded" : null),
    ),
    statusBar(variant),
    html("ul", { class: "counts" }, counts),
  );
}

function factsOf(overview) {
  const facts = [
    moment(overview.startedAt),
    overview.finished && `took ${seconds(overview.duration)}`,
    overview.repeat > 1 && `${overview.repeat} repeats`,
    overview.judge && `judge ${overview.judge}`,
    overview.commit && `commit ${overview.commit.slice(0, 7)}`,
    `run ${overview.id}`,
  ];
  const metadata = Object.entries(overview.metadata).map(([key, value]) => tag(`${key}: ${value}`));
  return html(
    "p",
    { class: "facts" },
    facts.filter(Boolean).map((fact) => html("span", null, fact)),
    metadata,
  );
}

export function noteList(notes) {
  return notes.length
    ? html(
        "ul",
        { class: "notes" },
        notes.map((note) => html("li", null, note)),
      )
    : null;
}

export function runSummary(overview, comparison) {
  const { title, variants, counts } = overview;
  const change = comparison && badge(...CHANGES[comparison.verdict]);
  const layout = variants.length > 1 && variants.length <= MOST_CARDS ? "as-cards" : "as-rows";
  return [
    html("div", { class: "title" }, html("h1", null, title), change, verdictBadge(overview)),
    html("p", { class: "headline" }, overview.headline),
    factsOf(overview),
    overview.running ? null : noteList(overview.notes),
    counts.total > 0 && html("div", { class: `variants ${layout}` }, variants.map(variantCard)),
  ];
}

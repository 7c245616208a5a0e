// The viewer's first page: the stored runs, and how each dataset's pass rate has moved.
import { addressOf, amendAddress, readAddress } from "./address.js";
import { RATE_AXIS } from "./charts.js";
import { card, emptyState, html, put, table } from "./dom.js";
import { count, hint, moment, plural, rateText, tag } from "./format.js";
import { xyPlot } from "./plots.js";
import { StoredRun, ask, pause } from "./source.js";
import { statusBar, verdictBadge } from "./summary.js";

const RUNS_AT_ONCE = 30;
const MOST_TRENDS = 6;
const REFRESH = 2_000;

function trendCard(dataset, runs) {
  const oldestFirst = runs.filter(({ overview }) => overview).reverse();
  const lines = new Map();
  oldestFirst.forEach((run, x) => {
    for (const variant of run.overview.variants.filter(({ interval }) => interval)) {
      // A lone variant is named after its function, which may well be renamed from run to run.
      const name = run.overview.variants.length > 1 ? variant.name : "";
      const title = `${run.name}, ${moment(run.startedAt)}: ${rateText(variant)}`;
      const point = { x, y: variant.rate, interval: variant.interval, title, href: addressOf({ run: run.id }) };
      lines.set(name, [...(lines.get(name) ?? []), point]);
    }
  });
  if (oldestFirst.length < 2 || !lines.size) return null;
  // The plot is scaled to fit, so on a narrow screen a wide one would have text too small to read.
  const width = Math.min(innerWidth, 1200);
  const every = Math.ceil(oldestFirst.length / Math.max(Math.floor(width / 200), 2));
  const namesDiffer = new Set(oldestFirst.map(({ name }) => name)).size === oldestFirst.length;
  const tickOf = ({ name, startedAt }) => (namesDiffer ? name.replace(/^(.{17}).{2,}$/su, "$1…") : moment(startedAt));
  const x = {
    label: "Runs, oldest first",
    range: [-0.3, oldestFirst.length - 0.7],
    ticks: [...oldestFirst.keys()].filter((index) => index % every === 0),
    text: (index) => tickOf(oldestFirst[index]),
  };
  const series = [...lines].slice(-MOST_TRENDS).map(([name, points]) => ({
    name: name || (lines.size > 1 ? "runs of one variant" : ""),
    points,
    line: true,
    markers: true,
  }));
  const plot = xyPlot({ x, y: RATE_AXIS, series, width, height: 230 });
  return card(`Trend of ${dataset}`, "The pass rate of the graded results, with 95% intervals.", plot);
}

function runRow(run, runs) {
  const { overview } = run;
  const previous = runs.slice(runs.indexOf(run) + 1).find(({ dataset }) => dataset === run.dataset);
  const compare = previous && addressOf({ run: run.id, baseline: previous.id });
  return [
    [
      html("a", { class: "case-name", href: addressOf({ run: run.id }) }, run.name),
      html("div", { class: "hint" }, run.dataset),
    ],
    [moment(run.startedAt), html("div", { class: "hint" }, run.commit ? `commit ${run.commit.slice(0, 7)}` : run.id)],
    overview
      ? [verdictBadge(overview), !run.finished && !run.running && overview.verdict === "failed" && tag("unfinished")]
      : "…",
    overview && [
      statusBar(overview.counts),
      html("div", { class: "hint" }, `${count(overview.counts.passed)} passed of ${count(overview.counts.total)}`),
    ],
    overview && html("strong", null, rateText(overview.counts)),
    compare && html("a", { class: "button", href: compare }, "Compare with previous"),
  ];
}

export async function showHistory(page, signal) {
  const overviews = new Map();
  let runs = [];
  let shownCount = RUNS_AT_ONCE;
  let dataset = readAddress().dataset ?? "";
  const chosen = () => runs.filter((run) => !dataset || run.dataset === dataset);

  function draw() {
    if (signal.aborted) return;
    if (!runs.length) return void put(page, emptyState("No runs yet", "They will appear here as soon as they start."));
    const focusable = () => [...page.querySelectorAll("a, button, select")];
    const focused = focusable().indexOf(document.activeElement);
    const all = chosen();
    const shown = all.slice(0, shownCount);
    shown.forEach((run) => (run.overview = overviews.get(run.id)));
    const datasets = [...new Set(runs.map((run) => run.dataset))];
    const options = ["", ...datasets].map((value) =>
      html("option", { value, selected: value === dataset }, value || "All datasets"),
    );
    const onchange = ({ target }) => {
      dataset = target.value;
      amendAddress({ dataset });
      fill();
    };
    const onclick = () => {
      shownCount += RUNS_AT_ONCE;
      fill();
    };
    const hasHistory = (run) => shown.some((other) => other !== run && other.dataset === run.dataset);
    const trended = shown.find(hasHistory)?.dataset;
    put(
      page,
      html(
        "div",
        { class: "title" },
        html("h1", null, "Runs"),
        hint(plural(all.length, "run")),
        datasets.length > 1 && html("select", { "aria-label": "Dataset", onchange }, options),
      ),
      trendCard(
        trended,
        shown.filter((run) => run.dataset === trended),
      ),
      html(
        "div",
        { class: "grid" },
        table(
          ["Run", "Started", "Verdict", "Results", "Pass rate", ""],
          shown.map((run) => runRow(run, all)),
          { class: "history" },
        ),
      ),
      all.length > shown.length &&
        html("p", { class: "pager" }, html("button", { class: "button", type: "button", onclick }, "Show older runs")),
    );
    focusable()[focused]?.focus({ preventScroll: true });
  }

  /** The list shows at once, and each run's figures as they come. */
  async function fill() {
    draw();
    for (const run of chosen().slice(0, shownCount)) {
      const known = overviews.get(run.id);
      if (signal.aborted || (known?.updatedAt === run.updatedAt && known.running === run.running)) continue;
      overviews.set(run.id, await new StoredRun(run.id).overview());
      draw();
    }
  }

  document.title = "Runs · typed-evals";
  for (let seen; !signal.aborted; await pause(REFRESH)) {
    const listed = await ask("runs");
    if (JSON.stringify(listed) === seen) continue;
    seen = JSON.stringify(listed);
    runs = listed;
    await fill();
  }
}

/** Chooses any other stored run to compare the open one with. */
export function baselinePicker({ run, baseline }) {
  const onchange = () => (location.hash = addressOf({ run, baseline: picker.value }));
  const picker = html(
    "select",
    { "aria-label": "Compare with", onchange },
    html("option", { value: "" }, "Compare with…"),
  );
  ask("runs").then((runs) => {
    for (const { id, name, dataset, startedAt } of runs.filter(({ id }) => id !== run)) {
      picker.append(
        html("option", { value: id, selected: id === baseline }, `${name} · ${dataset} · ${moment(startedAt)}`),
      );
    }
  });
  return picker;
}

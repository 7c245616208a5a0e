// The page of one run: its summary and its tabs, kept up to date while the run goes on.
import { amendAddress, readAddress } from "./address.js";
import { CasesTab } from "./cases.js";
import { showCharts } from "./charts.js";
import { showComparison } from "./comparison.js";
import { html, put } from "./dom.js";
import { showMarks } from "./marks.js";
import { Results } from "./results.js";
import { pause } from "./source.js";
import { runSummary } from "./summary.js";

const FIRST_ROWS = 1_000;
const MOST_ROWS = 20_000;
const SHORTEST_WAIT = 1_000;

/** `tabs` maps a name to `{label, show(panel)}`; the first is the default. */
function tabbed(tabs) {
  const names = Object.keys(tabs);
  const holder = html("div");
  const buttons = names.map((name) =>
    html("button", { role: "tab", type: "button", onclick: () => choose(name) }, tabs[name].label),
  );
  function choose(chosen) {
    buttons.forEach((button, index) => button.setAttribute("aria-selected", names[index] === chosen));
    amendAddress({ tab: chosen === names[0] ? "" : chosen });
    const waiting = html("p", { class: "empty" }, "Loading…");
    const panel = html("div", { role: "tabpanel", "aria-label": tabs[chosen].label }, waiting);
    put(holder, panel);
    tabs[chosen].show(panel);
  }
  function onkeydown(event) {
    const next = buttons[buttons.indexOf(event.target) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    next?.focus();
    next?.click();
  }
  choose(names.includes(readAddress().tab) ? readAddress().tab : names[0]);
  return [html("div", { class: "tabs", role: "tablist", onkeydown }, buttons), holder];
}

/** `baseline` is `{run, comparison()}`, if there is one. `signal` ends the work when the user goes elsewhere. */
export async function showRun(page, run, { baseline, signal }) {
  let overview = await run.overview();
  if (signal.aborted) return;
  const results = new Results();
  const cases = new CasesTab(run, results, overview);
  const summary = html("header", { class: "summary" }, runSummary(overview));
  async function compare(panel) {
    const comparison = await baseline.comparison();
    put(summary, runSummary(overview, comparison));
    showComparison(panel, comparison, run, baseline.run, results.marks);
  }
  const tabs = {
    ...(baseline && { comparison: { label: "Comparison", show: compare } }),
    cases: { label: "Cases", show: (panel) => put(panel, cases.element) },
    charts: { label: "Charts", show: async (panel) => showCharts(panel, overview, await run.charts()) },
    ...(run.isStored && { marks: { label: "Marks", show: (panel) => showMarks(panel, run) } }),
  };
  document.title = `${overview.title} · typed-evals`;
  put(page, summary, tabbed(tabs));

  async function load(start, isFirstTime) {
    let asked = run.rows(start, isFirstTime ? FIRST_ROWS : MOST_ROWS);
    while (asked && !signal.aborted) {
      const { rows, marks = [], next } = await asked;
      asked = next === null ? null : run.rows(next, MOST_ROWS);
      results.add(rows);
      for (const [id, correct] of marks) results.marks.set(id, correct);
      if (!signal.aborted) cases.update(overview, { isLoading: next !== null });
    }
  }

  await load(0, true);

  for (let wait = SHORTEST_WAIT; run.isStored;) {
    await pause(wait);
    if (signal.aborted) return;
    const { updatedAt, running } = await run.pulse();
    if (!running && !overview.running && updatedAt === overview.updatedAt) continue;
    const started = performance.now();
    // A run that was resumed may have moved or regraded any of its results.
    const isSameStretch = running && overview.running;
    overview = await run.overview();
    put(summary, runSummary(overview));
    if (!isSameStretch) results.clear();
    await load(results.firstUnsettled(), false);
    // A large run is looked at less often, so that watching it does not slow it down.
    wait = Math.max(SHORTEST_WAIT, 4 * (performance.now() - started));
  }
}

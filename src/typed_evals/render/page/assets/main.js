// Starts the page, as a report if it holds a run, and as the viewer otherwise.
import { readAddress } from "./address.js";
import { html, isTyping, put } from "./dom.js";
import { baselinePicker, showHistory } from "./history.js";
import { showRun } from "./run.js";
import { EmbeddedRun, StoredRun, dataIn, embedded, embeddedDetail } from "./source.js";

const [report] = embedded("report").map(dataIn);
const page = document.querySelector("main");
const actions = html("div", { class: "actions" });
const alarm = html("p", { class: "alarm", role: "alert", hidden: true });
let visit = new AbortController();

function showReport(signal) {
  const earlier = { detail: (id) => embeddedDetail("baseline", id) };
  const baseline = report.comparison && { run: earlier, comparison: () => report.comparison };
  return showRun(page, new EmbeddedRun(report), { baseline, signal });
}

function showStore(signal) {
  const address = readAddress();
  if (!address.run) return showHistory(page, signal);
  const run = new StoredRun(address.run);
  const comparison = () => run.comparison(address.baseline);
  const baseline = address.baseline && { run: new StoredRun(address.baseline), comparison };
  const href = `api/${run.path}/report.html?${new URLSearchParams({ baseline: address.baseline ?? "" })}`;
  const download = html("a", { class: "button", href, download: "" }, "Download");
  put(actions, baselinePicker(address), download);
  return showRun(page, run, { baseline, signal });
}

function route() {
  visit.abort();
  visit = new AbortController();
  document.querySelector("dialog")?.remove();
  alarm.hidden = true;
  put(actions);
  put(page, html("p", { class: "empty" }, "Loading…"));
  return (report ? showReport : showStore)(visit.signal);
}

function themeButton() {
  const root = document.documentElement;
  const isDark = () =>
    root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const onclick = () => (root.dataset.theme = isDark() ? "light" : "dark");
  return html(
    "button",
    { class: "button", type: "button", "aria-label": "Switch between light and dark", onclick },
    "◐",
  );
}

const brand = html(
  "span",
  { class: "brand" },
  html("span", { class: "logo", "aria-hidden": "true" }, "✓"),
  "typed-evals",
);
const allRuns = report ? null : html("a", { href: "#" }, "All runs");
page.before(
  html("nav", { class: "top", "aria-label": "Site" }, html("div", null, brand, allRuns, actions, themeButton())),
  alarm,
);

addEventListener("unhandledrejection", ({ reason }) => {
  alarm.textContent = reason.message;
  alarm.hidden = false;
  document.querySelector("dialog")?.close();
});
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || isTyping(event) || !search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("hashchange", route);
route();

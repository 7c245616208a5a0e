// Everything about one result, with the reason for its verdict first.
import { sideBySide, textDiff } from "./diff.js";
import { folded, html, table } from "./dom.js";
import {
  STATUSES,
  asPercent,
  badge,
  count,
  dollars,
  figure,
  figureList,
  hint,
  isInformative,
  kindTag,
  seconds,
  sign,
  tag,
} from "./format.js";
import { fieldList, inlineValue, isJson, labelled, valueBlock, valueText } from "./values.js";

const DEEPEST_INDENT = 8;

function section(title, ...content) {
  return content.flat().some(Boolean) ? html("section", null, html("h3", null, title), content) : null;
}

const valueSection = (title, value) => (value === undefined ? null : section(title, valueBlock(value)));

function errorBlock({ source, message, traceback, raw }) {
  return html(
    "div",
    { class: "problem" },
    html("p", null, html("strong", null, `The ${source} failed. `), message),
    raw === undefined ? null : folded("What could not be read", valueBlock(raw)),
    traceback ? folded("Traceback", html("pre", { class: "value json" }, traceback)) : null,
  );
}

function callFacts({ model, latency, inputTokens, outputTokens, cost, flags = [] }) {
  const tokens = [
    inputTokens !== undefined && `${count(inputTokens)} in`,
    outputTokens !== undefined && `${count(outputTokens)} out`,
  ];
  const facts = [seconds(latency), ...tokens, cost !== undefined && dollars(cost)].filter(Boolean);
  return html("p", { class: "call" }, html("code", null, model), hint(facts.join(" · ")), flags.map(tag));
}

function callBlock(call) {
  return [callFacts(call), call.reasoning ? folded("Reasoning", valueBlock(call.reasoning)) : null];
}

function checkItem(check) {
  const figures = [
    isInformative(check.score, check.status) && `score ${figure(check.score)}`,
    check.weight !== undefined && `weight ${figure(check.weight)}`,
  ];
  const head = [
    html("strong", null, check.name),
    hint(check.status === "unchecked" ? "no verdict" : STATUSES[check.status].word.toLowerCase()),
    kindTag(check.kind),
    check.label ? tag(check.label) : null,
    figureList(figures),
  ];
  const content = [
    check.details
      ? html("details", null, html("summary", { class: "check-head" }, head), fieldList(check.details))
      : html("p", { class: "check-head" }, head),
    check.reason && check.reason !== check.error?.message && html("p", { class: "prose", dir: "auto" }, check.reason),
    check.error && errorBlock(check.error),
    check.calls?.map(callBlock),
    checkList(check.children),
  ];
  return html("li", null, sign(check.status), html("div", null, content));
}

/** Those that failed or could not tell come first, and the rest keep their order. */
function checkList(checks) {
  const rank = ({ status }) => ({ failed: 0, error: 1 })[status] ?? 2;
  return checks && html("ul", { class: "checks" }, checks.toSorted((a, b) => rank(a) - rank(b)).map(checkItem));
}

function toolBlock({ name, arguments: given, result, failed }) {
  return html(
    "div",
    { class: "chat tool" },
    html("p", { class: "call" }, html("code", null, name), failed && badge("failed")),
    given !== undefined && labelled("given", given),
    result !== undefined && labelled("returned", result),
  );
}

function spanList(spans) {
  const whole = spans.reduce((end, { start, duration }) => Math.max(end, start + duration), 0) || 1;
  return spans.map(({ name, depth, start, duration, error, attributes = [] }) => {
    const bar = html("i", { style: { left: asPercent(start / whole), width: asPercent(duration / whole) } });
    const head = [
      html(
        "span",
        { style: { "--depth": Math.min(depth, DEEPEST_INDENT) } },
        name,
        error !== undefined && tag("error"),
      ),
      html("span", { class: "timeline" }, bar),
      figureList([seconds(duration)]),
    ];
    const problem = error ? html("p", { class: "problem" }, error) : null;
    return html("details", { class: "span" }, html("summary", null, head), problem, fieldList(attributes));
  });
}

function valueDiff(before, after, labels) {
  if (before === undefined || after === undefined) return null;
  // Between text and a structured value, most differences in white space come from how this page lays JSON out.
  const options = { isCode: isJson(before) || isJson(after), ignoresSpace: isJson(before) !== isJson(after) };
  return textDiff(valueText(before), valueText(after), labels, options);
}

function differingCells(...values) {
  const areTexts = values.every((value) => typeof value === "string");
  return (areTexts && sideBySide(...values.map((text) => JSON.stringify(text)))) || values.map(inlineValue);
}

function differences(detail) {
  if (!detail.differences)
    return valueDiff(detail.output, detail.expected ?? detail.wanted, ["only in output", "only in expected"]);
  const rows = detail.differences.map(({ path, expected, actual, kind, message }) => [
    html("code", null, path || "whole value"),
    ...differingCells(actual, expected),
    html("span", { title: message }, expected === undefined && actual === undefined ? message : kindTag(kind)),
  ]);
  return table(["Where", "Output", "Expected", "Fault"], rows, { class: "plain differences" });
}

function verdictLine(result, detail) {
  const figures = [
    isInformative(result.score, result.status) && `score ${figure(result.score)}`,
    seconds(result.duration),
    result.cost !== null && dollars(result.cost),
  ];
  const tags = [kindTag(result.kind), detail.critical && tag("critical")];
  return html("p", { class: "verdict-line" }, badge(result.status), tags, figureList(figures));
}

/** `baseline` is the detail of the same case in the run that this one is compared with. */
export function resultDetail(result, detail, baseline) {
  const hasOwnError = detail.error && (detail.error.source !== "evaluator" || !detail.checks);
  const isUnexplained = result.status === "unchecked" || result.status === "not_run";
  return [
    verdictLine(result, detail),
    hasOwnError ? errorBlock(detail.error) : null,
    isUnexplained ? html("p", { class: "problem" }, detail.stopReason ?? result.reason) : null,
    section("Checks", checkList(detail.checks)),
    result.status === "failed" ? section("Difference from expected", differences(detail)) : null,
    section("Change since the baseline", valueDiff(baseline?.output, detail.output, ["only before", "only now"])),
    html("div", { class: "pair" }, valueSection("Output", detail.output), valueSection("Expected", detail.expected)),
    valueSection("Output before parsing", detail.raw),
    valueSection("Baseline's output", baseline?.output),
    valueSection("Input", detail.inputs),
    valueSection("Prompt", detail.prompt),
    section("Tool calls", detail.tools?.map(toolBlock)),
    section("Model calls", detail.calls?.map(callBlock)),
    valueSection("Metadata", detail.metadata),
    section("Metrics", detail.metrics && fieldList(detail.metrics)),
    section("Attributes", detail.attributes && fieldList(detail.attributes)),
    section("Spans", detail.spans && spanList(detail.spans)),
  ];
}

// Everything about one result, with the reason for its verdict first.
import { textDiff } from "./diff.js";
import { folded, html, table } from "./dom.js";
import { STATUSES, badge, count, dollars, figure, seconds, sign, tag } from "./format.js";
import { fieldList, inlineValue, isJson, valueBlock, valueText } from "./values.js";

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
  return html(
    "p",
    { class: "call" },
    html("code", null, model),
    html("span", { class: "hint" }, facts.join(" · ")),
    flags.map(tag),
  );
}

function callBlock(call) {
  return [callFacts(call), call.reasoning ? folded("Reasoning", valueBlock(call.reasoning)) : null];
}

function checkItem(check) {
  const figures = [
    check.score !== undefined && `score ${figure(check.score)}`,
    check.weight !== undefined && `weight ${figure(check.weight)}`,
  ];
  return html(
    "li",
    null,
    sign(check.status),
    html(
      "div",
      null,
      html(
        "p",
        { class: "check-head" },
        html("strong", null, check.name),
        html(
          "span",
          { class: "hint" },
          check.status === "unchecked" ? "no verdict" : STATUSES[check.status].word.toLowerCase(),
        ),
        [check.kind, check.label].filter(Boolean).map(tag),
        html("span", { class: "figures" }, figures.filter(Boolean).join(" · ")),
      ),
      check.reason && check.reason !== check.error?.message
        ? html("p", { class: "prose", dir: "auto" }, check.reason)
        : null,
      check.error ? errorBlock(check.error) : null,
      check.calls?.map(callBlock),
      check.details ? folded("Details", fieldList(check.details)) : null,
      checkList(check.children),
    ),
  );
}

const checkList = (checks) => (checks ? html("ul", { class: "checks" }, checks.map(checkItem)) : null);

function valueDiff(before, after, labels) {
  if (before === undefined || after === undefined) return null;
  return textDiff(valueText(before), valueText(after), labels, isJson(after));
}

function differences(detail) {
  if (!detail.differences)
    return valueDiff(detail.output, detail.expected ?? detail.wanted, ["only in output", "only in expected"]);
  const rows = detail.differences.map(({ path, expected, actual, kind, message }) => [
    html("code", null, path || "whole value"),
    inlineValue(expected),
    inlineValue(actual),
    html("span", { title: message }, expected === undefined && actual === undefined ? message : tag(kind)),
  ]);
  return table(["Where", "Expected", "Output", "Fault"], rows, { class: "plain" });
}

function message({ role, content }) {
  return html("div", { class: "message" }, role ? html("span", { class: "role" }, role) : null, valueBlock(content));
}

function verdictLine(result, detail) {
  const figures = [
    result.score !== null && `score ${figure(result.score)}`,
    seconds(result.duration),
    result.cost !== null && dollars(result.cost),
  ];
  const tags = [result.kind, detail.critical && "critical"].filter(Boolean).map(tag);
  const shown = html("span", { class: "figures" }, figures.filter(Boolean).join(" · "));
  return html("p", { class: "verdict-line" }, badge(result.status), tags, shown);
}

/** `baseline` is the detail of the same case in the run that this one is compared with. */
export function resultDetail(result, detail, baseline) {
  const tools = detail.calls?.flatMap((call) => call.tools ?? []) ?? [];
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
    section("Prompt", detail.prompt?.map(message)),
    section("Tool calls", tools.length > 0 && fieldList(tools)),
    section("Model calls", detail.calls?.map(callBlock)),
    valueSection("Metadata", detail.metadata),
    section("Metrics", detail.metrics && fieldList(detail.metrics)),
    section("Attributes", detail.attributes && fieldList(detail.attributes)),
    section(
      "Spans",
      detail.spans?.map(([name, span]) => folded(name, valueBlock(span))),
    ),
  ];
}

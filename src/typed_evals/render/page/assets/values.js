// Users' values, each text, `{json: text}` or `{chat: messages}`, as `details.py` sends them.
import { html } from "./dom.js";
import { count } from "./format.js";

const LONGEST_SHOWN = 20_000;
const JSON_TOKEN = /"(?:[^"\\]+|\\.)*"?:?|\{\}|\[\]|[{}[\],]|[^"{}[\],]+/gs;

/** Lays JSON out without parsing it, so that every number keeps its spelling. Gives `[text, class]` pairs. */
function layOut(json) {
  const pieces = [];
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.max(depth, 0))}`;
  const breakLine = (escape) => (escape === "\\n" ? `${escape}${newLine()} ` : escape);
  for (const [token] of json.matchAll(JSON_TOKEN)) {
    if (token === "{" || token === "[") {
      depth += 1;
      pieces.push([token + newLine()]);
    } else if (token === "}" || token === "]") {
      depth -= 1;
      pieces.push([newLine() + token]);
    } else if (token === ",") pieces.push([token + newLine()]);
    else if (token.startsWith('"'))
      pieces.push(token.endsWith('":') ? [`${token} `, "json-key"] : [token.replace(/\\./gs, breakLine)]);
    else pieces.push([token, "json-literal"]);
  }
  return pieces;
}

export const isJson = (value) => value.json !== undefined;

export function valueText(value) {
  if (value.chat) return value.chat.map(({ role, parts }) => `${role}: ${parts.map(valueText).join("\n")}`).join("\n");
  return isJson(value)
    ? layOut(value.json)
        .map(([text]) => text)
        .join("")
    : value;
}

/** On one line, where the text `"0"` and the number `0` must differ. */
export function inlineValue(value) {
  if (value === undefined) return html("i", { class: "hint" }, "absent");
  return html("code", null, isJson(value) ? value.json : JSON.stringify(value));
}

/** A labelled stack of values: a message of a chat, or a tool's call. */
export function labelled(label, ...values) {
  const blocks = values.map((value) => valueBlock(value));
  return html("div", { class: "message" }, html("span", { class: "role" }, label), html("div", null, blocks));
}

export function valueBlock(value, longest = LONGEST_SHOWN) {
  if (value.chat)
    return html(
      "div",
      { class: "chat" },
      value.chat.map(({ role, parts }) => labelled(role, ...parts)),
    );
  if (value === "") return html("pre", { class: "value hint" }, "(empty)");
  const whole = isJson(value) ? value.json : value;
  const shown = whole.slice(0, longest);
  const content = isJson(value)
    ? layOut(shown).map(([text, name]) => (name ? html("span", { class: name }, text) : text))
    : shown;
  const block = html("pre", { class: isJson(value) ? "value json" : "value", dir: "auto" }, content);
  if (whole.length > longest) {
    const showAll = () => block.replaceWith(valueBlock(value, Infinity));
    block.append(
      html(
        "button",
        { class: "link", type: "button", onclick: showAll },
        `… show all ${count(whole.length)} characters`,
      ),
    );
  }
  return block;
}

export function fieldList(fields) {
  const pairs = fields.map(([name, value]) => [html("dt", null, name), html("dd", null, valueBlock(value))]);
  return html("dl", { class: "fields" }, pairs);
}

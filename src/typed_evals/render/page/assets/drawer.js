// The panel in which a case opens, and from which the user steps through the others.
import { resultDetail } from "./detail.js";
import { html, isTyping, put } from "./dom.js";
import { STATUSES, count, hint, sign } from "./format.js";
import { markButtons } from "./marks.js";
import { mostUrgent } from "./results.js";

function switcher(entry, shown, show) {
  if (entry.columns.flatMap(({ results }) => results).length < 2) return null;
  const chip = (result, name) => {
    const attributes = { class: "chip", type: "button", title: STATUSES[result.status].word };
    const state = { "aria-pressed": String(result === shown), onclick: () => show(result) };
    return html("button", { ...attributes, ...state }, sign(result.status), name);
  };
  const choices = entry.columns.map(({ label, results }) => {
    if (results.length < 2) return results.map((result) => chip(result, label));
    const chips = results.map((result) => chip(result, `#${result.repeat + 1}`));
    return html("span", { class: "repeats", role: "group", "aria-label": label }, hint(label), chips);
  });
  return html("div", { class: "chips", role: "group", "aria-label": "Result" }, choices);
}

/** Of the baseline's attempts, one with the opposite verdict best explains a change. */
function counterpart(result, earlier) {
  const opposite = result.status === "passed" ? "failed" : "passed";
  return earlier.find(({ status }) => status === opposite) ?? earlier[0];
}

/** Opens the grid's entry at `index`. A column with `isBaseline` is what the other column is compared with. */
export function browse({ total, entryAt, index, result, onShow, onClose }) {
  const title = html("h2", { id: "drawer-title", dir: "auto" });
  const place = html("span", { class: "hint" });
  const choices = html("div", { class: "choices" });
  const body = html("div", { class: "drawer-body", tabindex: 0, autofocus: true });
  const footer = html("footer");
  let shown;
  let column;

  async function show(wanted) {
    const entry = entryAt(index);
    const candidates = entry.matching.length ? entry.matching : entry.columns.flatMap(({ results }) => results);
    const sameColumn = entry.columns.find(({ label }) => label === column?.label)?.results ?? [];
    const preferred = candidates.filter((each) => sameColumn.includes(each));
    const current = wanted ?? mostUrgent(preferred.length ? preferred : candidates);
    shown = current;
    column = entry.columns.find(({ results }) => results.includes(current));
    const baseline = entry.columns.find((each) => each.isBaseline && each !== column && each.results.length);
    const earlier = baseline?.run.detail(counterpart(current, baseline.results).id);
    const details = await Promise.all([column.run.detail(current.id), earlier]);
    if (shown !== current) return;
    title.textContent = entry.name;
    place.textContent = `${count(index + 1)} of ${count(total)}`;
    put(choices, switcher(entry, current, show));
    put(body, resultDetail(current, ...details)).scrollTop = 0;
    put(footer, column.run.isStored && column.marks && current.output !== null ? markButtons(column, current) : null);
    if (!dialog.contains(document.activeElement)) body.focus();
    if (dialog.open) onShow?.(current);
  }

  function step(by) {
    if (index + by < 0 || index + by >= total) return;
    index += by;
    show();
  }

  const button = (text, label, key, onclick) =>
    html(
      "button",
      { class: "button", type: "button", "aria-label": label, title: `${label} (${key})`, "data-key": key, onclick },
      text,
    );
  const controls = [
    button("↑", "Previous case", "k", () => step(-1)),
    button("↓", "Next case", "j", () => step(1)),
    button("✕", "Close", "Esc", () => dialog.close()),
  ];
  const dialog = html(
    "dialog",
    {
      class: "drawer",
      "aria-labelledby": "drawer-title",
      onmousedown: (event) => event.target === dialog && dialog.close(),
      onkeydown: (event) => {
        if (!isTyping(event))
          [...dialog.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key)?.click();
      },
      onclose: () => {
        dialog.remove();
        onClose(index);
      },
    },
    html("header", null, title, place, controls),
    choices,
    body,
    footer,
  );
  document.body.append(dialog);
  dialog.showModal();
  show(result);
}

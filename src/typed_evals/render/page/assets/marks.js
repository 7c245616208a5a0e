// Marking an output right or wrong, and the tab that sums the marks up.
import { card, emptyState, html, put, table } from "./dom.js";
import { count, figure, hint, percent, percentRange, plural, sign } from "./format.js";

/** Pressing the chosen button again takes the mark away. */
export function markButtons({ run, marks }, { id }) {
  const button = (correct, word, key) => {
    async function toggle() {
      const wanted = marks.get(id) === correct ? null : correct;
      await run.mark(id, wanted);
      if (wanted === null) marks.delete(id);
      else marks.set(id, wanted);
      refresh();
    }
    const attributes = { class: "chip", type: "button", title: `${word} (${key})`, "data-key": key, onclick: toggle };
    return [correct, html("button", attributes, sign(correct ? "passed" : "failed"), word)];
  };
  const buttons = new Map([button(true, "Right", "r"), button(false, "Wrong", "w")]);
  const refresh = () =>
    buttons.forEach((each, correct) => each.setAttribute("aria-pressed", marks.get(id) === correct));
  refresh();
  return html("div", { class: "chips", role: "group", "aria-label": "Mark" }, "Is this output right?", [
    ...buttons.values(),
  ]);
}

function estimateText(estimate) {
  return estimate ? [percent(estimate.value), " ", hint(percentRange(estimate.interval))] : "–";
}

export async function showMarks(element, run) {
  const { right, wrong, agreement } = await run.marks();
  if (!right && !wrong) {
    return put(element, emptyState("No marks yet", "Open a case and say whether its output is right."));
  }
  const rows = agreement.map((each) => [
    each.name,
    count(each.count),
    estimateText(each.agreement),
    figure(each.kappa),
    estimateText(each.falsePass),
    estimateText(each.falseFail),
  ]);
  const download = (name, label) =>
    html("a", { class: "button", href: `api/${run.path}/${name}`, download: name }, label);
  return put(
    element,
    card(
      "How far the checks agree with you",
      `${plural(right + wrong, "output")} marked: ${count(right)} right, ${count(wrong)} wrong. Intervals are 95%.`,
      table(["Check", "Marked", "Agreement", "Kappa", "Passes wrong outputs", "Fails right outputs"], rows, {
        class: "plain",
      }),
      html("p", { class: "actions" }, download("controls.yaml", "Export as controls")),
    ),
  );
}

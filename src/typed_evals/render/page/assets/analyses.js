// What a run's report evaluators found.
import { card, html, table } from "./dom.js";
import { count, figure } from "./format.js";
import { ticksFor, xyPlot } from "./plots.js";
import { valueBlock } from "./values.js";

const cellText = (value) =>
  typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: 12 }) : String(value ?? "–");

function confusionMatrix({ class_labels: labels, matrix }) {
  const rows = matrix.map((line, row) => {
    const total = line.reduce((sum, each) => sum + each, 0) || 1;
    const cell = (size, column) =>
      html(
        "span",
        { class: row === column ? "heat diagonal" : "heat", style: { "--share": size / total } },
        count(size),
      );
    return [labels[row], ...line.map(cell)];
  });
  return table(["Expected ↓ Predicted →", ...labels], rows, {
    class: "plain matrix",
    style: { "--classes": labels.length },
  });
}

function axisFor(label, range, values) {
  const extreme = (pick) => values.reduce((found, value) => pick(found, value), values[0] ?? 0);
  return { label, ticks: ticksFor(...(range ?? [extreme(Math.min), extreme(Math.max)])), text: figure };
}

function linePlot({ x_label, y_label, x_range, y_range, curves }) {
  const points = curves.flatMap((curve) => curve.points);
  return xyPlot({
    x: axisFor(
      x_label,
      x_range,
      points.map(({ x }) => x),
    ),
    y: axisFor(
      y_label,
      y_range,
      points.map(({ y }) => y),
    ),
    series: curves.map((curve) => ({ ...curve, line: true, dashed: curve.style === "dashed" })),
  });
}

function precisionRecall({ curves }) {
  const asLine = ({ name, auc, points }) => ({
    name: typeof auc === "number" ? `${name} (area ${figure(auc)})` : name,
    points: points.map(({ recall, precision }) => ({ x: recall, y: precision })),
  });
  return linePlot({
    x_label: "Recall",
    y_label: "Precision",
    x_range: [0, 1],
    y_range: [0, 1],
    curves: curves.map(asLine),
  });
}

const DRAWINGS = new Map([
  ["confusion_matrix", confusionMatrix],
  ["line_plot", linePlot],
  ["precision_recall", precisionRecall],
  [
    "table",
    ({ columns, rows }) =>
      table(
        columns,
        rows.map((row) => row.map(cellText)),
        { class: "plain" },
      ),
  ],
  [
    "scalar",
    ({ value, unit }) =>
      html("p", { class: "rate" }, html("strong", null, Number.isInteger(value) ? count(value) : figure(value)), unit),
  ],
]);

export function analysisCard({ type, title, description, variant, error, data }) {
  const draw = DRAWINGS.get(type) ?? (() => valueBlock({ json: JSON.stringify(data) }));
  const hint = [variant, description].filter(Boolean).join(" · ");
  return card(title, hint, error ? html("p", { class: "problem" }, error) : draw(data));
}

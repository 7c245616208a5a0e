// Charts in general. Series differ in marker and dash as well as colour, and every figure is also there as text.
import { html, svg } from "./dom.js";
import { asPercent, count, figure } from "./format.js";

const MARKERS = [
  "M-4.5,0a4.5,4.5 0 1,0 9,0a4.5,4.5 0 1,0 -9,0",
  "M-4,-4h8v8h-8z",
  "M0,-5.5L5,4H-5z",
  "M0,-5.5L5.5,0L0,5.5L-5.5,0z",
  "M0,5.5L5,-4H-5z",
  "M-5,-1.8h3.2v-3.2h3.6v3.2h3.2v3.6h-3.2v3.2h-3.6v-3.2h-3.2z",
];
const DASHES = ["none", "7 4", "2 4", "10 4 2 4", "12 6", "4 4"];
const MARGIN = { left: 56, right: 24, top: 12, bottom: 44 };

export const seriesClass = (index) => `series-${index % MARKERS.length}`;
const asShare = (value, [low, high]) => (value - low) / (high - low || 1);

export function marker(index) {
  const path = svg("path", { class: "marker", d: MARKERS[index % MARKERS.length] });
  return svg("svg", { class: `symbol ${seriesClass(index)}`, viewBox: "-6 -6 12 12", "aria-hidden": "true" }, path);
}

/** Round values that span the range, in about four steps. */
export function ticksFor(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((each) => each * power >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9);
  const steps = Math.max(Math.ceil(high / step - 1e-9) - first, 1);
  return Array.from({ length: steps + 1 }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

/** Rows of `{label, series, value, interval, text}` on one scale. */
export function intervalPlot(rows, ticks, tickText) {
  const at = (value) => asShare(value, [ticks[0], ticks.at(-1)]);
  const guides = () =>
    ticks.map((tick) =>
      html("i", { class: tick === 0 ? "guide zero" : "guide", style: { left: asPercent(at(tick)) } }),
    );
  const lines = rows.map(({ label, series, value, interval, text }) => {
    const marks = interval && [
      html("span", {
        class: "whisker",
        style: { left: asPercent(at(interval[0])), right: asPercent(1 - at(interval[1])) },
      }),
      html("span", { class: "point", style: { left: asPercent(at(value)) } }, marker(series)),
    ];
    return [
      html("span", { class: "label", title: label }, label),
      html("span", { class: `track ${seriesClass(series)}` }, guides(), marks),
      html("span", { class: "reading" }, text),
    ];
  });
  const labels = ticks.map((tick) => html("span", { style: { left: asPercent(at(tick)) } }, tickText(tick)));
  return html("div", { class: "intervals" }, lines, html("span", { class: "axis", "aria-hidden": "true" }, labels));
}

export function histogram(bins, [low, high], tallest, series) {
  const edge = (index) => figure(low + ((high - low) * index) / bins.length);
  const labels = bins.map((size, index) => `${edge(index)} to ${edge(index + 1)}: ${count(size)}`);
  const bars = bins.map((size, index) =>
    html("span", { title: labels[index], class: size > 0 && "filled", style: { height: asPercent(size / tallest) } }),
  );
  return html(
    "span",
    { class: `histogram ${seriesClass(series)}`, role: "img", "aria-label": labels.join("; ") },
    bars,
  );
}

function linePath(points, step) {
  const moves = points.map(([x, y], index) => {
    if (!index) return `M${x},${y}`;
    const middle = (x + points[index - 1][0]) / 2;
    return { start: `V${y}H${x}`, middle: `H${middle}V${y}H${x}`, end: `H${x}V${y}` }[step] ?? `L${x},${y}`;
  });
  return moves.join("");
}

/**
 * Each axis is `{label, ticks, text, range?}`. Each series is `{name, points, line?, step?, dashed?, markers?}`,
 * and each of its points `{x, y, interval?, title?, href?}`.
 */
export function xyPlot({ x, y, series, width = 560, height = 280 }) {
  const rangeOf = ({ range, ticks }) => range ?? [ticks[0], ticks.at(-1)];
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const across = (value) => MARGIN.left + asShare(value, rangeOf(x)) * (right - MARGIN.left);
  const up = (value) => bottom - asShare(value, rangeOf(y)) * (bottom - MARGIN.top);
  const frame = [
    y.ticks.map((tick) => [
      svg("path", { class: "guide", d: `M${MARGIN.left},${up(tick)}H${right}` }),
      svg("text", { x: MARGIN.left - 8, y: up(tick) + 4, "text-anchor": "end" }, y.text(tick)),
    ]),
    x.ticks.map((tick) => svg("text", { x: across(tick), y: bottom + 18, "text-anchor": "middle" }, x.text(tick))),
    svg("text", { x: (MARGIN.left + right) / 2, y: height - 4, "text-anchor": "middle" }, x.label),
    svg("text", { transform: `translate(10,${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, y.label),
  ];
  const drawn = series.map(({ points, line, step, dashed, markers }, index) => {
    const places = points.map((point) => [across(point.x), up(point.y)]);
    const dash = dashed ? "5 5" : DASHES[index % DASHES.length];
    const dots = (markers ? points : []).map(({ interval, title, href }, at) => {
      const whisker =
        interval && svg("path", { class: "whisker", d: `M${places[at][0]},${up(interval[0])}V${up(interval[1])}` });
      const dot = svg("path", {
        class: "marker",
        d: MARKERS[index % MARKERS.length],
        transform: `translate(${places[at]})`,
      });
      return svg(href ? "a" : "g", { href }, svg("title", null, title), whisker, dot);
    });
    const path = line ? svg("path", { class: "line", d: linePath(places, step), "stroke-dasharray": dash }) : null;
    return svg("g", { class: seriesClass(index) }, path, dots);
  });
  const key = series.map(({ name, line, dashed }, index) => {
    const sample = svg("path", {
      class: "line",
      d: "M0,6H26",
      "stroke-dasharray": dashed ? "5 5" : DASHES[index % DASHES.length],
    });
    const symbol = line
      ? svg("svg", { class: `stroke ${seriesClass(index)}`, viewBox: "0 0 26 12" }, sample)
      : marker(index);
    return html("li", null, symbol, name);
  });
  const attributes = {
    class: "xy",
    viewBox: `0 0 ${width} ${height}`,
    role: "group",
    "aria-label": `${y.label} by ${x.label}`,
  };
  return html(
    "figure",
    null,
    svg("svg", attributes, frame, drawn),
    series.some(({ name }) => name) && html("ul", { class: "legend" }, key),
  );
}

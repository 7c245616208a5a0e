// The "Charts" tab.
import { analysisCard } from "./analyses.js";
import { changePlot } from "./comparison.js";
import { card, html, put, table } from "./dom.js";
import { count, dollars, figure, percent, percentRange, rateText, seconds, wholePercent } from "./format.js";
import { histogram, intervalPlot, marker, ticksFor, xyPlot } from "./plots.js";

const MOST_IN_A_COLUMN = 4;

export const RATE_AXIS = { label: "Pass rate", ticks: ticksFor(0, 1), text: wholePercent };

function passRates(variants) {
  const rows = variants.map((variant, series) => ({
    label: variant.name,
    series,
    value: variant.rate,
    interval: variant.interval,
    text: [html("strong", null, rateText(variant)), variant.interval ? ` (${percentRange(variant.interval)})` : null],
  }));
  return card(
    "Pass rate",
    "With 95% intervals, on the graded results.",
    intervalPlot(rows, RATE_AXIS.ticks, wholePercent),
  );
}

function differencesCard(differences) {
  if (!differences.length) return null;
  const hint = "Paired by case. A variant is better or worse only if its interval leaves out zero.";
  return card(`Against ${differences[0].against}`, hint, changePlot(differences, 1));
}

/** Against cost where it is known for each variant, and else against latency. */
function tradeOff(variants) {
  const graded = variants.filter((variant) => variant.interval);
  const hasCosts = graded.every((variant) => variant.cost);
  const [field, name, text] = hasCosts ? ["cost", "cost", dollars] : ["latency", "latency", seconds];
  const dearest = Math.max(...graded.map((variant) => variant[field]?.p50 ?? 0));
  if (!graded.length || (!hasCosts && (graded.length < 2 || dearest < 0.001))) return null;
  const series = variants.map((variant) => {
    const x = variant[field]?.p50;
    const title = variant.interval && x !== undefined && `${variant.name}: ${percent(variant.rate)} at ${text(x)}`;
    return {
      name: variant.name,
      markers: true,
      points: title ? [{ x, y: variant.rate, interval: variant.interval, title }] : [],
    };
  });
  const x = {
    label: `Median ${name} of a result`,
    ticks: ticksFor(0, dearest * 1.1),
    text: (tick) => (tick ? text(tick) : "0"),
  };
  return card(`Quality against ${name}`, "The best are at the top left.", xyPlot({ x, y: RATE_AXIS, series }));
}

function spendCard(variants) {
  const cost = (usage) => usage.cost !== undefined && `${usage.unpriced ? "≥ " : ""}${dollars(usage.cost)}`;
  const tokens = (number) => number !== undefined && count(number);
  const columns = Object.entries({
    "Median time": ({ latency }) => latency && seconds(latency.p50),
    "95th percentile": ({ latency }) => latency && seconds(latency.p95),
    "Tokens in": ({ usage }) => tokens(usage.input_tokens),
    "Tokens out": ({ usage }) => tokens(usage.output_tokens),
    Cost: ({ usage }) => cost(usage),
    "Judge's cost": ({ judgeUsage }) => cost(judgeUsage),
    "Cache hits": ({ usage }) => tokens(usage.cache_hits),
    "Flaky cases": ({ flaky }) => flaky !== null && count(flaky),
  }).filter(([, read]) => variants.some(read));
  const rows = variants.map((variant) => [variant.name, ...columns.map(([, read]) => read(variant) || "–")]);
  return card("Time and spend", null, table(["Variant", ...columns.map(([name]) => name)], rows, { class: "plain" }));
}

function meanReading(mean) {
  const interval = mean?.interval.every(Number.isFinite) ? ` (${mean.interval.map(figure).join("–")})` : null;
  return html("span", { class: "reading" }, html("strong", null, figure(mean?.value)), interval);
}

function meansCard(scores, variants) {
  if (!scores.length) return null;
  const rows = scores.map(({ name, low, high, series }) => {
    const cells = variants.map((variant) => {
      const mean = series.find((each) => each.variant === variant.name)?.mean;
      const share = mean ? (mean.value - low) / (high - low) : 0;
      return html("span", { class: "heat", style: { "--share": share } }, meanReading(mean));
    });
    return [name, ...cells];
  });
  const headings = ["Check", ...variants.map(({ name }) => name)];
  const attributes = { class: "plain matrix means", style: { "--classes": variants.length } };
  return card("Mean scores", "With 95% intervals. A plain pass scores 1.", table(headings, rows, attributes));
}

function scoreCard({ name, low, high, series }, variants) {
  const tallest = Math.max(...series.flatMap(({ bins }) => bins));
  const rows = series.map(({ variant, mean, bins }) => {
    const index = variants.findIndex((each) => each.name === variant);
    return [
      html("span", { class: "label", title: variant }, marker(index), variant),
      histogram(bins, [low, high], tallest, index),
      meanReading(mean),
    ];
  });
  const ends = html(
    "span",
    { class: "ends", "aria-hidden": "true" },
    [low, high].map((end) => html("span", null, figure(end))),
  );
  return card(
    name,
    "How its scores are spread, and their mean with a 95% interval.",
    html("div", { class: "intervals" }, rows, ends),
  );
}

export function showCharts(element, overview, charts) {
  const variants = overview.variants.map((variant, index) => ({ ...variant, ...charts.variants[index] }));
  const cards = [
    passRates(variants),
    differencesCard(charts.differences),
    tradeOff(variants),
    spendCard(variants),
    meansCard(charts.scores, variants),
    charts.scores.filter(({ hasSpread }) => hasSpread).map((score) => scoreCard(score, variants)),
    charts.analyses.map(analysisCard),
  ];
  put(element, html("div", { class: variants.length > MOST_IN_A_COLUMN ? "cards wide" : "cards" }, cards));
}

// Where a run's data comes from: the page itself in a report, and the server in the viewer.
import { valueText } from "./values.js";

// The details are the bulk of a report, and come after the script: the grid can be used while they are being read.
const PAGE_IS_READ = new Promise((resolve) =>
  document.readyState === "loading" ? addEventListener("DOMContentLoaded", resolve) : resolve(),
);
const LONGEST_STRETCH = 10;

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** The elements of one kind that `document.py` wrote into a report. */
export const embedded = (kind) => [...document.querySelectorAll(`script[data-kind=${kind}]`)];
export const dataIn = (element) => JSON.parse(element.textContent);

function reasonsOf(checks = []) {
  return checks.flatMap((check) => [check.reason, ...reasonsOf(check.children)]);
}

function searchableText({ inputs, output, expected, raw, metadata, prompt, error, checks }) {
  const values = [inputs, output, expected, raw, metadata, prompt, error?.message, ...reasonsOf(checks)];
  const texts = values.filter(Boolean).map((value) => value.json ?? valueText(value));
  return texts.join("\n").toLowerCase();
}

/** The text of each result, read in short stretches between which the page answers the user. */
async function readTexts() {
  await PAGE_IS_READ;
  const texts = [];
  let since = -Infinity;
  for (const element of embedded("details")) {
    if (performance.now() - since > LONGEST_STRETCH) since = await pause(0).then(() => performance.now());
    for (const [id, detail] of dataIn(element)) texts[id] = searchableText(detail);
  }
  return texts;
}

/** The details of one result, from the elements of a kind. Each says at which id it starts. */
export async function embeddedDetail(kind, id) {
  await PAGE_IS_READ;
  const element = embedded(kind).findLast(({ dataset }) => Number(dataset.start) <= id);
  return new Map(dataIn(element)).get(id);
}

/** The run that was written into the page. */
export class EmbeddedRun {
  #data;
  #texts = readTexts();

  constructor(data) {
    this.#data = data;
  }

  overview = async () => this.#data.overview;
  charts = async () => this.#data.charts;
  rows = async () => ({ rows: embedded("rows").flatMap(dataIn), next: null });
  detail = (id) => embeddedDetail("details", id);
  search = async (text) => (await this.#texts).flatMap((each, id) => (each.includes(text) ? id : []));
}

export async function ask(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The viewer has stopped. Start it again with `typed-evals view`, and reload this page.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** A run in the store, which can still change and whose outputs can be marked. */
export class StoredRun {
  isStored = true;

  constructor(id) {
    this.path = `runs/${encodeURIComponent(id)}`;
  }

  overview = () => ask(this.path);
  pulse = () => ask(`${this.path}/pulse`);
  charts = () => ask(`${this.path}/charts`);
  rows = (start, count) => ask(`${this.path}/rows?start=${start}&count=${count}`);
  detail = (id) => ask(`${this.path}/results/${id}`);
  search = (text) => ask(`${this.path}/search?${new URLSearchParams({ text })}`);
  comparison = (baseline) => ask(`${this.path}/comparison?${new URLSearchParams({ baseline })}`);
  marks = () => ask(`${this.path}/marks`);

  mark(id, correct) {
    const request = {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ correct }),
    };
    return ask(`${this.path}/results/${id}/mark`, request);
  }
}

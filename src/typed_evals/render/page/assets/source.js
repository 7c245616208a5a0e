// Where a run's data comes from: the page itself in a report, and the server in the viewer.

// The details are the bulk of a report, and come after the script: the grid can be used while they are being read.
const PAGE_IS_READ = new Promise((resolve) =>
  document.readyState === "loading" ? addEventListener("DOMContentLoaded", resolve) : resolve(),
);

const textOf = (value) => value?.json ?? value ?? "";

function reasonsOf(checks = []) {
  return checks.flatMap((check) => [check.reason, ...reasonsOf(check.children)]);
}

/** A run that was written into the page. Its details are one line of JSON each, parsed when they are wanted. */
export class EmbeddedRun {
  #data;
  #detailsId;
  #lines;
  #texts;

  constructor(data, detailsId) {
    this.#data = data;
    this.#detailsId = detailsId;
  }

  async #details() {
    await PAGE_IS_READ;
    return (this.#lines ??= document.getElementById(this.#detailsId).textContent.split("\n"));
  }

  overview = async () => this.#data.overview;
  charts = async () => this.#data.charts;
  rows = async () => ({ rows: this.#data.rows, next: null });
  detail = async (id) => JSON.parse((await this.#details())[id]);

  async search(text) {
    this.#texts ??= (await this.#details()).filter(Boolean).map((line) => {
      const { inputs, output, expected, raw, metadata, prompt = [], error, checks } = JSON.parse(line);
      const values = [inputs, output, expected, raw, metadata, error?.message, ...reasonsOf(checks)];
      return [...values, ...prompt.map((message) => message.content)].map(textOf).join("\n").toLowerCase();
    });
    return this.#texts.flatMap((each, id) => (each.includes(text) ? [id] : []));
  }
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

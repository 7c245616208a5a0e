// The results of a run, gathered by case, and the filters and orders that apply to them.
import { STATUSES } from "./format.js";

const URGENCY = Object.fromEntries(Object.keys(STATUSES).map((status, index) => [status, index]));
const MOST_FACETS = 200;
const BY_NAME = new Intl.Collator(undefined, { numeric: true });

/** Reads the array that `rows.py` writes. */
export function readRow(row) {
  return {
    id: row[0],
    name: row[1],
    variant: row[2],
    repeat: row[3],
    status: row[4],
    kind: row[5],
    score: row[6],
    duration: row[7],
    cost: row[8],
    inputs: row[9],
    output: row[10],
    expected: row[11],
    reason: row[12],
    checks: row[13],
    labels: row[14],
  };
}

export function mostUrgent(results) {
  return results.reduce((found, result) => (URGENCY[result.status] < URGENCY[found.status] ? result : found));
}

/** Each order ranks a case by the least `key` among its matching results. Ties stay in dataset order. */
export const ORDERS = {
  urgency: { label: "Problems first", key: (result) => URGENCY[result.status] },
  dataset: { label: "Dataset order" },
  name: { label: "Name" },
  low: { label: "Lowest score", key: (result) => result.score },
  high: { label: "Highest score", key: (result) => (result.score === null ? null : -result.score) },
  slow: { label: "Slowest", key: (result) => -result.duration },
  costly: { label: "Most costly", key: (result) => (result.cost === null ? null : -result.cost) },
};

/** Filters on a case as a whole, or on what the user has said of it. */
export const SUBSETS = {
  disagree: {
    label: "Variants disagree",
    holds: (results) => differ(results, (a, b) => a.variant !== b.variant && a.repeat === b.repeat),
  },
  flaky: { label: "Flaky", holds: (results) => differ(results, (a, b) => a.variant === b.variant) },
  marked: { label: "Marked", holds: (results, marks) => results.some((result) => marks.has(result.id)) },
  unmarked: { label: "Not marked", holds: (results, marks) => !results.some((result) => marks.has(result.id)) },
};

function differ(results, arePaired) {
  return results.some((a) => a.status === "passed" && results.some((b) => b.status === "failed" && arePaired(a, b)));
}

export class Results {
  cases = [];
  size = 0;
  kinds = new Set();
  checks = new Set();
  /** For each metadata key, its labels. */
  labels = new Map();
  /** By result id, whether the user called the output right. */
  marks = new Map();
  #byName = new Map();
  #byId = [];

  /** A row takes the place of an earlier one with its id: an output is stored first, and graded later. */
  add(rows) {
    for (const row of rows) {
      const result = readRow(row);
      this.#noteFacets(result);
      const earlier = this.#byId[result.id];
      if (earlier) {
        Object.assign(earlier, result);
        continue;
      }
      this.#byId[result.id] = result;
      this.size += 1;
      const known = this.#byName.get(result.name);
      if (known) {
        known.results.push(result);
      } else {
        const added = { name: result.name, id: result.id, results: [result] };
        this.#byName.set(result.name, added);
        this.cases.push(added);
      }
    }
    this.cases.sort((a, b) => a.id - b.id);
  }

  clear() {
    this.cases = [];
    this.size = 0;
    this.marks.clear();
    this.#byName.clear();
    this.#byId = [];
  }

  find(id) {
    return id ? this.#byId[Number(id)] : undefined;
  }

  /** The first id whose result a run in progress may yet write or change. */
  firstUnsettled() {
    const found = this.#byId.findIndex((result) => !result || result.status === "not_run");
    return found < 0 ? this.#byId.length : found;
  }

  #noteFacets({ kind, checks, labels }) {
    if (kind) this.kinds.add(kind);
    for (const name in checks) if (this.checks.size < MOST_FACETS) this.checks.add(name);
    for (const key in labels) {
      if (!this.labels.has(key) && this.labels.size < MOST_FACETS) this.labels.set(key, new Set());
      const known = this.labels.get(key);
      for (const label of labels[key]) if (known?.size < MOST_FACETS) known.add(label);
    }
  }

  /**
   * The cases that have a matching result, in order; whether a result `matches`; and how many results each status
   * would leave. `deepHits` holds the ids whose text matches beyond what their rows show.
   */
  select(filters, deepHits) {
    const matchesButForStatus = matcherFor(filters, deepHits);
    const hasStatus = (result) => !filters.status || result.status === filters.status;
    const subset = SUBSETS[filters.only];
    const { key = () => 0 } = ORDERS[filters.sort] ?? ORDERS.urgency;
    const counts = { passed: 0, failed: 0, error: 0, unchecked: 0, not_run: 0 };
    const byRank = new Map();
    for (const each of this.cases) {
      if (subset && !subset.holds(each.results, this.marks)) continue;
      let rank = Infinity;
      for (const result of each.results) {
        if (!matchesButForStatus(result)) continue;
        counts[result.status] += 1;
        if (hasStatus(result)) rank = Math.min(rank, key(result) ?? Number.MAX_VALUE);
      }
      if (rank < Infinity) (byRank.get(rank) ?? byRank.set(rank, []).get(rank)).push(each);
    }
    // Sorting bare numbers is several times quicker than sorting the cases with a function.
    const cases = [];
    for (const rank of Float64Array.from(byRank.keys()).sort()) for (const each of byRank.get(rank)) cases.push(each);
    if (filters.sort === "name") cases.sort((a, b) => BY_NAME.compare(a.name, b.name));
    return { cases, counts, matches: (result) => hasStatus(result) && matchesButForStatus(result) };
  }
}

function matcherFor({ q, variant, kind, check, key, label }, deepHits) {
  const words = q.trim() && new RegExp(q.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const has = (text) => text !== null && words.test(text);
  const hasWords = (result) =>
    has(result.name) || has(result.inputs) || has(result.output) || has(result.expected) || has(result.reason);
  const hasLabel = ({ labels }) => labels && Object.hasOwn(labels, key) && (!label || labels[key].includes(label));
  return (result) =>
    (!variant || result.variant === variant) &&
    (!kind || result.kind === kind) &&
    (!check || result.checks[check] === "failed" || result.checks[check] === "error") &&
    (!key || hasLabel(result)) &&
    (!words || deepHits.has(result.id) || hasWords(result));
}

// The "Cases" tab: joins the toolbar, the grid and the drawer.
import { amendAddress, readAddress } from "./address.js";
import { emptyState, html } from "./dom.js";
import { browse } from "./drawer.js";
import { count, plural } from "./format.js";
import { Grid } from "./grid.js";
import { FILTERS, Toolbar } from "./toolbar.js";

const TYPING_PAUSE = 150;

export class CasesTab {
  #run;
  #results;
  #overview;
  #filters;
  #grid = new Grid();
  #toolbar = new Toolbar((changes) => this.#change(changes));
  #deepHits = new Set();
  #searchTimer;
  #isLoading = true;
  #wantedResult;

  constructor(run, results, overview) {
    const address = readAddress();
    this.#run = run;
    this.#results = results;
    this.#overview = overview;
    this.#filters = Object.fromEntries([...FILTERS, "sort"].map((name) => [name, address[name] ?? ""]));
    this.#wantedResult = address.result;
    this.element = html("div", null, this.#toolbar.element, this.#grid.element);
  }

  /** Call it whenever results have come in. */
  update(overview, { isLoading }) {
    this.#overview = overview;
    this.#isLoading = isLoading;
    const cases = this.#draw({ keepPage: true });
    if (isLoading) return;
    this.#searchDeeply();
    const index = cases.findIndex((each) => each.results === this.#results.caseOf(this.#wantedResult)?.results);
    if (index >= 0) this.#open(cases, index, cases[index].results.find(({ id }) => id === Number(this.#wantedResult)));
    this.#wantedResult = undefined;
  }

  #change(changes) {
    Object.assign(this.#filters, changes);
    amendAddress(changes);
    if ("q" in changes) {
      this.#deepHits = new Set();
      this.#searchDeeply();
    }
    this.#draw();
  }

  /** Rows hold only the start of each text. Their matches show at once, and the rest join them a moment later. */
  #searchDeeply() {
    const asked = this.#filters.q;
    clearTimeout(this.#searchTimer);
    this.#searchTimer = undefined;
    if (!asked.trim()) return;
    this.#searchTimer = setTimeout(async () => {
      const hits = await this.#run.search(asked.trim().toLowerCase());
      if (asked !== this.#filters.q) return;
      this.#deepHits = new Set(hits);
      this.#searchTimer = undefined;
      this.#draw({ keepPage: true });
    }, TYPING_PAUSE);
  }

  #entry({ name, results, matching }) {
    const column = (label) => ({
      label,
      run: this.#run,
      marks: this.#results.marks,
      results: results.filter(({ variant }) => variant === label).sort((a, b) => a.repeat - b.repeat),
    });
    return { name, matching, columns: this.#shownVariants().map(column) };
  }

  #shownVariants() {
    return this.#filters.variant ? [this.#filters.variant] : this.#overview.variants.map(({ name }) => name);
  }

  #open(cases, index, result) {
    browse({
      total: cases.length,
      entryAt: (at) => this.#entry(cases[at]),
      index,
      result,
      onShow: (shown) => amendAddress({ result: shown.id }),
      onClose: (at) => {
        amendAddress({ result: "" });
        this.#draw({ keepPage: true });
        this.#grid.reveal(at);
      },
    });
  }

  #draw(options) {
    const { variants, repeat, written } = this.#overview;
    const results = this.#results;
    const { cases, counts } = results.select(this.#filters, this.#deepHits);
    const all = plural(results.cases.length, "case");
    const waitingFor = this.#isLoading
      ? `loading ${count(results.size)} of ${count(written)}…`
      : this.#searchTimer && "searching…";
    const tally = [cases.length === results.cases.length ? all : `${count(cases.length)} of ${all}`, waitingFor];
    const subsets = [variants.length > 1 && "disagree", repeat > 1 && "flaky"];
    this.#toolbar.update({
      filters: this.#filters,
      results,
      counts,
      variants: variants.map(({ name }) => name),
      subsets: [...subsets, ...(this.#run.isStored ? ["marked", "unmarked"] : [])].filter(Boolean),
      tally: tally.filter(Boolean).join(" · "),
    });
    const whenEmpty = results.size
      ? emptyState("No case matches", "Try other words, or clear the filters.")
      : emptyState("No results", this.#overview.running ? "They will appear here as they come." : "This run has none.");
    const entryAt = (index) => this.#entry(cases[index]);
    const open = (index, result) => this.#open(cases, index, result);
    const headings = this.#shownVariants();
    this.#grid.show({ headings, total: cases.length, entryAt, open, whenEmpty: waitingFor ? null : whenEmpty }, options);
    return cases;
  }
}

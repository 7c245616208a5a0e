// The "Cases" tab: joins the toolbar, the grid and the drawer.
import { amendAddress, readAddress } from "./address.js";
import { emptyState, html } from "./dom.js";
import { browse } from "./drawer.js";
import { count, plural } from "./format.js";
import { Grid } from "./grid.js";
import { FILTERS, Toolbar } from "./toolbar.js";

// The server reads the whole run for a search, so it is not asked at each key.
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
  /** The result that the address names, until it has come in and been opened. */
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
    if (!isLoading) this.#searchDeeply();
    this.#draw({ keepPage: true });
  }

  #change(changes) {
    Object.assign(this.#filters, changes);
    this.#wantedResult = undefined;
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
    this.#searchTimer = setTimeout(
      async () => {
        const hits = await this.#run.search(asked.trim().toLowerCase());
        if (asked !== this.#filters.q) return;
        this.#deepHits = new Set(hits);
        this.#searchTimer = undefined;
        this.#draw({ keepPage: true });
      },
      this.#run.isStored ? TYPING_PAUSE : 0,
    );
  }

  #entry({ name, results }, matches) {
    const column = (label) => ({
      label,
      run: this.#run,
      marks: this.#results.marks,
      results: results.filter(({ variant }) => variant === label).sort((a, b) => a.repeat - b.repeat),
    });
    return { name, matching: results.filter(matches), columns: this.#shownVariants().map(column) };
  }

  #shownVariants() {
    return this.#filters.variant ? [this.#filters.variant] : this.#overview.variants.map(({ name }) => name);
  }

  #open(listing, index, result) {
    this.#wantedResult = undefined;
    browse({
      ...listing,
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
    const { cases, counts, matches } = results.select(this.#filters, this.#deepHits);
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
    const listing = { total: cases.length, entryAt: (index) => this.#entry(cases[index], matches) };
    const open = (index, result) => this.#open(listing, index, result);
    const headings = this.#shownVariants();
    this.#grid.show({ ...listing, headings, open, whenEmpty: waitingFor ? null : whenEmpty }, options);
    const wanted = results.find(this.#wantedResult);
    const index = wanted ? cases.findIndex(({ name }) => name === wanted.name) : -1;
    if (index >= 0) open(index, wanted);
  }
}

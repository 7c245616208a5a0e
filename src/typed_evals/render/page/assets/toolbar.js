// The search box, filters and order above the grid.
import { html, put } from "./dom.js";
import { RESULT_STATUSES, STATUSES, count, sign } from "./format.js";
import { ORDERS, SUBSETS } from "./results.js";

export const FILTERS = ["q", "status", "variant", "kind", "check", "key", "label", "only"];

const asOptions = (values) => Array.from(values, (value) => [value, value]);

/** Its controls are made once and then only updated, so that they keep the focus while a run is loading. */
export class Toolbar {
  #selects = new Map();
  #chips = new Map();

  constructor(change) {
    this.search = html("input", {
      type: "search",
      placeholder: "Search inputs, outputs and reasons",
      "aria-label": "Search",
      "aria-keyshortcuts": "/",
      oninput: () => change({ q: this.search.value }),
    });
    const chips = ["", ...RESULT_STATUSES].map((status) => {
      const chip = html("button", { class: "chip", type: "button", onclick: () => change({ status }) });
      this.#chips.set(status, chip);
      return chip;
    });
    const select = (name, label) => {
      const dependent = name === "key" ? { label: "" } : {};
      const element = html("select", {
        "aria-label": label,
        onchange: () => change({ [name]: element.value, ...dependent }),
      });
      this.#selects.set(name, { element, options: "" });
      return element;
    };
    const selects = [
      select("variant", "Variant"),
      select("kind", "Failure kind"),
      select("check", "Failed check"),
      select("key", "Metadata"),
      select("label", "Metadata value"),
      select("only", "Cases"),
    ];
    const cleared = Object.fromEntries(FILTERS.map((name) => [name, ""]));
    this.clear = html("button", { class: "link", type: "button", onclick: () => change(cleared) }, "Clear filters");
    this.tally = html("span", { class: "hint tally", role: "status" });
    this.element = html(
      "div",
      { class: "toolbar" },
      html("div", null, html("div", { class: "chips", role: "group", "aria-label": "Status" }, chips), this.search),
      html("div", null, selects, this.clear, this.tally, select("sort", "Sort")),
    );
  }

  update({ filters, results, counts, variants, subsets, tally }) {
    if (this.search.value !== filters.q) this.search.value = filters.q;
    const total = Object.values(counts).reduce((sum, each) => sum + each);
    for (const [status, chip] of this.#chips) {
      const label = status ? [sign(status), STATUSES[status].word] : "All";
      put(chip, label, html("span", { class: "number" }, count(status ? counts[status] : total)));
      chip.setAttribute("aria-pressed", filters.status === status);
      chip.hidden = !["", "passed", "failed", filters.status].includes(status) && !counts[status];
    }
    const offer = (name, ...choices) => this.#offer(name, filters[name], ...choices);
    offer("variant", "All variants", variants.length > 1 ? asOptions(variants) : []);
    offer("kind", "Any failure kind", asOptions(results.kinds));
    offer(
      "check",
      "Any check",
      Array.from(results.checks, (name) => [name, `Failed: ${name}`]),
    );
    offer("key", "Any metadata", asOptions(results.labels.keys()));
    offer("label", "Any value", asOptions([...(results.labels.get(filters.key) ?? [])].filter(Boolean).sort()));
    offer(
      "only",
      "All cases",
      subsets.map((name) => [name, SUBSETS[name].label]),
    );
    offer(
      "sort",
      ORDERS.urgency.label,
      Object.entries(ORDERS)
        .slice(1)
        .map(([name, { label }]) => [name, label]),
    );
    this.clear.hidden = !FILTERS.some((name) => filters[name]);
    this.tally.textContent = tally;
  }

  #offer(name, chosen, whenUnset, options) {
    const select = this.#selects.get(name);
    const offered = JSON.stringify(options);
    if (offered !== select.options) {
      select.options = offered;
      put(
        select.element,
        [["", whenUnset], ...options].map(([value, text]) => html("option", { value }, text)),
      );
    }
    select.element.value = chosen;
    select.element.hidden = !options.length;
    select.element.classList.toggle("is-set", Boolean(chosen));
  }
}

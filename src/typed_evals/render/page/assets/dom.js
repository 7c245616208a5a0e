// Builds elements. Every string becomes a text node, so nothing that a user wrote is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content security policy refuses a style attribute, but not its properties.
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return children.length ? put(element, children) : element;
}

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children. Lists are flattened, and `null` and `false` are left out. */
export function put(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

export function table(headings, rows, attributes) {
  const head = html(
    "tr",
    null,
    headings.map((heading) => html("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    html(
      "tr",
      null,
      cells.map((cell) => html("td", null, cell)),
    ),
  );
  const built = html("table", attributes, html("thead", null, head), html("tbody", null, body));
  return html("div", { class: "scroller" }, built);
}

export function card(title, caption, ...children) {
  const heading = html("header", null, html("h2", null, title), caption ? html("p", { class: "hint" }, caption) : null);
  return html("section", { class: "card" }, heading, children);
}

export function folded(label, ...children) {
  return html("details", null, html("summary", null, label), children);
}

export function emptyState(title, ...advice) {
  return html("div", { class: "empty" }, html("strong", null, title), html("p", null, advice));
}

export function isTyping(event) {
  return event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea");
}

"use strict";
// The code that all pages share. A report's text is inserted only as text nodes and attribute
// values, never as HTML.
const getElement = (id) => document.getElementById(id);
const report = JSON.parse(getElement("data").textContent);

const ITEMS_PER_PAGE = 25;
const MAX_ALTERNATIVES = 4;

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function createHtml(tag, attributes, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

function createPanel(label, ...children) {
  return createHtml("div", {}, createHtml("small", {}, label), ...children);
}

function formatCheckName(check) {
  return check.replaceAll("_", " ");
}

function describeTerm(term) {
  const reviewFlags = term.check.length ? `; check: ${term.check.join(", ")}` : "";
  const alternatives = term.alternatives.slice(0, MAX_ALTERNATIVES).join(" · ");
  const details = `${term.origin}, ${term.confidence.toFixed(2)}${reviewFlags}`;
  const summary = `${term.source} → ${term.target || "?"} (${details})`;
  return alternatives ? `${summary}; or ${alternatives}` : summary;
}

function describeFailure(failure) {
  return `${formatCheckName(failure.check)}: ${failure.message}`;
}

// Returns a paragraph of `text` in which the span `spanKey` of each of `terms` and `failures` is
// marked, if it has one. Where spans overlap, a failure takes precedence.
function highlightSpans(text, language, spanKey, terms = [], failures = []) {
  const characters = Array.from(text); // Spans count code points.
  const marks = new Array(characters.length).fill(null);
  const addMark = (span, attributes) => span && marks.fill(attributes, ...span);
  for (const term of terms) {
    addMark(term[spanKey], { class: term.check.length ? "check" : term.origin, title: describeTerm(term) });
  }
  for (const failure of failures) addMark(failure[spanKey], { class: "failure", title: describeFailure(failure) });
  const paragraph = createHtml("p", { lang: language, dir: "auto" });
  let start = 0;
  for (let stop = 1; stop <= characters.length; stop++) {
    if (marks[stop] === marks[start]) continue;
    const run = characters.slice(start, stop).join("");
    paragraph.append(marks[start] ? createHtml("mark", marks[start], run) : run);
    start = stop;
  }
  return paragraph;
}

function createFindingList(terms, failures) {
  return createHtml("ul", {},
    ...failures.map((failure) => createHtml("li", { class: "failure" }, describeFailure(failure))),
    ...terms.map((term) => createHtml("li", {}, describeTerm(term))));
}

function matchesSearch(texts) {
  const query = getElement("search").value.toLowerCase();
  return texts.some((text) => text.toLowerCase().includes(query));
}

// Shows `createView(item)` for the items of `selectItems()`, a page at a time, and again whenever a
// control changes. `total` describes the unfiltered items, as in "40 lines".
function initializeList(selectItems, createView, total) {
  let visibleCount = ITEMS_PER_PAGE;
  const renderList = () => {
    const items = selectItems();
    getElement("count").textContent = `${items.length} of ${total}`;
    getElement("sentences").replaceChildren(...items.slice(0, visibleCount).map(createView));
    getElement("more").hidden = items.length <= visibleCount;
  };
  for (const control of getElement("controls").querySelectorAll("select, input")) {
    control.addEventListener(control.type === "search" ? "input" : "change", () => {
      visibleCount = ITEMS_PER_PAGE;
      renderList();
    });
  }
  getElement("more").addEventListener("click", () => {
    visibleCount += ITEMS_PER_PAGE;
    renderList();
  });
  renderList();
}

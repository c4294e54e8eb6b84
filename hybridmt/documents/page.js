// Renders the review report. It follows the shared script in formats/pages/page.js.
const TERM_CATEGORY = "terms_to_review";
const getMatchCategory = (entry) => entry.match && `${entry.match.kind}_match`;
const matchCategories = ["exact_match", "adapted_match", "near_match"]
  .filter((category) => report.entries.some((entry) => getMatchCategory(entry) === category));
const categories = [...report.checks, TERM_CATEGORY, ...matchCategories];

const getFlaggedTerms = (entry) => entry.terms.filter((term) => term.check.length);

function isInCategory(entry, category) {
  if (category === TERM_CATEGORY) return getFlaggedTerms(entry).length > 0;
  if (category === getMatchCategory(entry)) return true;
  return entry.failed_checks.some((failure) => failure.check === category);
}

function describeLocation(entry) {
  return `${entry.file}, line ${entry.line}${entry.unit ? `, unit ${entry.unit}` : ""}`;
}

function renderCounts() {
  const headerRow = createHtml("tr", {}, createHtml("th", {}, "Check"));
  const countRow = createHtml("tr", {}, createHtml("th", { scope: "row" }, "Segments"));
  for (const category of categories) {
    const count = report.entries.filter((entry) => isInCategory(entry, category)).length;
    const name = formatCheckName(category);
    headerRow.append(createHtml("th", { scope: "col" }, name));
    countRow.append(createHtml("td", {}, count.toLocaleString("en")));
    if (count) getElement("filter").append(createHtml("option", { value: category }, name));
  }
  getElement("counts").append(headerRow, countRow);
}

function renderFiles() {
  const files = new Set(report.entries.map((entry) => entry.file));
  for (const file of files) getElement("file").append(createHtml("option", { value: file }, file));
  getElement("file").parentElement.hidden = files.size < 2;
}

function selectEntries() {
  const category = getElement("filter").value;
  const file = getElement("file").value;
  return report.entries
    .filter((entry) => !category || isInCategory(entry, category))
    .filter((entry) => !file || entry.file === file)
    .filter((entry) => matchesSearch([entry.source, entry.translation, describeLocation(entry)]));
}

function createMatchPanels({ match }) {
  if (!match) return [];
  const label = `${match.kind} match, ${Math.round(100 * match.similarity)}%, from ${match.origin}`;
  if (match.kind === "exact") return [createPanel(label)];
  const [sourceLanguage, targetLanguage] = report.languages;
  return [
    createPanel(label, highlightSpans(match.source, sourceLanguage)),
    createPanel("stored translation", highlightSpans(match.target, targetLanguage)),
  ];
}

function createEntryView(entry) {
  const [sourceLanguage, targetLanguage] = report.languages;
  return createHtml("article", {},
    createPanel(describeLocation(entry),
      highlightSpans(entry.source, sourceLanguage, "source_span", entry.terms, entry.failed_checks)),
    createPanel("translation",
      highlightSpans(entry.translation, targetLanguage, "target_span", entry.terms),
      createFindingList(getFlaggedTerms(entry), entry.failed_checks)),
    ...createMatchPanels(entry));
}

getElement("about").textContent = report.languages.join(" → ") + (report.entries.length ? "" : ", nothing to review");
renderCounts();
renderFiles();
initializeList(selectEntries, createEntryView, `${report.entries.length} segments`);

// Renders report.json. It follows the shared script in formats/pages/page.js.
const systemNames = Object.keys(report.systems);
const checks = Object.keys(report.systems[systemNames[0]].failed_checks);

const SYSTEM_COLORS = ["#0072b2", "#56b4e9", "#999999", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#b5a800"];
const HUE_STEP_DEGREES = 67;
const MAX_SHORT_SENTENCE_TOKENS = 10;
const MIN_LONG_SENTENCE_TOKENS = 31;

// The chart geometry, in SVG user units.
const CHART = { width: 560, height: 220, left: 40, top: 10, bottom: 186 };
const MAX_TICK_COUNT = 5;
const MIN_AXIS_RANGE = 1e-3;
const MAX_BAR_PITCH = 60;
const GROUP_FILL_FRACTION = 0.85;
const BAR_FILL_FRACTION = 0.92;

function getSystemColor(name) {
  const index = systemNames.indexOf(name);
  return SYSTEM_COLORS[index] ?? `hsl(${index * HUE_STEP_DEGREES} 45% 45%)`;
}

function createSvg(tag, attributes, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function renderScores() {
  renderTable("scores", [
    ["BLEU", (scores) => scores.bleu.score, 2, Math.max],
    ["95% interval", (scores) => scores.bleu.interval.map((bound) => bound.toFixed(1)).join("–")],
    [`p against ${report.baseline}`, (scores) => scores.bleu.against[report.baseline]?.p, 3],
    ["chrF", (scores) => scores.chrf.score, 2, Math.max],
    ["TER", (scores) => scores.ter.score, 2, Math.min],
    ["Rare recall", (scores) => scores.words.rare.recall, 3, Math.max],
    ["Rare precision", (scores) => scores.words.rare.precision, 3, Math.max],
    ["Unseen recall", (scores) => scores.words.unseen.recall, 3, Math.max],
    ["Unseen precision", (scores) => scores.words.unseen.precision, 3, Math.max],
    ["Glossary accuracy", (scores) => scores.glossary?.accuracy, 3, Math.max],
    ["Untranslated", (scores) => scores.untranslated, 0, Math.min],
    ["Repaired", (scores) => scores.repaired, 0],
    ["Words per second", (scores) => scores.words_per_second, 0, Math.max],
  ]);
  renderTable("checks", checks.map((check) =>
    [formatCheckName(check), (scores) => scores.failed_checks[check], 0, Math.min]));
}

// Fills the table `id` with a row for each system. Each of `columns` is a heading, an accessor, the
// number of decimals, and the function that selects the best value, if one is to be shown in bold.
function renderTable(id, columns) {
  const headerRow = createHtml("tr", {}, createHtml("th", {}, "System"));
  const systemRows = systemNames.map((name) => createHtml("tr", {}, createHtml("th", { scope: "row" }, name)));
  for (const [heading, getValue, decimals, selectBest] of columns) {
    const values = systemNames.map((name) => getValue(report.systems[name]) ?? null);
    const presentValues = values.filter((value) => value !== null);
    if (!presentValues.length) continue;
    const bestValue = selectBest?.(...presentValues);
    const numberFormat = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    headerRow.append(createHtml("th", { scope: "col" }, heading));
    values.forEach((value, index) => {
      const text = value?.toLocaleString("en", numberFormat) ?? "–";
      systemRows[index].append(createHtml("td", {}, value === bestValue ? createHtml("b", {}, text) : text));
    });
  }
  getElement(id).append(headerRow, ...systemRows);
}

// Draws a y axis from 0 to at least `maxValue` in `chart`. Returns the function from a value to its y.
function drawAxis(chart, maxValue) {
  const magnitude = 10 ** Math.floor(Math.log10(maxValue / MAX_TICK_COUNT));
  const steps = [1, 2, 5, 10].map((factor) => factor * magnitude);
  const tickStep = steps.find((step) => MAX_TICK_COUNT * step >= maxValue);
  const tickCount = Math.ceil(maxValue / tickStep);
  const scaleY = (value) => CHART.bottom - ((CHART.bottom - CHART.top) * value) / (tickCount * tickStep);
  for (let index = 0; index <= tickCount; index++) {
    const y = scaleY(index * tickStep);
    const label = Number((index * tickStep).toPrecision(6));
    chart.append(
      createSvg("line", { x1: CHART.left, x2: CHART.width, y1: y, y2: y }),
      createSvg("text", { x: CHART.left - 6, y: y + 4, "text-anchor": "end" }, label));
  }
  return scaleY;
}

// Each of `groups` is [label, bars], and each bar is { name, value } with an optional interval.
function renderBarChart(title, groups) {
  const barHeights = groups.flatMap(([, bars]) => bars.map((bar) => bar.interval?.[1] ?? bar.value));
  const viewBox = `0 0 ${CHART.width} ${CHART.height}`;
  const chart = createSvg("svg", { viewBox, role: "img", "aria-label": title });
  const scaleY = drawAxis(chart, Math.max(MIN_AXIS_RANGE, ...barHeights));
  const groupWidth = (CHART.width - CHART.left) / groups.length;
  groups.forEach(([label, bars], groupIndex) => {
    const barPitch = Math.min((GROUP_FILL_FRACTION * groupWidth) / bars.length, MAX_BAR_PITCH);
    const groupCenter = CHART.left + (groupIndex + 0.5) * groupWidth;
    label.split("\n").forEach((line, lineIndex) => {
      const y = CHART.bottom + 15 + 14 * lineIndex;
      chart.append(createSvg("text", { x: groupCenter, y, "text-anchor": "middle" }, line));
    });
    bars.forEach(({ name, value, interval }, barIndex) => {
      const x = groupCenter + (barIndex - bars.length / 2) * barPitch;
      const y = scaleY(value);
      const width = barPitch * BAR_FILL_FRACTION;
      const attributes = { x, y, width, height: CHART.bottom - y, fill: getSystemColor(name) };
      chart.append(createSvg("rect", attributes, createSvg("title", {}, `${name}: ${value}`)));
      if (interval) {
        const center = x + width / 2;
        const [y1, y2] = interval.map(scaleY);
        chart.append(createSvg("line", { class: "range", x1: center, x2: center, y1, y2 }));
      }
    });
  });
  getElement("charts").append(createHtml("figure", {}, createHtml("figcaption", {}, title), chart));
}

function renderCharts() {
  const createBars = (getBar) => systemNames.map((name) => ({ name, ...getBar(report.systems[name]) }));
  const firstSystem = report.systems[systemNames[0]];
  const createBucketGroups = (key) => firstSystem[key].map((bucket, index) =>
    [`${bucket.group}\n${bucket.sentences} lines`, createBars((scores) => ({ value: scores[key][index].bleu }))]);
  const metricLabels = { bleu: "BLEU", chrf: "chrF", ter: "TER\nlower is better" };
  const metricGroups = Object.entries(metricLabels).map(([metric, label]) =>
    [label, createBars((scores) => ({ value: scores[metric].score, interval: scores[metric].interval }))]);
  const bandGroups = Object.entries(firstSystem.words).map(([band, counts]) =>
    [`${band}\n${counts.in_reference} words`, createBars((scores) => ({ value: scores.words[band].recall }))]);
  getElement("legend").append(...systemNames.map((name) =>
    createHtml("span", {}, createHtml("i", { style: `background: ${getSystemColor(name)}` }), name)));
  renderBarChart("Scores, with 95% confidence intervals", metricGroups);
  renderBarChart("Word recall by frequency in the training corpus", bandGroups);
  renderBarChart("BLEU by source length in tokens", createBucketGroups("by_length"));
  renderBarChart("BLEU by number of unknown words", createBucketGroups("by_unknown"));
}

function createSentenceView(sentence) {
  const system = getElement("system").value;
  const [sourceLanguage, targetLanguage] = report.languages;
  const createOutputPanel = (name) => {
    const { translation, terms = [], failed_checks: failures, chrf } = sentence.outputs[name];
    const listedTerms = terms.filter((term) => term.origin !== "copy" || term.check.length);
    return createPanel(`${name} · chrF ${chrf.toFixed(1)}`,
      highlightSpans(translation, targetLanguage, "target_span", terms),
      createFindingList(listedTerms, failures));
  };
  const { terms, failed_checks: failures } = sentence.outputs[system];
  return createHtml("article", {},
    createPanel(`line ${sentence.lineNumber}`, highlightSpans(sentence.source, sourceLanguage, "source_span", terms, failures)),
    createPanel("reference", highlightSpans(sentence.reference, targetLanguage)),
    createOutputPanel(system),
    createOutputPanel(getElement("other").value));
}

function selectSentences() {
  const system = getElement("system").value;
  const otherSystem = getElement("other").value;
  const origin = getElement("origin").value;
  const getTerms = (sentence) => sentence.outputs[system].terms ?? [];
  const getTranslations = (sentence) => [system, otherSystem].map((name) => sentence.outputs[name].translation);
  const getTexts = (sentence) => [sentence.source, sentence.reference, ...getTranslations(sentence)];
  const getChrf = (sentence) => sentence.outputs[system].chrf;
  const getChrfGain = (sentence) => getChrf(sentence) - sentence.outputs[otherSystem].chrf;
  const filters = {
    "": () => true,
    different: (sentence) => new Set(getTranslations(sentence)).size > 1,
    unknown: (sentence) => sentence.unknown.length,
    check: (sentence) => getTerms(sentence).some((term) => term.check.length),
    short: (sentence) => sentence.length <= MAX_SHORT_SENTENCE_TOKENS,
    long: (sentence) => sentence.length >= MIN_LONG_SENTENCE_TOKENS,
  };
  for (const check of checks) {
    filters[check] = (sentence) => sentence.outputs[system].failed_checks.some((failure) => failure.check === check);
  }
  const sortKeys = {
    gain: (sentence) => -getChrfGain(sentence),
    loss: getChrfGain,
    best: (sentence) => -getChrf(sentence),
    worst: getChrf,
    line: (sentence) => sentence.lineNumber,
  };
  const getSortKey = sortKeys[getElement("order").value];
  return report.sentences
    .filter(filters[getElement("filter").value])
    .filter((sentence) => !origin || getTerms(sentence).some((term) => term.origin === origin))
    .filter((sentence) => matchesSearch(getTexts(sentence)))
    .sort((left, right) => getSortKey(left) - getSortKey(right));
}

function initializeSentenceControls() {
  report.sentences.forEach((sentence, index) => {
    sentence.lineNumber = index + 1;
  });
  const addOptions = (id, values) => getElement(id).append(...values.map((value) => createHtml("option", {}, value)));
  const getBleu = (name) => report.systems[name].bleu.score;
  const rankedNames = [...systemNames].sort((left, right) => getBleu(right) - getBleu(left));
  const origins = new Set(systemNames.flatMap((name) => Object.keys(report.systems[name].origins)));
  getElement("filter").append(...checks.map((check) =>
    createHtml("option", { value: check }, `failed check: ${formatCheckName(check)}`)));
  addOptions("system", systemNames);
  addOptions("other", systemNames);
  addOptions("origin", [...origins].sort());
  getElement("system").value = rankedNames.find((name) => name !== report.baseline) ?? report.baseline;
  getElement("other").value = report.baseline;
}

function describeTraining(training) {
  const layers = `${training.encoder_layers}+${training.decoder_layers} layers`;
  return `${training.arch}, ${layers}, width ${training.width}; ${training.updates} updates in ${training.seconds} s`;
}

function renderMethod() {
  getElement("about").textContent =
    `${report.languages.join(" → ")}, ${report.sentences.length} lines of ${report.source}, with the model ${report.model}`;
  const rows = [
    ...Object.entries(report.signatures),
    ["resampling", `${report.resamples} samples, seed ${report.seed}`],
    ["untranslated", `out of ${report.words_judged} source content words that are aligned to the reference`],
    ["speed", `source tokens per second, excluding loading, with ${report.threads} threads`],
    ...Object.entries(report.training).map(([name, training]) => [name, describeTraining(training)]),
    ["versions", Object.entries(report.versions).map((pair) => pair.join(" ")).join(", ")],
  ];
  for (const [name, text] of rows) {
    getElement("method").append(createHtml("dt", {}, name), createHtml("dd", {}, text));
  }
}

renderScores();
renderCharts();
initializeSentenceControls();
initializeList(selectSentences, createSentenceView, `${report.sentences.length} lines`);
renderMethod();

// The setting, and the list of rows. Only one page of the list is in the document at a time.
const A_PAGE = 48,
  ON_PAPER = 1000;
const [list, slider, withUnusual] = [byId("items"), document.querySelector("#dial input"), byId("with-unusual")];
const ticks = all("#counts input");
let listed = [],
  first = 0;

const FILTERS = {
  queued: isQueued,
  waiting: (row) => isQueued(row) && !labels.has(row),
  reviewed: (row) => labels.has(row),
  unsure: (row) => reasonsOf(row).unsure,
  unusual: (row) => unusual.has(row),
  differing: isLabelledOtherwise,
  every: () => true,
};
const naturally = new Intl.Collator("en", { numeric: true }).compare,
  byRank = (a, b) => queue.ranks[a] - queue.ranks[b];
const ORDERS = {
  unsure: byRank,
  sure: (a, b) => byRank(b, a),
  unusual: (a, b) => queue.novelty[b] - queue.novelty[a],
  answer: (a, b) => (queue.classes ? 1 : -1) * (queue.answers[a] - queue.answers[b]) || byRank(a, b),
  id: (a, b) => naturally(queue.ids[a], queue.ids[b]),
};
const sorted = {};

function drawSetting() {
  const queued = everyRow.filter(isQueued),
    share = queued.length / everyRow.length;
  slider.ariaValueText = document.querySelector("#dial b").textContent = `${setting.stop}%`;
  byId("queued").textContent = thousands(queued.length);
  byId("queued-share").textContent = `to review, ${inPercent(share)} of all`;
  const counts = {};
  if (queue.classes) for (const row of queued) counts[queue.answers[row]] = (counts[queue.answers[row]] ?? 0) + 1;
  for (const tick of ticks) tick.closest("tr").lastElementChild.textContent = thousands(counts[tick.value] ?? 0);
  if (queue.estimate) drawEstimate(share);
}

function drawProgress() {
  const waiting = everyRow.filter(FILTERS.waiting).length,
    corrected = [...labels].filter(([row, label]) => label !== queue.answers[row]).length;
  const done = queue.classes ? `${thousands(labels.size - corrected)} confirmed, ${thousands(corrected)} corrected` : `${thousands(labels.size)} given`;
  byId("progress").textContent = `${done}, ${thousands(waiting)} to go`;
  byId("download").disabled = !labels.size;
}

// A search looks through all rows, whatever the filters say, and puts an exact match first.
function arrange() {
  const wanted = byId("find").value.trim().toLowerCase(),
    only = byId("only")?.value,
    order = byId("sort").value,
    idOf = (row) => queue.ids[row].toLowerCase();
  const rows = (sorted[order] ??= [...everyRow].sort(ORDERS[order])),
    isShown = FILTERS[byId("show").value];
  listed = wanted
    ? rows.filter((row) => idOf(row).includes(wanted)).sort((a, b) => (idOf(b) === wanted) - (idOf(a) === wanted))
    : rows.filter((row) => isShown(row) && (!only || queue.answers[row] === +only));
  drawPage(0);
}

function drawPage(start, count = A_PAGE) {
  const rows = listed.slice((first = start), start + count),
    end = start + rows.length;
  list.replaceChildren(...rows.map(listItem));
  const none = byId("find").value.trim() ? "No id matches." : "There are none to show.";
  byId("span").textContent = rows.length ? `${thousands(start + 1)} to ${thousands(end)} of ${thousands(listed.length)}` : none;
  [byId("earlier").disabled, byId("later").disabled] = [!start, end >= listed.length];
}

const nameOf = (row) => (/^\d+$/.test(queue.ids[row]) ? `Row ${queue.ids[row]}` : queue.ids[row] || "(no id)");
const pictureOf = (row) => drawn.thumbnails && element("img", { src: drawn.pictures[drawn.thumbnails[row]], alt: "" });

function summary(row) {
  const why = reasonsOf(row),
    label = queue.labels?.[row];
  const tags = [why.unsure && (queue.classes ? "unsure" : "wide interval"), unusual.has(row) && "unusual", why.ticked && "ticked class"];
  const facts = [
    element("b", {}, answerOf(row)),
    element("span", { className: "soft" }, queue.sureness[row]),
    queue.scores && element("span", {}, `score ${queue.scores[row]}`),
    label && element("span", { className: isLabelledOtherwise(row) ? "wrong" : "soft" }, `labelled ${label}`),
    ...tags.map((tag) => tag && element("span", { className: `why ${tag === "unusual" ? tag : ""}` }, tag)),
  ];
  return element("div", { className: "summary" }, ...facts.filter(Boolean).flatMap((each) => [each, " "]));
}

function listItem(row) {
  const line = queue.lines && element("span", { className: "item-line", dir: "auto" }, queue.lines[row]);
  const name = element("span", { className: "item-name", title: nameOf(row) }, nameOf(row));
  const opener = element("button", { className: "opener", onclick: () => openItem(listed.indexOf(row)) }, pictureOf(row), name, line);
  const item = element("li", {}, opener, summary(row), verdict(row));
  item.dataset.row = row;
  return item;
}

// These controls give a row its label. The list keeps its order meanwhile, so the focus stays put.
function verdict(row) {
  const box = element("div", { className: "verdict" }),
    give = (label) => {
      setLabel(row, label);
      drawVerdicts();
    };
  const controls = (queue.classes ? classControls : amountControls)(row, give);
  box.append(...controls.elements);
  box.refresh = () => {
    controls.show(labels.get(row));
    box.dataset.state = !labels.has(row) ? "" : labels.get(row) === queue.answers[row] ? "confirmed" : "corrected";
  };
  box.refresh();
  return box;
}

function classControls(row, give) {
  const answer = queue.answers[row],
    rival = queue.rivals[row];
  const confirm = element("button", { className: "confirm", onclick: () => give(labels.get(row) === answer ? null : answer) });
  const select = element("select", { ariaLabel: `Correct ${nameOf(row)} to`, onchange: () => give(select.value ? +select.value : null) });
  // The runner-up is the likeliest correction, so it comes first.
  const others = [...queue.classes.keys()].filter((label) => label !== answer && label !== rival);
  select.append(new Option("Correct to…", ""), ...[rival, ...others].map((label) => new Option(queue.classes[label], label)));
  const show = (label) => {
    confirm.ariaPressed = label === answer;
    confirm.textContent = label === answer ? "✓ Confirmed" : "Confirm";
    select.value = label === undefined || label === answer ? "" : label;
  };
  return { elements: [confirm, select], show };
}

function amountControls(row, give) {
  const input = element("input", { type: "number", step: "any", placeholder: "True amount", ariaLabel: `True amount of ${nameOf(row)}` });
  input.oninput = () => give(Number.isFinite(input.valueAsNumber) ? input.valueAsNumber : null);
  return { elements: [input], show: (label) => input === document.activeElement || (input.value = label ?? "") };
}

function drawVerdicts() {
  all(".verdict").forEach((box) => box.refresh?.());
  drawProgress();
}

function drawQueue() {
  drawSetting();
  drawProgress();
  arrange();
}

byId("setting").oninput = () => {
  const ticked = ticks.filter((tick) => tick.checked).map((tick) => +tick.value);
  remember("setting", Object.assign(setting, { stop: +slider.value, withUnusual: withUnusual.checked, ticked }));
  drawQueue();
};
document.querySelector(".filters").oninput = arrange;
for (const [id, way] of [["earlier", -1], ["later", 1]]) {
  byId(id).onclick = () => {
    drawPage(first + way * A_PAGE);
    list.querySelector(".opener").focus();
  };
}
addEventListener("storage", () => {
  recall();
  drawVerdicts();
});
let firstOnScreen;
addEventListener("beforeprint", () => {
  firstOnScreen = first;
  drawPage(0, ON_PAPER);
});
addEventListener("afterprint", () => drawPage(firstOnScreen));

[slider.value, withUnusual.checked] = [setting.stop, setting.withUnusual];
for (const tick of ticks) tick.checked = setting.ticked.includes(+tick.value);
if (!queue.labels) byId("show").querySelector('[value="differing"]')?.remove();
drawQueue();

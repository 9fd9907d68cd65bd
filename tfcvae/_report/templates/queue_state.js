// The queue's rows, and the reader's work on them. _report/queue/contents.py describes both JSONs.
const byId = (id) => document.getElementById(id);
const [queue, drawn] = ["queued-rows", "drawn"].map((id) => JSON.parse(byId(id).textContent));
const everyRow = queue.ids.map((_, row) => row),
  unusual = new Set(queue.unusual);
const thousands = (count) => count.toLocaleString("en");

// Strings among the children become text nodes, so no name is ever read as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// Each label has a key of its own, so that two tabs of one queue never overwrite each other's work.
const PREFIX = `tfcvae ${queue.key} `,
  labels = new Map();
let isAtRisk = false;

function recall() {
  try {
    const own = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
    const { setting, ...given } = Object.fromEntries(own.map(([key, value]) => [key.slice(PREFIX.length), JSON.parse(value)]));
    if (!isAtRisk) labels.clear();
    for (const [row, label] of Object.entries(given)) labels.set(+row, label);
    return setting;
  } catch {
    byId("unsaved").hidden = false;
  }
}

function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify(value));
    return true;
  } catch {
    return (byId("unsaved").hidden = false);
  }
}

// A label is a class's index or an amount, and null takes it back.
function setLabel(row, label) {
  if (label === null) labels.delete(row);
  else labels.set(row, label);
  if (!remember(row, label)) isAtRisk = true;
}
addEventListener("beforeunload", (event) => isAtRisk && event.preventDefault());

// `stop` is the slider's place, and `ticked` lists the classes that are reviewed whole.
const setting = { stop: 10, withUnusual: true, ticked: [], ...recall() };

// This one rule queues the page's rows and the held-out ones.
function reasonsToReview({ stop, isUnusual, answer }) {
  return {
    unsure: stop <= setting.stop,
    unusual: isUnusual && setting.withUnusual,
    ticked: setting.ticked.includes(answer),
  };
}
const isTaken = ({ unsure, unusual, ticked }) => unsure || unusual || ticked;
const reasonsOf = (row) => reasonsToReview({ stop: queue.stops[row], isUnusual: unusual.has(row), answer: queue.answers[row] });
const isQueued = (row) => isTaken(reasonsOf(row));
const answerOf = (row) => (queue.classes ? queue.classes[queue.answers[row]] : queue.amounts[row]);
const isLabelledOtherwise = (row) => Boolean(queue.classes) && (queue.labels?.[row] ?? answerOf(row)) !== answerOf(row);

// Python has spelled every cell, as `write_csv` does. An amount is a plain number.
byId("download").onclick = () => {
  const { header, records, classes, file } = queue.csv;
  const done = everyRow.filter((row) => labels.has(row));
  const lines = done.map((row) => records[row] + (queue.classes ? classes[labels.get(row)] : labels.get(row)));
  const href = URL.createObjectURL(new Blob([[header, ...lines, ""].join("\n")], { type: "text/csv" }));
  element("a", { href, download: file }).click();
};

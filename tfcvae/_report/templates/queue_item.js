// One row of the list, opened with its explanation.
const dialog = byId("opened"),
  dialogBody = dialog.querySelector(".opened-body"),
  advised = new Set(drawn.advised);
// A scorecard's waterfall serves any row, and has its own place for the rest of the explanation.
const hasWaterfall = Boolean(byId("row")),
  explanation = byId("explanation");
if (hasWaterfall) dialog.querySelector(".given").append(explanation);
let place;

function cellsOf(record) {
  const cells = [...`${record},`.matchAll(/((?:"[^"]*")+|[^,]*),/g)].map(([, cell]) => cell);
  return cells.map((cell) => (cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell));
}

// A row with no explanation shows its own cells, but for the label's, which is still empty.
function unexplained(row) {
  const warning = unusual.has(row) && element("p", { className: "warning" }, "This input is unlike the training data, so its answer may mislead.");
  if (!queue.lines || !queue.csv.command) return [warning];
  const [names, cells] = [queue.csv.header, queue.csv.records[row]].map(cellsOf);
  const line = (name, at) => element("tr", {}, element("th", {}, name), element("td", { dir: "auto" }, cells[at]));
  return [warning, element("table", { className: "wide" }, ...names.slice(0, -1).slice(0, 100).map(line))];
}

function drawExplanation(row) {
  const html = drawn.html[row],
    missing = byId("not-worked-out");
  // Jinja has escaped the users' text in it.
  if (html) explanation.innerHTML = html;
  else explanation.replaceChildren(...unexplained(row).filter(Boolean));
  const pictures = all("[data-picture]", explanation);
  for (const picture of pictures) picture.src = drawn.pictures[picture.dataset.picture];
  for (const box of all(".scroll", explanation)) box.tabIndex = 0;
  const hasOwn = pictures.some((picture) => +picture.dataset.picture === drawn.thumbnails?.[row]);
  byId("item").replaceChildren(summary(row), (!hasOwn && pictureOf(row)) || "");

  const lacks = [!html && !hasWaterfall && "its reasons", advised.size && !advised.has(row) && "what would change its answer"].filter(Boolean);
  missing.hidden = !lacks.length;
  missing.firstElementChild.textContent = `Not worked out for this ${queue.noun}: ${lacks.join(", and ")}.`;
  missing.querySelector("code").textContent = `--index ${queue.positions[row]}`;
}

function openItem(at) {
  const row = listed[(place = at)];
  byId("opened-title").textContent = nameOf(row);
  dialog.querySelector(".verdict").replaceWith(verdict(row));
  drawExplanation(row);
  if (hasWaterfall) showRow(row);
  // These stay enabled at the list's ends, since a disabled button would drop the focus.
  [byId("previous").ariaDisabled, byId("next").ariaDisabled] = [at === 0, at === listed.length - 1];
  if (!dialog.open) {
    dialog.showModal();
    dialogBody.focus();
  }
  dialogBody.scrollTop = 0;
}

for (const [id, way] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    if (place + way in listed) openItem(place + way);
  };
}
byId("close").onclick = () => dialog.close();
dialog.onclose = () => {
  if (dialog.open) return;
  drawPage(place - (place % A_PAGE));
  list.children[place - first].querySelector(".opener").focus();
};

{% include "ties.js" %}

// One row from the base to its answer. Lines keep their order while a cell is edited.
// `target` is what classes and amounts do differently:
//   begin(row, cells)           takes a newly opened row, and may add to its cells;
//   points()                    gives the points by column that the waterfall shows;
//   lastLines(cells, edited)    gives the lines that follow the columns';
//   answer(cells, before)       scores the cells and says the answer. It returns a tally, with `line`,
//                               where the upright line stands, the axis's least `reach` from it,
//                               and what to say of an `unused` column;
//   drawSums(lines, draw, scale) fills in the base and the last lines;
//   touched()                   hears that the reader has chosen or edited a row.
// It returns `open(row)`, and `arrange()` for when the points have changed their meaning.
function oneRow(target) {
  const LINES = 14,
    UNCHECKED = "This page can't check every sign that the edited row is unusual, as tfcvae predict does.";
  const [section, chooser, undo, waterfall] = ["row", "rows", "undo", "waterfall"].map((id) => document.getElementById(id));
  const more = section.querySelector(".more"),
    columns = Object.keys(model.fields),
    oddity = html("span", { id: "oddity", role: "status" });
  let row, given, cells, order, count, lines;

  function edited() {
    update();
    target.touched?.();
  }

  function build() {
    const ofColumn = (column) => stepLine(model.rulers[column].name, "", cellEditor(column, cells, edited));
    lines = {
      base: stepLine("Base", "sum"),
      columns: order.slice(0, count).map(ofColumn),
      rest: order.length > count && stepLine(counted(order.length - count, "other column")),
      ...target.lastLines(cells, edited),
    };
    const shown = Object.values(lines).flat().filter(Boolean);
    waterfall.replaceChildren(...shown.map((each) => each.element));
    more.hidden = !lines.rest;
    update();
  }

  function arrange() {
    const points = target.points(),
      size = (column) => Math.abs(points[column] ?? 0);
    order = [...columns].sort((a, b) => size(b) - size(a));
    build();
  }

  function update() {
    const isEdited = Object.keys(cells).some((key) => cells[key] !== given[key]);
    undo.disabled = document.getElementById("edited").hidden = !isEdited;
    drawBars(target.answer(cells, isEdited && given));
    document.getElementById("answer").append(oddity);
    drawOddity(isEdited);
  }

  function drawOddity(isEdited) {
    const column = isEdited && ties ? leastFitting(cells, row) : null;
    oddity.className = column === null ? "note" : "warning";
    oddity.textContent = isEdited && column === null && !ties?.areAllSigns ? UNCHECKED : "";
    if (column === null) return;
    const doubt = "As edited, this row is unlike the training data, so the answer may mislead.";
    oddity.append(`${doubt} What fits least is `, html("b", {}, worded(column)), ".");
  }

  function drawBars({ points, paired, base, line, reach = 0, unused }) {
    const sizes = order.map((column) => points[column] ?? 0),
      steps = [...sizes.slice(0, count), ...(lines.rest ? [sum(sizes.slice(count))] : [])];
    const ends = steps.map((_, i) => base + sum(steps.slice(0, i + 1))),
      scale = scaleOf([base, line - reach, line + reach, ...ends]);
    const draw = (each, from, to, text) => {
      fill(each.bar, { class: sideOf(to - from), style: between(scale, from, to) }, []);
      each.value.textContent = text;
    };
    waterfall.style.setProperty("--zero", percentOf(scale.at(line)));
    [...lines.columns, lines.rest].filter(Boolean).forEach((each, i) => draw(each, ends[i] - steps[i], ends[i], signed(steps[i], true)));
    lines.columns.forEach((each, i) => {
      const column = order[i];
      each.note.textContent = column in points ? cellRemark(column, cells[column], paired[column]) : unused;
      each.element.classList.toggle("changed", cells[column] !== given[column]);
    });
    target.drawSums(lines, draw, scale);
  }

  function open(at) {
    row = at;
    all(".as-given", section).forEach((each, index) => (each.hidden = index !== row));
    given = Object.fromEntries(columns.map((column) => [column, model.fields[column].values[row]]));
    target.begin(row, given);
    [cells, count] = [{ ...given }, columns.length > LINES + 2 ? LINES : columns.length];
    arrange();
  }

  function choose() {
    open(chooser.selectedIndex);
    target.touched?.();
    keepInAddress(`example-${row}`);
  }

  const focusLine = (at) => lines.columns[at]?.element.querySelector("input, select").focus();
  undo.onclick = () => {
    open(row);
    target.touched?.();
    focusLine(0);
  };
  more.textContent = "Show more columns";
  more.onclick = () => {
    const before = count;
    count = Math.min(4 * count, columns.length);
    build();
    focusLine(before);
  };
  chooser.onchange = choose;
  for (const button of all("[data-row]")) {
    button.onclick = () => {
      chooser.selectedIndex = button.dataset.row;
      choose();
      chooser.focus({ preventScroll: true });
      section.scrollIntoView();
    };
  }
  // A queue has no rows in the chooser, and opens its own.
  const [, linked] = location.hash.match(/^#example-(\d+)$/) ?? [];
  if (linked < chooser.length) chooser.selectedIndex = linked;
  if (chooser.length) open(chooser.selectedIndex);
  if (linked < chooser.length) section.scrollIntoView();
  return { open, arrange };
}

// One row from the base to its amount. Lines keep their order while a cell is edited.
{
  const LINES = 14;
  const [section, chooser, undo, answer, waterfall] = ["row", "rows", "undo", "answer", "waterfall"].map((id) =>
    document.getElementById(id),
  );
  const more = section.querySelector(".more"),
    columns = Object.keys(model.fields),
    { amount } = model;
  const amountOf = (total) => (amount.multiplies ? Math.exp(total) : total);
  let given, cells, order, count, lines;

  // This is `AmountCard.predict`. `row` has a cell for each column, and the row's exposure.
  function predicted(row) {
    const positions = Object.fromEntries(columns.map((column) => [column, positionOf(column, row[column])]));
    const found = tally(model.panels[0], positions),
      prediction = row.exposure * amountOf(found.total),
      unit = Math.exp(tally(amount.spread, positions).total) * (amount.multiplies ? prediction : 1);
    const { knots } = amount,
      above = knots.findIndex((knot) => knot > prediction),
      place =
        above <= 0
          ? above && knots.length - 1
          : above - 1 + (prediction - knots[above - 1]) / (knots[above] - knots[above - 1]);
    const [low, high] = [amount.below, amount.above].map(
      (reach) => prediction + unit * interpolate((knot) => reach[knot], place),
    );
    return { ...found, prediction, high, low: amount.hasFloor ? Math.max(low, Math.min(prediction, 0)) : low };
  }

  function exposureEditor() {
    const input = html("input", { "aria-label": amount.exposure, type: "number", step: "any", min: 0 });
    input.valueAsNumber = cells.exposure;
    input.oninput = () => {
      input.setAttribute("aria-invalid", !(input.valueAsNumber >= 0));
      if (input.valueAsNumber >= 0) update((cells.exposure = input.valueAsNumber));
    };
    return [input];
  }

  function build() {
    const ofColumn = (column) => stepLine(model.rulers[column].name, "", cellEditor(column, cells, update));
    lines = {
      base: stepLine("Base", "sum"),
      columns: order.slice(0, count).map(ofColumn),
      rest: order.length > count && stepLine(counted(order.length - count, "other column")),
      rate: amount.exposure && stepLine(`For one unit of ${amount.exposure}`, "sum"),
      exposure: amount.exposure && stepLine(amount.exposure, "", exposureEditor()),
      total: stepLine("Prediction", "sum"),
    };
    const elements = Object.values(lines).flat().filter(Boolean);
    waterfall.replaceChildren(...elements.map((each) => each.element));
    more.hidden = !lines.rest;
    more.textContent = "Show more columns";
    update();
  }

  function update() {
    const found = predicted(cells),
      isEdited = Object.keys(cells).some((key) => cells[key] !== given[key]);
    undo.disabled = document.getElementById("edited").hidden = !isEdited;
    const was = isEdited ? ` (was ${inFull(predicted(given).prediction)})` : "";
    answer.replaceChildren(
      html("strong", {}, inFull(found.prediction)),
      `${was}, with a 90% interval of ${inFull(found.low)} to ${inFull(found.high)}`,
    );
    Object.assign(answer.dataset, { prediction: found.prediction, low: found.low, high: found.high });
    drawBars(found);
  }

  // The bars start at the base, which is the upright line.
  function drawBars({ points, paired, base, total, prediction }) {
    const sizes = order.map((column) => points[column] ?? 0),
      steps = sizes.slice(0, count);
    if (lines.rest) steps.push(sum(sizes.slice(count)));
    const ends = steps.map((_, i) => sum(steps.slice(0, i + 1))),
      scale = scaleOf(ends);
    const draw = (each, from, size, text) => {
      fill(each.bar, { class: sideOf(size), style: between(scale, from, from + size) }, []);
      each.value.textContent = text;
    };
    waterfall.style.setProperty("--zero", percentOf(scale.at(0)));
    draw(lines.base, 0, 0, inFull(amountOf(base)));
    [...lines.columns, lines.rest]
      .filter(Boolean)
      .forEach((each, i) => draw(each, ends[i] - steps[i], steps[i], signed(steps[i], true)));
    draw(lines.rate || lines.total, 0, total - base, inFull(amountOf(total)));
    if (lines.rate) {
      draw(lines.exposure, 0, 0, `× ${inFull(cells.exposure)}`);
      draw(lines.total, 0, 0, inFull(prediction));
    }
    lines.columns.forEach((each, i) => {
      const column = order[i];
      each.note.textContent = column in points ? cellRemark(column, cells[column], paired[column]) : "only in the interval";
      each.element.classList.toggle("changed", cells[column] !== given[column]);
    });
  }

  function open() {
    const row = chooser.selectedIndex;
    section.querySelectorAll(".as-given").forEach((each, index) => (each.hidden = index !== row));
    given = Object.fromEntries(columns.map((column) => [column, model.fields[column].values[row]]));
    given.exposure = amount.exposures[row];
    [cells, count] = [{ ...given }, columns.length > LINES + 2 ? LINES : columns.length];
    const { points } = predicted(given),
      size = (column) => Math.abs(points[column] ?? 0);
    order = [...columns].sort((a, b) => size(b) - size(a));
    build();
  }

  function reopen() {
    open();
    keepInAddress(`example-${chooser.selectedIndex}`);
  }

  chooser.onchange = reopen;
  undo.onclick = () => {
    reopen();
    chooser.focus();
  };
  more.onclick = () => build((count = Math.min(4 * count, columns.length)));
  for (const button of document.querySelectorAll("[data-row]")) {
    button.onclick = () => {
      chooser.selectedIndex = button.dataset.row;
      reopen();
      chooser.focus({ preventScroll: true });
      section.scrollIntoView({ behavior: "smooth" });
    };
  }
  const [, linked] = location.hash.match(/^#example-(\d+)$/) ?? [];
  if (linked < chooser.length) chooser.selectedIndex = linked;
  open();
  if (linked < chooser.length) section.scrollIntoView();
}

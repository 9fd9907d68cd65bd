// One row from the base to its probability. Lines keep their order while a cell is edited.
{
  const LINES = 14;
  const [section, chooser, undo, answer, route, waterfall] = [
    "row",
    "rows",
    "undo",
    "answer",
    "route",
    "waterfall",
  ].map((id) => document.getElementById(id));
  const more = section.querySelector(".more"),
    columns = Object.keys(model.fields);
  const isOneSplit = Object.keys(model.panels).length === 1;
  const rivals = document.getElementById("rival");
  // The waterfall shows the card of `split`, or else the predicted class's card less the `rival`'s.
  let given, cells, scored, split, rival, order, count, lines;

  function onShow() {
    if (!model.byClass) return { ...scored.tallies[split], toward: model.panels[split].right };
    const toward = `${model.classes[scored.end]}, of these two`;
    return { ...difference(scored.tallies[scored.end], scored.tallies[rival]), toward };
  }

  const chance = (share) =>
    share > 0.9995 ? ">99.9%" : share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;

  const edited = () => {
    update();
    light();
  };

  function build() {
    lines = {
      base: stepLine("Base", "sum"),
      columns: order.slice(0, count).map((column) => stepLine(model.rulers[column].name, "", cellEditor(column, cells, edited))),
      rest: order.length > count && stepLine(counted(order.length - count, "other column")),
      total: stepLine("Total", "sum"),
      axis: { element: html("div", { class: "step axis" }) },
    };
    waterfall.replaceChildren(
      ...Object.values(lines)
        .flat()
        .filter(Boolean)
        .map((each) => each.element),
    );
    more.hidden = !lines.rest;
    more.textContent = "Show more columns";
    update();
  }

  function arrange() {
    const { points } = onShow(),
      size = (column) => Math.abs(points[column] ?? 0);
    order = [...columns].sort((a, b) => size(b) - size(a));
    build();
  }

  function update() {
    const before = scored;
    scored = score(cells);
    // Where an edit changes the class, the waterfall compares the new class with the old one.
    if (model.byClass && scored.end !== before.end) rival = before.end;
    // Where an edit turns the row away from the split on show, it shows the split where it turned.
    if (!model.byClass && !scored.route.includes(split))
      split = before.route.findLast((node) => scored.route.includes(node));
    const isEdited = columns.some((column) => cells[column] !== given[column]);
    undo.disabled = document.getElementById("edited").hidden = !isEdited;
    drawAnswer(isEdited && score(given));
    drawBars();
    if (model.byClass) drawRivals();
    else if (!isOneSplit) drawRoute();
  }

  function drawRivals() {
    const option = (label) =>
      html("option", { value: label }, `${model.classes[label]} (${chance(scored.chances[label])})`);
    document.querySelector("#compared b").textContent = model.classes[scored.end];
    rivals.replaceChildren(...scored.ranked.slice(1).map(option));
    rivals.value = rival;
  }

  function drawAnswer(before) {
    const node = isOneSplit ? model.children[0][1] : scored.end,
      share = scored.chances[node];
    const words = [` that it is ${model.classes[node]}`];
    if (before) words.push(` (was ${chance(before.chances[node])})`);
    if (isOneSplit)
      words.push(
        model.cutoff ? `, so at the cut-off of ${+(100 * model.cutoff).toPrecision(4)}% the model says ` : ", so the model says ",
        html("b", { class: sideOf(scored.tallies[0].total - model.needed[0]) }, model.classes[scored.end]),
      );
    answer.replaceChildren(html("strong", {}, chance(share)), ...words);
    Object.assign(answer.dataset, {
      probability: share,
      of: model.classes[node],
      prediction: model.classes[scored.end],
    });
  }

  function drawBars() {
    const { points, paired, base, total, toward } = onShow();
    const unused = model.byClass ? "on neither card" : "not in this split";
    waterfall.dataset.total = total;
    const sizes = order.map((column) => points[column] ?? 0),
      steps = [base, ...sizes.slice(0, count)];
    if (lines.rest) steps.push(sum(sizes.slice(count)));
    const ends = steps.map((_, i) => sum(steps.slice(0, i + 1))),
      scale = scaleOf([...ends, -1, 1]);
    const draw = (each, from, size) => {
      fill(each.bar, { class: sideOf(size), style: between(scale, from, from + size) }, []);
      each.value.textContent = signed(size);
    };
    waterfall.style.setProperty("--zero", percentOf(scale.at(0)));
    [lines.base, ...lines.columns, lines.rest]
      .filter(Boolean)
      .forEach((each, i) => draw(each, ends[i] - steps[i], steps[i]));
    draw(lines.total, 0, total);
    lines.columns.forEach((each, i) => {
      each.note.textContent = order[i] in points ? cellRemark(order[i], cells[order[i]], paired[order[i]]) : unused;
      each.element.classList.toggle("changed", cells[order[i]] !== given[order[i]]);
    });
    lines.base.note.textContent = `${chance(sigmoid(base))} for ${toward}`;
    lines.total.note.textContent = `${chance(sigmoid(total))} for ${toward}`;
    const tick = (value) =>
      html(
        "span",
        { style: `left:${percentOf(scale.at(value))}` },
        scale.label(value),
        html("br"),
        `${(100 * sigmoid(value)).toFixed(0)}%`,
      );
    lines.axis.element.replaceChildren(html("span", { class: "ticks" }, scale.ticks.map(tick)));
  }

  function drawRoute() {
    const step = (node) => {
      const { total } = scored.tallies[node],
        lead = total - model.needed[node],
        side = sideOf(lead),
        panel = model.panels[node];
      const button = html(
        "button",
        { "aria-pressed": node === split, "data-split": node },
        html("b", { class: side }, panel[side]),
        ` ${chance(sigmoid(lead > 0 ? total : -total))}`,
        html("small", {}, `rather than ${panel[lead > 0 ? "left" : "right"]}`),
      );
      button.onclick = () => {
        split = node;
        arrange();
        route.querySelector('[aria-pressed="true"]').focus();
      };
      return button;
    };
    const rule = scored.isAveraged
      ? "Another class has a larger product of chances. The tree decides, so they share the mean of their probabilities."
      : "The chances along the route multiply. Choose a split to see its points.";
    route.replaceChildren(...scored.route.map(step), html("p", { class: "note" }, rule));
  }

  function light() {
    for (const part of document.querySelectorAll("[data-node]"))
      part.classList.toggle("lit", scored.path.includes(+part.dataset.node));
  }

  // A row opens at its closest call: against the runner-up, or at the split with the least margin.
  function open() {
    const row = chooser.selectedIndex;
    section.querySelectorAll(".as-given").forEach((each, index) => (each.hidden = index !== row));
    given = Object.fromEntries(columns.map((column) => [column, model.fields[column].values[row]]));
    [cells, scored, count] = [
      { ...given },
      score(given),
      columns.length > LINES + 2 ? LINES : columns.length,
    ];
    const margin = (node) => Math.abs(scored.tallies[node].total);
    if (model.byClass) rival = scored.ranked[1];
    else split = scored.route.reduce((a, b) => (margin(b) < margin(a) ? b : a));
    arrange();
  }

  function reopen() {
    open();
    light();
    keepInAddress(`example-${chooser.selectedIndex}`);
  }

  chooser.onchange = reopen;
  rivals?.addEventListener("change", () => {
    rival = +rivals.value;
    arrange();
  });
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

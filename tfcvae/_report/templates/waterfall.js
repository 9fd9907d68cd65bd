{% include "one_row.js" %}

// A row's way from the base to its class's probability.
const showRow = (() => {
  const [output, route, rivals] = ["answer", "route", "rival"].map((id) => document.getElementById(id));
  const isOneSplit = Object.keys(model.panels).length === 1,
    cutoff = `the cut-off of ${+(100 * model.cutoff).toPrecision(4)}%`;
  // The waterfall shows the card of `split`, or else the predicted class's card less the `rival`'s.
  let scored, split, rival;

  // `line` is the total at which the answer turns, which a cut-off moves away from 0.
  function onShow() {
    if (!model.byClass) return { ...scored.tallies[split], line: model.needed[split], toward: model.panels[split].right };
    const toward = `${model.classes[scored.end]}, of these two`;
    return { ...difference(scored.tallies[scored.end], scored.tallies[rival]), line: 0, toward };
  }

  const chance = (share) =>
    share > 0.9995 ? ">99.9%" : share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;

  // A row opens against the class that its advice is about, or at the split with the least margin.
  function begin(row, cells) {
    scored = score(cells);
    const margin = (node) => Math.abs(scored.tallies[node].total - model.needed[node]),
      label = model.labels?.[row] ?? scored.end;
    if (model.byClass) rival = label === scored.end ? scored.ranked[1] : label;
    else split = scored.route.reduce((a, b) => (margin(b) < margin(a) ? b : a));
  }

  function answer(cells, given) {
    const before = scored;
    scored = score(cells);
    // Where an edit changes the class, the waterfall compares the new class with the old one.
    if (model.byClass && scored.end !== before.end) rival = before.end;
    // Where an edit turns the row away from the split on show, it shows the split where it turned.
    if (!model.byClass && !scored.route.includes(split))
      split = before.route.findLast((node) => scored.route.includes(node));
    drawAnswer(given && score(given));
    if (model.byClass) drawRivals();
    else if (!isOneSplit) drawRoute();
    return { ...onShow(), reach: 1, unused: model.byClass ? "on neither card" : "not in this split" };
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
        model.cutoff ? `, so at ${cutoff} the model says ` : ", so the model says ",
        html("b", { class: sideOf(scored.tallies[0].total - model.needed[0]) }, model.classes[scored.end]),
      );
    if (SCALE) words.push(`. Its score is ${scoreOf(scored.tallies[0].total)}`);
    output.replaceChildren(html("strong", {}, chance(share)), ...words);
    Object.assign(output.dataset, {
      probability: share,
      of: model.classes[node],
      prediction: model.classes[scored.end],
    });
  }

  const spelledTotal = (total) => (SCALE ? String(scoreOf(total)) : signed(total));

  function drawSums(lines, draw, scale) {
    const { base, total, line, toward } = onShow();
    document.getElementById("waterfall").dataset.total = total;
    for (const [each, points] of [[lines.base, base], [lines.total, total]]) {
      draw(each, line, points, spelledTotal(points));
      each.note.textContent = `${chance(sigmoid(points))} for ${toward}`;
    }
    if (line) lines.total.note.append(`. The upright line is ${cutoff}, at ${spelledTotal(line)}`);
    const tick = (value) =>
      html(
        "span",
        { style: `left:${percentOf(scale.at(value))}` },
        SCALE ? spelledTotal(value) : scale.label(value),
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
        shown.arrange();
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

  const lastLines = () => ({ total: stepLine(SCALE ? "Score" : "Total", "sum"), axis: { element: html("div", { class: "step axis" }) } });
  const shown = oneRow({ begin, points: () => onShow().points, lastLines, answer, drawSums, touched: light });
  rivals?.addEventListener("change", () => {
    rival = +rivals.value;
    shown.arrange();
  });
  return shown.open;
})();

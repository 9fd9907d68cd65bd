// The slider of cutoff.html. _report/classifier/cutoffs.py gives the counts at each of its stops.
{
  const section = document.getElementById("cutoff"),
    table = JSON.parse(section.dataset.table);
  const [slider, back] = section.querySelectorAll(".dial input, .dial button");
  const percent = (share) => (Number.isNaN(share) ? "–" : `${(100 * share).toFixed(1)}%`);

  function move() {
    const at = slider.valueAsNumber,
      { positives, negatives } = table;
    const [stop, found, alarms] = [table.stops[at], table.true[at], table.false[at]];
    const recall = found / positives,
      precision = found / (found + alarms),
      flagged = (found + alarms) / (positives + negatives);
    const figures = {
      cutoff: `${+(100 * stop).toPrecision(6)}%`,
      threshold: stop,
      score: table.scores[at],
      flagged: percent(flagged),
      recall: percent(recall),
      precision: percent(precision),
      alarms: alarms.toLocaleString("en"),
      missed: (positives - found).toLocaleString("en"),
      error: percent((alarms + positives - found) / (positives + negatives)),
    };
    for (const each of section.querySelectorAll("[data-figure]")) each.textContent = figures[each.dataset.figure];
    const dots = { roc: [alarms / negatives, recall], precision: [recall, precision], gains: [flagged, recall] };
    for (const dot of section.querySelectorAll("[data-dot]")) {
      const [x, y] = dots[dot.dataset.dot];
      dot.setAttribute("visibility", Number.isNaN(y) ? "hidden" : "visible");
      dot.setAttribute("transform", `translate(${100 * x} ${100 - 100 * (y || 0)})`);
    }
    slider.setAttribute("aria-valuetext", figures.cutoff);
    back.disabled = section.querySelector(".keep").hidden = at === table.own;
  }

  slider.oninput = move;
  back.onclick = () => {
    slider.value = table.own;
    slider.focus();
    move();
  };
  move();
}

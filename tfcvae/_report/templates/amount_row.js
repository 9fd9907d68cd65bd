{% include "one_row.js" %}

// A row's way from the base to its amount. The bars start at the base, which is the upright line.
const showRow = (() => {
  const { amount } = model,
    output = document.getElementById("answer");
  const floor = amount.hasFloor ? 0 : -Infinity,
    amountOf = (total) => (amount.multiplies ? Math.exp(total) : Math.max(total, floor));
  let found;

  // This is `AmountCard.predict`. `row` has a cell for each column, and the row's exposure.
  function predicted(row) {
    const positions = Object.fromEntries(Object.keys(model.fields).map((column) => [column, positionOf(column, row[column])]));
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
    return { ...found, exposure: row.exposure, prediction, high, low: Math.max(low, floor) };
  }

  function exposureEditor(cells, edited) {
    const input = html("input", { "aria-label": amount.exposure, type: "number", step: "any", min: 0 });
    input.valueAsNumber = cells.exposure;
    input.oninput = () => {
      input.setAttribute("aria-invalid", !(input.valueAsNumber >= 0));
      if (!(input.valueAsNumber >= 0)) return;
      cells.exposure = input.valueAsNumber;
      edited();
    };
    return [input];
  }

  return oneRow({
    begin(row, cells) {
      cells.exposure = amount.exposures[row];
      found = predicted(cells);
    },
    points: () => found.points,
    lastLines: (cells, edited) => ({
      rate: amount.exposure && stepLine(`For one unit of ${amount.exposure}`, "sum"),
      exposure: amount.exposure && stepLine(amount.exposure, "", exposureEditor(cells, edited)),
      total: stepLine("Prediction", "sum"),
    }),
    answer(cells, before) {
      const { prediction, low, high } = (found = predicted(cells));
      const was = before ? ` (was ${inFull(predicted(before).prediction)})` : "";
      output.replaceChildren(html("strong", {}, inFull(prediction)), `${was}, with a 90% interval of ${inFull(low)} to ${inFull(high)}`);
      Object.assign(output.dataset, { prediction, low, high });
      return { ...found, base: 0, line: 0, unused: "only in the interval" };
    },
    drawSums(lines, draw) {
      draw(lines.base, 0, 0, inFull(amountOf(found.base)));
      const sum = lines.rate || lines.total,
        isRaised = !amount.multiplies && found.total < floor;
      draw(sum, 0, found.total - found.base, inFull(amountOf(found.total)));
      sum.note.textContent = isRaised ? `The points add up to ${inFull(found.total)}, but no training amount was below 0` : "";
      if (!lines.rate) return;
      draw(lines.exposure, 0, 0, `× ${inFull(found.exposure)}`);
      draw(lines.total, 0, 0, inFull(found.prediction));
    },
  }).open;
})();

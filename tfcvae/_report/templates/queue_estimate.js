// The share of the held-out rows' mistakes that the reader's setting would not queue.
const total = (values) => values.reduce((sum, value) => sum + value, 0);
const inPercent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : share < 1 && share > 0.995 ? ">99%" : `${Math.round(100 * share)}%`;

// This is `share_of` and `Share.interval` of _validate/intervals.py, on rows that are summed already.
function escapedShare({ tallies, quantile }) {
  const wrong = tallies.filter((each) => each.cost > 0),
    escapes = (each) => +!isTaken(reasonsToReview(each));
  const cost = total(wrong.map((each) => each.cost)),
    share = total(wrong.map((each) => each.cost * escapes(each))) / cost;
  const units = new Map();
  for (const each of wrong) units.set(each.unit, (units.get(each.unit) ?? 0) + each.cost * (escapes(each) - share));
  const isGrouped = !units.has(-1);
  const squares = isGrouped
    ? (total([...units.values()].map((sum) => sum ** 2)) * units.size) / (units.size - 1)
    : total(wrong.map((each) => each.squares * (escapes(each) - share) ** 2));
  let size = cost ** 2 / total(wrong.map((each) => each.squares));
  if (share > 0 && share < 1) size = Math.min(size, (share * (1 - share) * cost ** 2) / squares);
  else if (isGrouped) size = Math.min(size, units.size);
  const shift = quantile ** 2 / size,
    half = Math.sqrt(shift * share * (1 - share) + shift ** 2 / 4);
  const [low, high] = [-half, half].map((reach) => (share + shift / 2 + reach) / (1 + shift));
  return { share, low: Math.max(0, Math.min(low, share)), high: Math.min(1, Math.max(high, share)) };
}

function drawEstimate(queuedShare) {
  const { tallies, rows } = queue.estimate,
    found = escapedShare(queue.estimate);
  const weight = (some) => total(some.map((each) => each.weight));
  const heldShare = weight(tallies.filter((each) => isTaken(reasonsToReview(each)))) / weight(tallies);
  byId("escapes").textContent = inPercent(found.share);
  Object.assign(byId("escapes").dataset, found);
  byId("interval").textContent = `(95% interval ${inPercent(found.low)} to ${inPercent(found.high)})`;
  byId("held-share").textContent = inPercent(heldShare);
  // The warning needs a gap of five points, and of three standard errors.
  const mean = (queuedShare + heldShare) / 2,
    error = Math.sqrt(mean * (1 - mean) * (1 / rows + 1 / everyRow.length));
  byId("unlike").hidden = Math.abs(queuedShare - heldShare) <= Math.max(0.05, 3 * error);
}

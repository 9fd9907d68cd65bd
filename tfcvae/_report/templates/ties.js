// This judges an edited row as _novelty/ties/ties.py does. Tests hold it to the answers of `predict`.
const { ties } = model;

// A number's value is its standardised one, and a category's is its slot counted from 1.
function tiedValue(tied, cells, row) {
  const field = model.fields[tied.column],
    cell = field ? cells[tied.column] : tied.cells[row];
  if (tied.isCategory) return 1 + (field ? field.options[cell][2] : cell);
  // The median stands in for a missing cell or a special code, whose flag then adds to it.
  const single = Math.fround,
    [, flag] = tied.flagged.find(([each]) => each === cell) ?? [],
    number = cell === null || flag !== undefined ? tied.median : cell,
    moved = single(single(number - tied.origin) - single(tied.mean - tied.origin));
  return single(clamp(single(moved / single(tied.scale)), ...tied.ends) + (flag ?? 0));
}

// For each of the marks' columns, this gives the mark below its value and the share of the way to the next.
function marksBelow({ columns, starts, keys }, values) {
  return columns.map((column, at) => {
    const key = Math.max(values[column] + ties.stride * at, keys[starts[at]]),
      last = starts[at + 1] - 1;
    let mark = starts[at];
    while (mark < last && keys[mark + 1] <= key) mark++;
    return [mark, mark < last ? (key - keys[mark]) / (keys[mark + 1] - keys[mark]) : 0];
  });
}

function sumResiduals(values) {
  const knots = marksBelow(ties.knots, values),
    [least, most] = ties.logUnits;
  const curve = (at) => sum(knots.map(([knot, share]) => interpolate((slot) => ties.curves[slot][at], knot + share)));
  return ties.owners.map((_, at) => Math.abs(curve(at)) / Math.exp(clamp(curve(ties.owners.length + at), least[at], most[at])));
}

// It returns null for an ordinary row, and otherwise the name of the column that fits least.
function leastFitting(cells, row) {
  const values = ties.columns.map((tied) => tiedValue(tied, cells, row)),
    bins = marksBelow(ties.bins, values).map(([bin]) => bin);
  const { low, high, unit, rarity } = ties.ranges;
  const excess = values.map((value, at) =>
    Math.max(value < ties.missing / 2 ? Math.max((low[at] - value) / unit[at], value - high[at]) : 0, rarity[bins[at]]),
  );
  const residuals = sumResiduals(values);
  const holes = ties.holes.map(([a, b, width, offset]) => [a, b, ties.depths[bins[a] * width + bins[b] + offset] ?? 0]);
  for (const [a, b, scaleOfA, scaleOfB, slack, depth] of ties.orders) {
    const areKnown = values[a] > -ties.clip && values[a] < ties.missing / 2 && values[b] < ties.clip;
    if (areKnown && values[a] * scaleOfA - values[b] * scaleOfB > slack) holes.push([a, b, depth]);
  }
  const joint = ties.logShares.map((share, group) => share + sum(bins.map((bin) => ties.logChances[bin][group]))),
    top = Math.max(...joint),
    logChance = top + Math.log(sum(joint.map((each) => Math.exp(each - top))));
  const signs = [...[excess, residuals, holes.map((hole) => hole[2])].map((each) => Math.max(0, ...each)), -logChance];
  if (signs.every((sign, at) => sign <= ties.bounds[at])) return null;

  const blames = bins.map((bin, column) => {
    const own = [
      4 * excess[column],
      Math.max(0, ...residuals.filter((_, at) => ties.owners[at] === column)),
      Math.hypot(...holes.filter(([a, b]) => a === column || b === column).map((hole) => hole[2])),
      Math.log(sum(joint.map((each, group) => Math.exp(each - logChance - ties.logChances[bin][group])))),
    ];
    return sum(own.map((each, at) => Math.log1p(each / ties.units[at])));
  });
  return model.names[ties.columns[blames.indexOf(Math.max(...blames))].column];
}

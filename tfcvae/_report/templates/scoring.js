// This is the model itself, as _model/cards/ defines it. Tests hold it to the answers of `predict`.
const UNSEEN = -1;
const sigmoid = (points) => 1 / (1 + Math.exp(-points));

function positionOf(column, value) {
  const field = model.fields[column];
  if (field.options) return field.options[value][1];
  if (value === null) return field.missing;
  const single = (number) => Math.fround(number - field.origin);
  const ruler = model.rulers[column],
    knots = ruler.knots.map(single),
    x = single(value),
    above = knots.findIndex((knot) => knot > x),
    code = ruler.codes.map(single).indexOf(x);
  if (code >= 0) return knots.length + ruler.slots.length - ruler.codes.length + code;
  if (above <= 0) return above ? knots.length - 1 : 0;
  if (ruler.ranges.length) return above - 1;
  return above - 1 + (x - knots[above - 1]) / (knots[above] - knots[above - 1]);
}

function interpolate(read, position, unseen = 0) {
  const slot = Math.floor(position),
    beyond = position - slot;
  if (slot < 0) return unseen;
  return beyond ? read(slot) + beyond * (read(slot + 1) - read(slot)) : read(slot);
}

function pointsOf(chart, positions) {
  const at = chart.columns.map((column) => positions[column]);
  if (chart.words.length) return model.fields[chart.columns[0]].points[at[0]][chart.card];
  if (!chart.sides.length) return interpolate((slot) => chart.points[slot], at[0]);
  const [down, across] = chart.sides.map(({ table }, side) =>
    interpolate((slot) => table[slot], at[side], UNSEEN),
  );
  const width = chart.sides[1].labels.length;
  return interpolate((i) => interpolate((j) => chart.points[i * width + j], across), down);
}

// A tally holds a card's base and total, each column's points, and their share from pairs.
function tally(panel, positions) {
  const points = {},
    paired = {};
  for (const chart of panel.charts) {
    const share = pointsOf(chart, positions) / chart.columns.length;
    for (const column of chart.columns) {
      points[column] = (points[column] ?? 0) + share;
      if (chart.sides.length) paired[column] = (paired[column] ?? 0) + share;
    }
  }
  return { points, paired, base: panel.base, total: panel.base + sum(Object.values(points)) };
}

// This tally sums to the log odds of one class against another.
function difference(own, other) {
  const less = (key) =>
    Object.fromEntries(
      Object.keys({ ...own[key], ...other[key] }).map((at) => [at, (own[key][at] ?? 0) - (other[key][at] ?? 0)]),
    );
  return { points: less("points"), paired: less("paired"), base: own.base - other.base, total: own.total - other.total };
}

// `cells` are by column. `end` is the key of the predicted class in `chances` and `model.classes`,
// and `path` lists the nodes that the row passes.
function score(cells) {
  const positions = Object.fromEntries(
    Object.entries(cells).map(([column, value]) => [column, positionOf(column, value)]),
  );
  return (model.byClass ? scoreClasses : scoreSplits)(positions);
}

// Each class has a card, and the probabilities are the softmax of the totals.
function scoreClasses(positions) {
  const tallies = model.classes.map((_, label) => tally(model.panels[label], positions));
  const ranked = [...model.paths].sort(([a], [b]) => tallies[b].total - tallies[a].total);
  const [end, path] = ranked[0],
    odds = tallies.map(({ total }) => Math.exp(total - tallies[end].total)),
    all = sum(odds);
  return { tallies, chances: odds.map((each) => each / all), end, path, ranked: ranked.map(([label]) => label) };
}

// Each split has a card, and a class's probability is the product of the chances on its route.
function scoreSplits(positions) {
  const tallies = {},
    chances = {},
    route = [];
  const descend = (node, chance) => {
    if (!model.children[node]) return (chances[node] = chance);
    const { total } = (tallies[node] = tally(model.panels[node], positions));
    model.children[node].forEach((child, isRight) =>
      descend(child, chance * sigmoid(isRight ? total : -total)),
    );
  };
  descend(0, 1);
  let end = 0;
  for (; model.children[end]; end = model.children[end][+(tallies[end].total > model.needed[end])]) route.push(end);
  // The class that is reached shares one mean with each class that is likelier than that mean.
  // A cut-off leaves the probabilities as they are.
  const pooled = [end],
    mean = () => sum(pooled.map((node) => chances[node])) / pooled.length;
  const others = Object.keys(chances).filter((node) => !model.cutoff && +node !== end);
  for (const node of others.sort((a, b) => chances[b] - chances[a])) if (chances[node] > mean()) pooled.push(node);
  const shared = mean();
  for (const node of pooled) chances[node] = node === end ? shared : shared * (1 - 1e-6);
  return { tallies, chances, route, end, path: [...route, end], isAveraged: pooled.length > 1 };
}

// The model itself: a twin of _model/cards/card.py and _model/head.py, which a test holds it to.
const UNSEEN = -1;
const sigmoid = (points) => 1 / (1 + Math.exp(-points));

function positionOf(column, value) {
  const field = model.fields[column];
  if (field.options) return field.options[value][1];
  if (value === null) return field.missing;
  const single = (number) => Math.fround(number - field.origin);
  const knots = model.rulers[column].knots.map(single),
    x = single(value),
    above = knots.findIndex((knot) => knot > x);
  if (above <= 0) return above ? knots.length - 1 : 0;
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

// A split's total, each column's points, and the part of those that comes from pairs.
function tally(board, positions) {
  const points = {},
    paired = {};
  for (const chart of board.charts) {
    const share = pointsOf(chart, positions) / chart.columns.length;
    for (const column of chart.columns) {
      points[column] = (points[column] ?? 0) + share;
      if (chart.sides.length) paired[column] = (paired[column] ?? 0) + share;
    }
  }
  return { points, paired, total: board.base + sum(Object.values(points)) };
}

// `cells` are by column. `end` is the node where the route reaches a class.
function score(cells) {
  const positions = Object.fromEntries(
    Object.entries(cells).map(([column, value]) => [column, positionOf(column, value)]),
  );
  const tallies = {},
    chances = {},
    route = [];
  const descend = (node, chance) => {
    if (!model.children[node]) return (chances[node] = chance);
    const { total } = (tallies[node] = tally(model.boards[node], positions));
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
  return { tallies, chances, route, end, isAveraged: pooled.length > 1 };
}

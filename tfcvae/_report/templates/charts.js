// A term as a curve, bars or a heat map. _report/scorecards/panels.py describes `model`.
const model = JSON.parse(document.getElementById("model").textContent);
const DAY = 86400000,
  WIDTH = 340,
  CATEGORIES = 10;

// Strings among the children become text nodes, so no name is ever read as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const cut = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sideOf = (value) => (value > 0 ? "right" : "left");
const DIGITS = model.exact ? 2 : 1;
// This is `Schema.wording`: what `edit --name` calls a column or a pair.
const wordings = new Map(model.wordings);
const worded = (...names) => wordings.get(names.join(" × ")) ?? names.map((name) => wordings.get(name) ?? name).join(" × ");

// A card with a scale is shown in its whole points, which fall as the log odds rise.
const SCALE = model.scale;
const scoreOf = (total) => Math.round(SCALE.offset + SCALE.factor * total);

// An amount's points are shown in its own units, or under a log link as factors.
const AS_FACTORS = model.amount?.multiplies,
  IN_UNITS = model.amount && !AS_FACTORS;
// This is the size of ordinary points, which for log odds and logs of factors is about 1.
const USUAL = (IN_UNITS && model.panels[0].ranking[0]?.[1]) || 1;

const inBrief = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const inFull = (value) =>
  value
    .toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 })
    .replace("-", "−");

// This spells the size of some points, whichever their sign.
function sized(points) {
  if (AS_FACTORS) return signed(Math.abs(points));
  if (SCALE) return String(+Math.abs(SCALE.factor * points).toFixed(1));
  return IN_UNITS ? inBrief(Math.abs(points)) : Math.abs(points).toFixed(DIGITS);
}

function signed(value, isInFull = false) {
  if (AS_FACTORS) return `× ${value > -2.3 && value < 2.3 ? Math.exp(value).toFixed(2) : inBrief(Math.exp(value))}`;
  if (SCALE) return withSign(-value, sized(value));
  if (!IN_UNITS) return withSign(value, Math.abs(value).toFixed(DIGITS));
  // Digits far below the size of ordinary points would only be noise.
  const step = 10 ** (Math.floor(Math.log10(USUAL)) - 3);
  return withSign(value, (isInFull ? inFull : inBrief)(Math.round(Math.abs(value) / step) * step));
}

const withSign = (value, size) => (/[1-9]/.test(size) ? (value > 0 ? "+" : "−") : "") + size;

function spelled(ruler, value) {
  if (ruler.kind !== "date") return String(ruler.is_whole ? value : +value.toPrecision(7));
  return new Date(Math.round(value * DAY))
    .toISOString()
    .slice(0, ruler.is_whole ? 10 : 16)
    .replace("T", " ");
}

// Round limits around some values and 0, with the ticks between them.
function scaleOf(values) {
  if (!SCALE) return limitsOf(values);
  const { ticks, at, label } = limitsOf(values.map((value) => SCALE.factor * value));
  return {
    ticks: ticks.map((tick) => tick / SCALE.factor),
    at: (value) => at(SCALE.factor * value),
    label: (tick) => label(SCALE.factor * tick),
  };
}

function limitsOf(values) {
  const least = values.reduce((a, b) => Math.min(a, b), 0),
    most = values.reduce((a, b) => Math.max(a, b), 0);
  const span = Math.max(most - least, 0.02 * USUAL),
    power = 10 ** Math.floor(Math.log10(span / 5));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= span / 5);
  const low = least - 0.06 * span,
    high = least + 1.06 * span,
    ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) ticks.push(count * step);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9)),
    at = (value) => clamp((value - low) / (high - low), 0, 1);
  if (!AS_FACTORS)
    return { ticks, at, label: (tick) => withSign(tick, IN_UNITS ? inBrief(Math.abs(tick)) : Math.abs(tick).toFixed(digits)) };
  // Each tick moves to a round factor nearby.
  const round = (tick) => {
    const factor = Math.exp(tick),
      unit = 10 ** Math.floor(Math.log10(factor * step) + 0.2);
    return Math.log(Math.round(factor / unit) * unit || factor);
  };
  const rounded = [...new Set(ticks.map((tick) => tick && round(tick)))].filter((tick) => low <= tick && tick <= high);
  return { ticks: rounded, at, label: (tick) => `× ${+Math.exp(tick).toPrecision(4)}` };
}

const percentOf = (share) => `${(100 * share).toFixed(2)}%`;
const between = (scale, from, to) =>
  `left:${percentOf(Math.min(scale.at(from), scale.at(to)))};width:${percentOf(Math.abs(scale.at(to) - scale.at(from)))}`;

function reading(chart, slot, name) {
  const band = chart.low.length ? ` (${signed(chart.low[slot])} to ${signed(chart.high[slot])})` : "";
  return `${name}: ${signed(chart.points[slot])}${band}`;
}

// The pointer or the arrow keys choose one of `spots`, whose words then stand below the picture.
function readable(picture, spots, resting, across = 1) {
  const cursor = svg("circle", { class: "cursor", r: 4, visibility: "hidden" });
  const words = html("p", { class: "note reading", "aria-live": "polite" }, resting);
  let at = -1;
  const move = (to) => {
    const spot = spots[(at = to)];
    fill(cursor, spot ? { cx: spot.x, cy: spot.y, visibility: "visible" } : { visibility: "hidden" }, []);
    words.textContent = spot?.words ?? resting;
  };
  picture.onpointermove = picture.onpointerdown = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      picture.getScreenCTM().inverse(),
    );
    const distances = spots.map((spot) => Math.abs(spot.x - x) + (across > 1) * Math.abs(spot.y - y));
    move(distances.indexOf(Math.min(...distances)));
  };
  picture.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1, ArrowUp: across, ArrowDown: -across }[event.key];
    if (!step) return;
    event.preventDefault();
    move(clamp(at + step, 0, spots.length - 1));
  };
  picture.onblur = () => move(-1);
  picture.onpointerleave = (event) => event.pointerType === "mouse" && move(-1);
  return [fill(picture, { tabindex: 0, role: "img" }, [cursor]), words];
}

function curve(chart, ruler, scale) {
  const count = ruler.knots.length,
    gaps = ruler.apart.map((label) => 14 + 5.6 * label.length),
    squeeze = Math.min(1, 170 / sum(gaps));
  const left = model.amount ? 42 : 34,
    right = WIDTH - 6 - squeeze * sum(gaps),
    top = 4,
    bottom = 140,
    floor = 172,
    apart = gaps.map((gap, i) => right + 6 + squeeze * (sum(gaps.slice(0, i)) + gap / 2));
  const x = (place) => left + 10 + place * (right - left - 20),
    y = (value) => bottom - scale.at(value) * (bottom - top);
  const path = (values) =>
    ruler.places.flatMap((place, i) =>
      (ruler.ranges.length ? [i / count, (i + 1) / count] : [place]).map((at) => `${x(at).toFixed(1)},${y(values[i]).toFixed(1)}`),
    );
  const bars = chart.histogram.map(([from, to, rows]) => [x(from), x(to), rows]);
  bars.push(...apart.map((at, i) => [at - 6, at + 6, chart.rows[count + i]]));
  const most = Math.max(...bars.map((bar) => bar[2]), 1);
  const spots = ruler.knots.map((knot, i) => ({
    x: x(ruler.places[i]),
    y: y(chart.points[i]),
    words: reading(chart, i, ruler.ranges[i] ?? spelled(ruler, knot)),
  }));
  const dots = count <= 16 && !ruler.ranges.length ? [...spots] : [];
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${floor + 19}`,
      "aria-label": `Curve of ${ruler.name}. The arrow keys read it.`,
    },
    scale.ticks.flatMap((tick) => [
      svg("line", { class: tick ? "grid" : "zero", x1: left, x2: WIDTH, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 4, y: y(tick) + 4, "text-anchor": "end" }, scale.label(tick)),
    ]),
    bars
      .filter((bar) => bar[2])
      .map(([from, to, rows]) => {
        const height = Math.max(1, (26 * rows) / most);
        return svg("rect", {
          class: "rows",
          x: from + 0.4,
          width: Math.max(to - from - 0.8, 1),
          y: floor - height,
          height,
        });
      }),
    ruler.ticks.flatMap(([place, label]) => {
      const anchor =
        label.length < 7 || (place > 0.1 && place < 0.9) ? "middle" : place < 0.5 ? "start" : "end";
      return [
        svg("line", { class: "zero", x1: x(place), x2: x(place), y1: floor, y2: floor + 4 }),
        svg("text", { x: x(place), y: floor + 15, "text-anchor": anchor }, label),
      ];
    }),
    chart.low.length &&
      svg("polygon", {
        class: "band",
        points: [...path(chart.low), ...path(chart.high).reverse()].join(" "),
      }),
    svg("polyline", { class: "curve", points: path(chart.points).join(" ") }),
  );
  apart.forEach((at, i) => {
    const slot = count + i,
      words = `${reading(chart, slot, ruler.slots[i].slice(1, -1))}, ${counted(chart.rows[slot], "row")}`;
    spots.push({ x: at, y: y(chart.points[slot]), words });
    dots.push(spots[slot]);
    picture.append(svg("text", { x: at, y: floor + 15, "text-anchor": "middle", "font-size": `${squeeze}em` }, ruler.apart[i]));
    if (chart.low.length) {
      const ends = [y(chart.high[slot]), y(chart.low[slot])];
      picture.append(svg("rect", { class: "band", x: at - 6, width: 12, y: Math.min(...ends), height: Math.abs(ends[1] - ends[0]) }));
    }
  });
  // Where most rows lie at one value, as they do at 0 in an amount, a line alone would hide them.
  const fullest = chart.rows.indexOf(Math.max(...chart.rows.slice(0, count)));
  const share = chart.rows[fullest] / sum(chart.rows);
  const notes = ruler.is_uneven ? ["Uneven axis, stretched where the rows are."] : [];
  if (ruler.codes.length) notes.push("Special codes stand apart, on the right.");
  if (count > 4 && share > 0.4 && !ruler.ranges.length) {
    dots.push(spots[fullest]);
    notes.push(`${(100 * share).toFixed(0)}% of rows are at ${spots[fullest].words}.`);
  }
  picture.append(...dots.map((dot) => svg("circle", { class: "dot", cx: dot.x, cy: dot.y, r: 2.5 })));
  return readable(picture, spots, notes.join(" "));
}

function categoryBars(chart, ruler, scale) {
  const total = sum(chart.rows),
    names = chart.words.length ? chart.words : ruler.slots,
    weight = (slot) => chart.rows[slot] * Math.abs(chart.points[slot]);
  const slots = [...chart.points.keys()].sort((a, b) => weight(b) - weight(a));
  const line = (slot) => {
    const points = chart.points[slot],
      share = (100 * chart.rows[slot]) / total;
    const title = `${reading(chart, slot, names[slot])}, ${counted(chart.rows[slot], "row")}`;
    const rows = chart.words.length ? chart.rows[slot].toLocaleString("en") : `${share.toFixed(0)}%`;
    return html(
      "div",
      { class: "category", title },
      html("span", { class: "name" }, names[slot]),
      html(
        "span",
        { class: "track", style: `--zero:${percentOf(scale.at(0))}` },
        html("i", { class: sideOf(points), style: between(scale, 0, points) }),
        chart.low.length &&
          html("i", { class: "whisker", style: between(scale, chart.low[slot], chart.high[slot]) }),
      ),
      html("b", {}, signed(points)),
      html("span", { class: "soft" }, share > 0 && rows === "0%" ? "<1%" : rows),
    );
  };
  const lines = (some) => some.sort((a, b) => chart.points[b] - chart.points[a]).map(line);
  const head = html(
    "div",
    { class: "category soft" },
    html("span"),
    html("span"),
    html("span", {}, AS_FACTORS ? "factor" : model.exact ? "points" : "effect"),
    html("span", {}, "rows"),
  );
  const list = html("div", {}, lines(slots.slice(0, slots.length > CATEGORIES + 2 ? CATEGORIES : undefined)));
  if (list.children.length === slots.length) return [head, list];
  const more = html("button", { class: "more" }, `Show all ${slots.length}`);
  more.onclick = () => {
    fill(list, { class: "long", tabindex: 0 }, []).replaceChildren(...lines(slots));
    more.remove();
    list.focus({ preventScroll: true });
  };
  return [head, list, more];
}

function heatMap(chart, rulers) {
  const [down, across] = chart.sides.map((side) => side.labels);
  const longest = (labels, most) => Math.min(most, Math.max(...labels.map((label) => label.length)));
  const left = Math.max(20 + 5.8 * longest(down, 16), 60),
    wide = (WIDTH - left) / across.length;
  const tall = clamp(140 / down.length, down.length > 14 ? 8 : 12, 36),
    floor = tall * down.length;
  const slants = 6.2 * longest(across, 16) > wide,
    foot = floor + (slants ? 26 + 3.8 * longest(across, 16) : 30);
  const reach = Math.max(...chart.points.map(Math.abs), 0.01 * USUAL);
  const spots = chart.points.map((points, cell) => {
    const i = Math.floor(cell / across.length),
      j = cell % across.length;
    const words = `${down[i]} and ${across[j]}: ${signed(points)}, ${counted(chart.rows[cell], "row")}`;
    return { x: left + (j + 0.5) * wide, y: floor - (i + 0.5) * tall, words };
  });
  const label = (attributes, text, most) => svg("text", attributes, cut(text, most), svg("title", {}, text));
  // A cell's points are written in it. Where they would be too small for a screen, only paper has them.
  const letters = Math.max(...chart.points.map((points) => signed(points).replace("× ", "").length)),
    fontSize = Math.min(9, tall - 2, wide / (0.62 * letters));
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${foot + 4}`,
      "aria-label": `Heat map of ${rulers[0].name} and ${rulers[1].name}. The arrow keys read it.`,
    },
    spots.flatMap(({ x, y }, cell) => [
      svg("rect", {
        class: `cell ${sideOf(chart.points[cell])}`,
        x: x - wide / 2,
        y: y - tall / 2,
        width: wide,
        height: tall,
        "fill-opacity": Math.abs(chart.points[cell]) / reach,
      }),
      chart.rows[cell]
        ? svg(
            "text",
            {
              class: `value ${fontSize < 7.5 ? "fine" : ""} ${Math.abs(chart.points[cell]) > 0.8 * reach ? "on-dark" : ""}`,
              style: `font-size:${fontSize}px`,
              x,
              y: y + 0.35 * fontSize,
            },
            signed(chart.points[cell]).replace("× ", ""),
          )
        : svg("text", { x, y: y + 4, "text-anchor": "middle" }, tall < 12 ? "·" : "×"),
    ]),
    // A fine grid has room for only every other label.
    down.map((text, i) =>
      (tall >= 12 || (down.length - i) % 2) && label({ x: left - 4, y: floor - (i + 0.5) * tall + 4, "text-anchor": "end" }, text, 16),
    ),
    across.map((text, j) => {
      if (wide < 18 && !((across.length - j) % 2)) return null;
      const transform = `translate(${left + (j + 0.5) * wide + 3 * slants} ${floor + (slants ? 9 : 13)}) rotate(${-40 * slants})`;
      return label({ transform, "text-anchor": slants ? "end" : "middle" }, text, 16);
    }),
    label(
      { class: "axis", transform: `translate(10 ${floor / 2}) rotate(-90)`, "text-anchor": "middle" },
      rulers[0].name,
      Math.floor(floor / 6),
    ),
    label({ class: "axis", x: (left + WIDTH) / 2, y: foot, "text-anchor": "middle" }, rulers[1].name, 36),
  );
  const legend = html(
    "div",
    { class: "legend note" },
    signed(-reach),
    html("i"),
    signed(reach),
    chart.rows.includes(0) && html("span", {}, `${tall < 12 ? "·" : "×"} no rows`),
  );
  const [drawn, words] = readable(picture, spots, `On top of each column's own ${AS_FACTORS ? "factor" : "points"}.`, across.length);
  return [drawn, legend, words];
}

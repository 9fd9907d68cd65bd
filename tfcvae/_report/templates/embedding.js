const all = (selector) => [...document.querySelectorAll(selector)];
const leavesUnder = (node) =>
  points.children[node].length ? points.children[node].flatMap(leavesUnder) : [node];
const DIM = "#dfe1e5";
let chosen = 0;

function paint(canvas, lit) {
  const size = (canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio));
  const pen = canvas.getContext("2d");
  const scale = size / points.side;
  function dots(xy, keep, colourOf) {
    const rows = [...Array(xy.length / 2).keys()].filter(keep);
    const radius = (size / 400) * Math.min(5, Math.max(0.9, 9 / rows.length ** 0.23));
    for (const row of rows) {
      pen.fillStyle = colourOf(row);
      pen.beginPath();
      pen.arc(xy[2 * row] * scale, xy[2 * row + 1] * scale, radius, 0, 2 * Math.PI);
      pen.fill();
    }
    return rows.length;
  }
  const { xy, leaf = points.leaf, group = points.group } = points.panels[canvas.dataset.panel];
  if (canvas.dataset.panel === "given") dots(points.panels.tree.xy, () => true, () => DIM);
  dots(xy, (row) => !lit.has(leaf[row]), () => DIM);
  const colourOf = (row) => (group[row] < 0 ? "#5b6473" : points.colours[group[row]]);
  canvas.dataset.lit = dots(xy, (row) => lit.has(leaf[row]), colourOf);
}

function choose(node) {
  chosen = node;
  const lit = new Set(leavesUnder(node));
  all("canvas").forEach((canvas) => paint(canvas, lit));
  for (const mark of all("[data-node]")) {
    const isChosen = node > 0 && Number(mark.dataset.node) === node;
    mark.classList.toggle("chosen", isChosen);
    mark.querySelector("button")?.setAttribute("aria-pressed", isChosen);
  }
  for (const hull of all("[data-hull]")) {
    const state = lit.has(Number(hull.dataset.hull)) ? "lit" : "unlit";
    hull.setAttribute("class", node > 0 ? state : "");
  }
  const name = `${points.children[node].length ? "Node" : "Leaf"} ${node}`;
  document.getElementById("chosen").textContent = node
    ? `${name}: ${points.rows[node].toLocaleString("en")} rows. Choose it again to see all.`
    : "All rows, with each leaf's hull.";
}

function nearestLeaf(event) {
  const scale = points.side / event.target.clientWidth;
  const { xy } = points.panels.tree;
  const far = points.leaf.map((_, row) =>
    Math.hypot(xy[2 * row] - event.offsetX * scale, xy[2 * row + 1] - event.offsetY * scale));
  return points.leaf[far.indexOf(far.reduce((a, b) => Math.min(a, b)))];
}

document.addEventListener("click", (event) => {
  const mark = event.target.closest("[data-node]");
  if (!mark && !event.target.matches(".stack canvas")) return;
  const node = mark ? Number(mark.dataset.node) : nearestLeaf(event);
  const isLink = mark?.matches("a");
  choose(node === chosen && !isLink ? 0 : node);
  if (chosen && !mark?.matches(".card")) {
    event.preventDefault();
    document.querySelector(`.card[data-node="${chosen}"]`).scrollIntoView({ block: "center" });
  }
});
addEventListener("resize", () => choose(chosen));
choose(0);

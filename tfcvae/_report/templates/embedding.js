const leavesUnder = (node) =>
  points.children[node].length ? points.children[node].flatMap(leavesUnder) : [node];
const DIM = "#dfe1e5";
const panel = document.getElementById("path");
const parents = new Map(points.children.flatMap((pair, node) => pair.map((child) => [child, node])));
const pathTo = (node) => (node === undefined ? [] : [...pathTo(parents.get(node)), node]);
const nameOf = (node) => `${points.children[node].length ? "node" : "leaf"} ${node}`;
let chosen; // a node, or undefined for none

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

const paintAll = () => {
  const lit = new Set(leavesUnder(chosen ?? 0));
  all("canvas").forEach((canvas) => paint(canvas, lit));
  return lit;
};

function show(node) {
  chosen = node;
  const path = pathTo(node);
  const any = path.length > 0;
  panel.hidden = !any;
  document.querySelector(".branches").hidden = any;
  all("[data-when-chosen]").forEach((note) => (note.hidden = !any));
  const lit = paintAll();
  for (const mark of all(".overview [data-node], [data-edge]")) {
    mark.classList.toggle("on-path", path.includes(Number(mark.dataset.node ?? mark.dataset.edge)));
  }
  for (const hull of all("[data-hull]")) {
    const state = lit.has(Number(hull.dataset.hull)) ? "lit" : "unlit";
    hull.setAttribute("class", any ? state : "");
  }
  for (const step of all("[data-step]")) {
    const own = Number(step.dataset.step);
    step.hidden = !path.includes(own);
    step.dataset.goes = ["left", "right"][points.children[own].findIndex((child) => path.includes(child))] ?? "";
  }
  const rows = any && `${points.rows[node].toLocaleString("en")} row${points.rows[node] === 1 ? "" : "s"}`;
  document.getElementById("path-title").textContent = any ? `The path to ${nameOf(node)}` : "";
  document.getElementById("chosen").textContent = any
    ? `${[...path.slice(0, -1), nameOf(node)].join(" → ")}: ${rows}`
    : "All rows, with each leaf's hull.";
}

function choose(node) {
  const last = chosen;
  show(node);
  history.replaceState(null, "", node === undefined ? "#tree" : `#node-${node}`);
  if (node === undefined) {
    const button = document.querySelector(`.card[data-node="${last}"] .name`);
    button.focus({ preventScroll: true });
    button.scrollIntoView({ block: "center" });
  } else {
    panel.focus({ preventScroll: true });
    document.querySelector(".tree-top").scrollIntoView();
  }
}

function nearestLeaf(event) {
  const scale = points.side / event.target.clientWidth;
  const { xy, leaf = points.leaf } = points.panels[event.target.dataset.panel];
  const far = leaf.map((_, row) =>
    Math.hypot(xy[2 * row] - event.offsetX * scale, xy[2 * row + 1] - event.offsetY * scale));
  return leaf[far.indexOf(far.reduce((a, b) => Math.min(a, b)))];
}

function enlarge(button) {
  const dialog = document.getElementById("enlarged");
  const image = button.querySelector("img");
  dialog.querySelector("h3").textContent = image.alt;
  dialog.querySelector(".picture").replaceChildren(image.cloneNode());
  all("[data-key]").forEach((key) => (key.hidden = key.dataset.key !== button.dataset.enlarges));
  dialog.showModal();
}

function followAddress() {
  const node = Number(location.hash.match(/^#node-(\d+)$/)?.[1]);
  if (node < points.children.length) choose(node);
  else show(undefined);
}

document.addEventListener("click", (event) => {
  const picture = event.target.closest("[data-enlarges]");
  const mark = event.target.closest("[data-node]");
  if (picture) enlarge(picture);
  else if (event.target.matches("dialog")) event.target.close();
  else if (event.target.matches("#all-nodes")) choose(undefined);
  else if (event.target.matches("canvas")) choose(nearestLeaf(event));
  else if (mark) {
    event.preventDefault();
    choose(Number(mark.dataset.node));
  }
});
panel.addEventListener("keydown", (event) => event.key === "Escape" && choose(undefined));
addEventListener("resize", paintAll);
addEventListener("hashchange", followAddress);
followAddress();

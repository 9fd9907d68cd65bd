const tree = document.querySelector(".tree");

function light(path) {
  tree?.classList.toggle("following", path.length > 0);
  for (const part of all("[data-node]")) part.classList.toggle("lit", path.includes(part.dataset.node));
}

function choose(button) {
  const path = button.dataset.path?.split(" ") ?? [];
  for (const panel of all("#panels .panel")) panel.hidden = panel.id !== button.dataset.panel;
  for (const other of all("[data-panel]")) {
    other.classList.toggle("chosen", other === button);
    other.setAttribute("aria-pressed", other === button);
  }
  light(path);
  document.getElementById("trail")?.replaceChildren(...path.map((node, i) => trailStop(node, path[i + 1])));
}

// A narrow screen has no room for the tree beside the panel, so a copy of the lit path goes along.
function trailStop(node, next) {
  const stop = document.createElement("span");
  stop.className = next ? tree.querySelector(`.edge[data-node="${next}"]`).dataset.side : "end";
  stop.append(...tree.querySelector(`:not(.edge)[data-node="${node}"]`).cloneNode(true).childNodes);
  return stop;
}

function reveal(button) {
  const isBeside = getComputedStyle(document.querySelector("aside")).position === "sticky";
  const target = document.querySelector(isBeside ? ".leaf.lit" : "#panels");
  const block = !isBeside ? "start" : button.closest(".mistakes") ? "center" : "nearest";
  target?.scrollIntoView({ block });
  moveFocus(document.getElementById(button.dataset.panel), button);
}

function show(panel) {
  const stop = panel.querySelector("input").value;
  panel.style.setProperty("--stop", stop);
  for (const part of all("[data-stop], [data-mark]", panel)) {
    part.classList.toggle("on", (part.dataset.stop ?? part.dataset.mark) === stop);
  }
  all(".traversal", panel).forEach((traversal, index) => {
    traversal.hidden = index !== panel.querySelector("select").selectedIndex;
    if (!traversal.hidden) all(".screen img", panel).forEach((img, i) => (img.src = traversal.children[i].src));
  });
}

for (const button of all("[data-panel]")) {
  button.addEventListener("click", () => {
    choose(button);
    reveal(button);
    keepInAddress(button.dataset.address);
  });
}
for (const panel of all(".panel").filter((each) => each.querySelector(".slider"))) {
  panel.addEventListener("input", () => show(panel));
  show(panel);
}
all(".split[data-panel]").slice(0, 1).forEach(choose);
for (const event of ["DOMContentLoaded", "hashchange"]) {
  addEventListener(event, () => all("[data-address]").find((each) => `#${each.dataset.address}` === location.hash)?.click());
}

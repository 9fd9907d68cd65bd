"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const tree = document.querySelector(".tree");

function choose(button) {
  const path = button.dataset.path?.split(" ") ?? [];
  for (const panel of all("#panels .panel")) panel.hidden = panel.id !== button.dataset.panel;
  for (const other of all("[data-panel]")) {
    other.classList.toggle("chosen", other === button);
    other.setAttribute("aria-pressed", other === button);
  }
  tree.classList.toggle("following", path.length > 0);
  for (const part of all("[data-node]")) part.classList.toggle("lit", path.includes(part.dataset.node));
}

function reveal(button) {
  // On a narrow screen the panel lies below the tree; on a wide one it stays beside it.
  const isBeside = getComputedStyle(document.querySelector("aside")).position === "sticky";
  const target = document.querySelector(isBeside ? ".leaf.lit" : "#panels");
  const block = button.closest(".mistakes") ? "center" : "nearest";
  target?.scrollIntoView({ behavior: "smooth", block });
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
  });
}
for (const panel of all(".panel").filter((each) => each.querySelector(".slider"))) {
  panel.addEventListener("input", () => show(panel));
  show(panel);
}
all(".split").slice(0, 1).forEach(choose);

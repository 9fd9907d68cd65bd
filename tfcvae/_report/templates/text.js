function light(path) {
  tree?.classList.add("following");
  for (const part of all("[data-node]")) part.classList.toggle("lit", path.includes(part.dataset.node));
}

function read(entry) {
  for (const text of all("#reading .text")) text.hidden = text.id !== `read-${entry.dataset.text}`;
  for (const other of all(".entry")) other.setAttribute("aria-pressed", other === entry);
  // Only the list moves, and only where the entry is out of its sight.
  const list = entry.parentElement;
  const top = Math.max(list.scrollTop, entry.offsetTop + entry.offsetHeight - list.clientHeight);
  list.scrollTop = Math.min(top, entry.offsetTop);
}

function goTo(entry) {
  const search = document.querySelector("#texts [data-finds]");
  search.value = "";
  find(search);
  entry.click();
  const text = document.getElementById(`read-${entry.dataset.text}`);
  text.scrollIntoView({ block: "start" });
  text.focus({ preventScroll: true });
}

// Every word must match. Those whose names do come first.
function find(search) {
  const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replaceAll("_", " ");
  const words = plain(search.value).split(/\s+/);
  const has = (...parts) => words.every((word) => plain(parts.map((part) => part.textContent).join(" ")).includes(word));
  const items = all(search.dataset.finds);
  for (const item of items) {
    const name = item.querySelector("h3, small");
    item.hidden = !has(name, ...all("bdi, [dir]", item));
    item.style.order = has(name) ? 0 : 1;
  }
  items[0].parentElement.querySelector(".nothing").hidden = items.some((item) => !item.hidden);
  items[0].parentElement.scrollTop = 0;
}

for (const search of all("[data-finds]")) search.addEventListener("input", () => find(search));
for (const entry of all(".entry")) {
  entry.addEventListener("click", () => {
    read(entry);
    light(entry.dataset.path.split(" "));
    keepInAddress(entry.dataset.address);
  });
}
for (const button of all("[data-example-of]")) {
  const own = `.entry[data-class="${button.dataset.exampleOf}"]`;
  button.addEventListener("click", () => goTo(all(`${own}:not(.mistake)`)[0] ?? all(own)[0]));
}
for (const button of all("[data-leaf]")) {
  button.addEventListener("click", () => {
    const path = button.dataset.leaf.split(" ");
    tree.querySelector(`.split[data-node="${path.at(-2)}"]:enabled`)?.click();
    light(path);
    tree.querySelector(".leaf.lit").scrollIntoView({ block: "center" });
  });
}
// The frame's buttons for the worst mistakes lead to the texts above, and not to a panel by the tree.
for (const button of all(".mistakes .example")) {
  const copy = button.cloneNode(true);
  const number = copy.dataset.address.replace("example-", "");
  copy.removeAttribute("data-panel");
  copy.addEventListener("click", () => goTo(document.querySelector(`.entry[data-text="${number}"]`)));
  button.replaceWith(copy);
}
for (const button of all("[data-card]")) {
  button.addEventListener("click", () => {
    for (const part of all("[data-of-split]")) part.hidden = part.dataset.ofSplit !== button.dataset.card;
  });
}
all('.entry[data-text="0"]').forEach(read);
for (const root of all('.split[data-node="0"]')) {
  const box = root.closest(".scroll");
  box.scrollTop = root.offsetTop - box.clientHeight / 2;
}

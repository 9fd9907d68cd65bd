function read(entry) {
  for (const text of all("#reading .text")) text.hidden = text.id !== `read-${entry.dataset.text}`;
  for (const other of all(".entry")) other.setAttribute("aria-pressed", other === entry);
  // Only the list moves, and only where the entry is out of its sight.
  const list = entry.parentElement;
  const top = Math.max(list.scrollTop, entry.offsetTop + entry.offsetHeight - list.clientHeight);
  list.scrollTop = Math.min(top, entry.offsetTop);
}

function goTo(entry, opener) {
  const search = document.querySelector("#texts [data-finds]");
  search.value = "";
  find(search);
  entry.click();
  moveFocus(document.getElementById(`read-${entry.dataset.text}`), opener, "start");
}

const searched = new Map(all("[data-finds]").map((search) => [search, all(search.dataset.finds)]));

// Every word must match. Those whose names do come first.
function find(search) {
  const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replaceAll("_", " ");
  const words = plain(search.value).split(/\s+/);
  const has = (...parts) => words.every((word) => plain(parts.map((part) => part.textContent).join(" ")).includes(word));
  const items = searched.get(search),
    list = items[0].parentElement,
    nothing = list.querySelector(".nothing");
  const nameOf = (item) => item.querySelector("h3, small");
  for (const item of items) item.hidden = !has(nameOf(item), ...all("bdi, [dir]", item));
  // The items themselves move, so that Tab follows the order on the screen.
  nothing.before(...items.filter((item) => has(nameOf(item))), ...items.filter((item) => !has(nameOf(item))));
  nothing.hidden = items.some((item) => !item.hidden);
  list.scrollTop = 0;
}

for (const search of searched.keys()) search.addEventListener("input", () => find(search));
for (const entry of all(".entry")) {
  entry.addEventListener("click", () => {
    read(entry);
    light(entry.dataset.path.split(" "));
    keepInAddress(entry.dataset.address);
  });
}
for (const button of all("[data-example-of]")) {
  const own = `.entry[data-class="${button.dataset.exampleOf}"]:not(.mistake)`;
  button.addEventListener("click", () => goTo(document.querySelector(own), button));
}
for (const button of all("[data-leaf]")) {
  button.addEventListener("click", () => {
    const path = button.dataset.leaf.split(" ");
    tree.querySelector(`.split[data-node="${path.at(-2)}"]:enabled`)?.click();
    light(path);
    moveFocus(tree.querySelector(".leaf.lit"), button, "center");
  });
}
// The frame's buttons for the worst mistakes lead to the texts above, and not to a panel by the tree.
for (const button of all(".mistakes .example")) {
  const copy = button.cloneNode(true);
  const number = copy.dataset.address.replace("example-", "");
  copy.removeAttribute("data-panel");
  copy.addEventListener("click", () => goTo(document.querySelector(`.entry[data-text="${number}"]`), copy));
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

function showOnly(attribute, value) {
  for (const each of all(`[${attribute}]`)) each.hidden = each.getAttribute(attribute) !== value;
}

function markPhoto(row) {
  for (const each of all("[data-row]")) {
    each.classList.toggle("chosen", each.dataset.row === row);
    each.setAttribute("aria-pressed", each.dataset.row === row);
  }
}

for (const button of all("[data-card]")) {
  button.addEventListener("click", () => showOnly("data-parts-of", button.dataset.card));
}
for (const button of all("[data-row]")) {
  button.addEventListener("click", () => {
    const { row, address } = button.dataset;
    showOnly("data-photo", row);
    markPhoto(row);
    light(button.dataset.path.split(" "));
    keepInAddress(address);
    moveFocus(document.querySelector(`[data-photo="${row}"]`), button);
  });
}
markPhoto(document.querySelector("[data-photo]:not([hidden])")?.dataset.photo);

// A count of confusion.html opens its examples, which wait in a template until then.
{
  const opened = document.getElementById("opened-cell"),
    counts = all("[data-cell]");
  const columnOf = (count) => count.parentElement.cellIndex;

  function mark(chosen) {
    for (const count of counts) count.setAttribute("aria-expanded", count === chosen);
    opened.hidden = !chosen;
  }

  // Tab stops at one count of the many, and the arrows reach the others.
  function stopAt(chosen) {
    for (const count of counts) count.tabIndex = count === chosen ? 0 : -1;
  }

  for (const count of counts) {
    count.onfocus = () => stopAt(count);
    count.onclick = () => {
      const examples = document.querySelector(`[data-examples="${count.dataset.cell}"]`);
      opened.replaceChildren(examples.content.cloneNode(true));
      opened.querySelector("h3 button").onclick = () => {
        mark();
        keepInAddress("scores");
        count.focus();
      };
      mark(count);
      keepInAddress(count.dataset.address);
      moveFocus(opened, count);
    };
    count.onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (!step || event.altKey) return;
      const isUpright = ["ArrowUp", "ArrowDown"].includes(event.key),
        line = counts.filter((other) => !isUpright || columnOf(other) === columnOf(count)),
        next = line[line.indexOf(count) + step];
      if (next) event.preventDefault();
      next?.focus();
    };
  }
  stopAt(counts[0]);
}

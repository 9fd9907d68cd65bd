// What every page shares: its address, and keeping the keyboard's place in sight.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const keepInAddress = (name) => history.replaceState(null, "", `#${name}`);

// The focus moves to what a choice has opened, and Escape takes it back to the `opener`.
function moveFocus(opened, opener, block = "nearest") {
  if (!opened.hasAttribute("tabindex")) opened.tabIndex = -1;
  opened.focus({ preventScroll: true });
  opened.scrollIntoView({ block: opened.offsetHeight > innerHeight ? "start" : block });
  uncover();
  // A handler that returns false would cancel the key, so this one returns nothing.
  opened.onkeydown = (event) => {
    if (event.key === "Escape") opener.focus();
  };
}

// A browser scrolls the focus into the window, but knows nothing of what is stuck over it there.
function uncover() {
  const focused = document.activeElement;
  if (focused === document.body) return;
  const { top, left, right } = focused.getBoundingClientRect();
  const isStuck = (each) => getComputedStyle(each).position === "sticky" && !each.contains(focused);
  const covers = document.elementsFromPoint((left + right) / 2, Math.max(top, 0) + 1).filter(isStuck);
  if (!covers.length) return;
  const below = Math.max(...covers.map((each) => each.getBoundingClientRect().bottom));
  focused.style.scrollMarginTop = `${below + 8}px`;
  focused.scrollIntoView({ block: "start" });
  focused.style.scrollMarginTop = "";
}

// A browser also leaves alone a control that is partly in the window, and a date's next field.
function keepInSight() {
  const focused = document.activeElement;
  if (!focused.matches(":focus-visible")) return;
  if (focused.getBoundingClientRect().height < innerHeight) focused.scrollIntoView({ block: "nearest" });
  uncover();
}
addEventListener("focusin", () => requestAnimationFrame(keepInSight));
addEventListener("keydown", ({ key }) => {
  if (key === "Tab") requestAnimationFrame(keepInSight);
});

// The keys can only scroll a box that takes the focus, so each does for as long as it overflows.
{
  const watcher = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      if (target.scrollWidth > target.clientWidth + 1 || target.scrollHeight > target.clientHeight + 1) target.tabIndex = 0;
      else if (target !== document.activeElement) target.removeAttribute("tabindex");
    }
  });
  all(".scroll").forEach((box) => watcher.observe(box));
}

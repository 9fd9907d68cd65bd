"""Use a page as someone does who has only a keyboard, and ask axe-core about it."""

from axe_playwright_python.sync_playwright import Axe

# This finds the last control of a sort that hasn't been tried. Each section has its own sorts.
_CHOICES = """() => {
  const sorts = Map.groupBy(
    [...[document, ...document.querySelectorAll("dialog[open]")].at(-1).querySelectorAll(
      "button:enabled, select, summary, [role=button], a[href^='#'], input:enabled"
    )].filter((each) => each.checkVisibility({ visibilityProperty: true })),
    (each) => [each.closest("section")?.id, each.tagName, each.type, each.classList[0],
               Object.keys(each.dataset), each.parentElement.classList[0]].join(),
  );
  window.tried ??= new Set();
  const sort = [...sorts.keys()].find((each) => !tried.has(each));
  tried.add(sort);
  return sorts.get(sort)?.at(-1) ?? null;
}"""
# This says what is wrong with the focus, after the page has had two frames to settle.
_FAULT = """async () => {
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  const page = document.documentElement, focused = document.activeElement;
  if (page.scrollWidth > page.clientWidth) return `the page is ${page.scrollWidth} pixels wide`;
  if (focused === document.body) return "the focus is lost";
  const name = focused.outerHTML.slice(0, 100), box = focused.getClientRects()[0];
  if (!box) return `the focus is hidden in ${name}`;
  const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
  const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
  if (bottom - top < Math.min(box.height, 40) - 2 || right <= left) return `out of view: ${name}`;
  const seen = [0.25, 0.5, 0.75].map((at) =>
    document.elementFromPoint(left + at * (right - left), top + Math.min(12, box.height / 2)));
  return seen.some((each) => focused.contains(each)) ? "" : `covered: ${name}`;
}"""
# A control may use a key itself, as a chart does the arrows, but then something must happen.
_WATCH = """() => addEventListener("keydown", (event) => {
  const state = () => [document.activeElement, event.target.parentElement.textContent];
  const before = state();
  window.pressed = () =>
    event.defaultPrevented && state().every((each, i) => each === before[i]) ? event.key : "";
}, true)"""


def focus_fault(page):
    return page.evaluate(_FAULT)


def serious_faults(page):
    return [
        f"{rule['id']}: {node['html'][:120]} {node['failureSummary'][:200]}"
        for rule in Axe().run(page).response["violations"]
        for node in rule["nodes"][:3]
        if rule["impact"] in ("serious", "critical")
    ]


def faults_of_choices(page):
    """Make each sort of choice, those that others bring up too. Return the faults and the count."""
    page.evaluate(_WATCH)
    faults, count = [], 0
    while (control := page.evaluate_handle(_CHOICES).as_element()) or _close_dialog(page):
        if control:
            name, count = control.evaluate("each => each.outerHTML.slice(0, 100)"), count + 1
            faults += [f"{fault}, after {name}" for fault in _faults_after(page, control) if fault]
    return faults, count


def _close_dialog(page):
    if is_open := page.locator("dialog[open]").count() > 0:
        page.keyboard.press("Escape")
        focus_fault(page)  # The dialog's close event comes a frame later, and may redraw the page.
    return is_open


def _faults_after(page, control):
    kind = control.evaluate("each => each.tagName === 'A' ? 'link' : each.type")
    control.focus()
    keys = {"select-one": "ArrowDown", "range": "ArrowLeft", "checkbox": " ", "radio": " "}
    keys |= {"number": "ArrowUp", "date": "ArrowUp", "search": "e", "text": "e"}
    page.keyboard.press(keys.get(kind, "Enter"))
    # A link within the page leaves the focus nowhere, and Tab goes on from its target.
    fault = focus_fault(page)
    yield "" if kind == "link" and "lost" in fault else fault
    for key in ("PageDown", "ArrowDown", "Control+f", "Tab"):
        page.keyboard.press(key)
        yield (cancelled := page.evaluate("pressed()")) and f"{cancelled} is cancelled"
    # From a page's last control, Tab leads out to the browser's own.
    fault = focus_fault(page)
    yield "" if "lost" in fault else fault
    for _ in range(2):
        page.keyboard.press("Shift+Tab")
    fault = focus_fault(page)
    yield "" if "lost" in fault else fault
    if kind == "search":
        control.fill("")

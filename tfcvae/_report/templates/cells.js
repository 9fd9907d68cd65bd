// The lines of a waterfall, whose cells can be edited.
const MOST_OPTIONS = 250;

// The editor writes into `cells`, and then calls `edited`.
function cellEditor(column, cells, edited) {
  const ruler = model.rulers[column],
    field = model.fields[column],
    name = worded(ruler.name),
    named = { "aria-label": name };
  const set = (value) => {
    cells[column] = value;
    edited();
  };
  if (field.options) {
    // A queue's rows may bring thousands of texts or new categories, and only some are offered.
    const isOffered = (at) => at < MOST_OPTIONS || at >= field.options.length - 2 || at === cells[column];
    const option = ([name], at) => isOffered(at) && html("option", { value: at }, name);
    const select = html("select", named, field.options.map(option));
    select.value = cells[column];
    select.oninput = () => set(+select.value);
    return [select];
  }
  const isDate = ruler.kind === "date",
    unit = isDate ? DAY : 1,
    mayMiss = field.missing !== null;
  const hasTime = isDate && !(ruler.is_whole && Number.isInteger(cells[column] ?? 0));
  const type = isDate ? (hasTime ? "datetime-local" : "date") : "number";
  const input = html("input", {
    ...named,
    type,
    step: isDate ? 1 : "any",
    placeholder: mayMiss ? "missing" : "",
  });
  if (cells[column] !== null)
    input.valueAsNumber = isDate ? Math.round(cells[column] * 86400) * 1000 : cells[column];
  input.oninput = () => {
    const isEmpty = Number.isNaN(input.valueAsNumber),
      isBad = input.validity.badInput || (isEmpty && !mayMiss);
    input.setAttribute("aria-invalid", isBad);
    if (!isBad) set(isEmpty ? null : input.valueAsNumber / unit);
  };
  const clear = html(
    "button",
    { class: "clear", title: "Make it missing", "aria-label": `Make ${name} missing` },
    "×",
  );
  clear.onclick = () => {
    input.value = "";
    input.oninput();
  };
  return [input, mayMiss && clear];
}

function cellRemark(column, value, paired) {
  const { knots, slots, codes, ranges } = model.rulers[column],
    remarks = [];
  if (positionOf(column, value) === UNSEEN) remarks.push("not seen in training");
  else if (value === null) remarks.push(slots.length > codes.length ? "missing" : "missing: the median stands in");
  else if (codes.includes(value)) remarks.push("a special code");
  else if (ranges.length) remarks.push(ranges[positionOf(column, value)]);
  else if (knots.length && (value < knots[0] || value > knots.at(-1)))
    remarks.push("beyond the training range");
  if (Math.abs(paired) >= 0.005 * USUAL) remarks.push(`${signed(paired)} from pairs`);
  return remarks.join("; ");
}

function stepLine(name, kind = "", controls = []) {
  const parts = {
    note: html("small"),
    bar: html("i"),
    value: html("b"),
    name: html("span", { title: name }, worded(name)),
  };
  parts.element = html(
    "div",
    { class: `step ${kind}` },
    html("span", { class: "name" }, parts.name, parts.note),
    html("span", { class: "cell" }, controls),
    html("span", { class: "track" }, parts.bar),
    parts.value,
  );
  return parts;
}

// The ranking and the charts of one split or class. Only those that are asked for are drawn.
{
  const RANKED = 15,
    CHARTS = model.exact ? 12 : 6,
    MORE_CHARTS = 24,
    NAMED = 20,
    TALL = 4;
  const WAYS = { increasing: "↗ only rises", decreasing: "↘ only falls" };
  const ranking = document.getElementById("ranking"),
    area = document.getElementById("charts");
  const [search, common] = area.querySelectorAll("input");
  const [moreRanks, moreCharts] = [ranking, area].map((each) => each.querySelector(":scope > .more"));
  let panel, ranks, charts, only;

  const rulersOf = (chart) => chart.columns.map((column) => model.rulers[column]);
  const namesOf = (chart) => rulersOf(chart).map((ruler) => ruler.name);
  const tag = (column) =>
    model.monotone?.[column] && html("span", { class: "tag" }, WAYS[model.monotone[column]]);

  function offer(button, left, noun) {
    button.hidden = left <= 0;
    button.textContent = `Show more (${counted(left, noun)} left)`;
  }

  function drawRanking() {
    const line = ([column, size]) => {
      const { name } = model.rulers[column];
      const button = html(
        "button",
        { title: name, "aria-pressed": column === only },
        html("span", { class: "name" }, worded(name), tag(column)),
        html(
          "span",
          { class: "track" },
          html("i", { style: `width:${percentOf(size / panel.ranking[0][1] || 0)}` }),
        ),
        html("span", {}, sized(size)),
      );
      button.onclick = () => {
        only = column === only ? undefined : column;
        search.value = only === undefined ? "" : worded(name);
        narrow(button);
        // Where the charts are below the ranking and not beside it, the focus goes along.
        if (getComputedStyle(ranking).position !== "sticky") moveFocus(area, button, "start");
        else {
          area.querySelector(".controls").scrollIntoView({ block: "nearest" });
          button.scrollIntoView({ block: "nearest" });
        }
      };
      return html("li", {}, button);
    };
    ranking.querySelector("ol").replaceChildren(...panel.ranking.slice(0, ranks).map(line));
    offer(moreRanks, panel.ranking.length - ranks, "column");
  }

  function narrow(pressed) {
    for (const each of ranking.querySelectorAll("li button"))
      each.setAttribute("aria-pressed", each === pressed && only !== undefined);
    drawCharts();
  }

  function drawLeftOut() {
    const used = new Set(panel.ranking.map(([column]) => column));
    const names = model.names.filter((_, column) => !used.has(column)).map((name) => worded(name));
    const title = `${counted(names.length, "column")} left out${model.byClass ? " of this card" : ""}, with no ${AS_FACTORS ? "factor" : "points"}`;
    const list =
      names.length > NAMED
        ? html("details", {}, html("summary", {}, title), names.join(", "))
        : html("p", {}, html("b", {}, `${title}: `), names.join(", "));
    document.getElementById("left-out").replaceChildren(names.length ? list : "No column is left out.");
  }

  function drawCharts() {
    // A few rows' huge points would flatten every other curve, so such charts share a second scale.
    const isTall = (chart) => chart.points.some((points) => Math.abs(points) > TALL * panel.ranking[0][1]);
    const plain = panel.charts.filter((chart) => !chart.sides.length),
      usual = plain.filter((chart) => !isTall(chart));
    const [wide, shared] = [plain, usual].map((some) => scaleOf(some.flatMap((chart) => chart.points)));
    const wanted = (chart) =>
      only === undefined
        ? [worded(...namesOf(chart)), namesOf(chart).join(" × ")].some((name) =>
            name.toLowerCase().includes(search.value.trim().toLowerCase()),
          )
        : chart.columns.includes(only);
    const found = panel.charts.filter(wanted);
    const figure = (chart) => {
      const rulers = rulersOf(chart),
        isWider = common.checked && !chart.sides.length && isTall(chart);
      const scale = common.checked
        ? isWider
          ? wide
          : shared
        : scaleOf([...chart.points, ...chart.low, ...chart.high]);
      const tags = [
        !chart.sides.length && tag(chart.columns[0]),
        chart.words.length && html("span", { class: "tag" }, "main words, in a typical text"),
        isWider && usual.length && html("span", { class: "tag" }, "wider scale"),
      ];
      const body = chart.sides.length
        ? heatMap(chart, rulers)
        : (rulers[0].knots.length ? curve : categoryBars)(chart, rulers[0], scale);
      const size = html(
        "span",
        { class: "soft" },
        `mean size ${sized(chart.importance)}`,
      );
      const [name, wording] = [namesOf(chart).join(" × "), worded(...namesOf(chart))];
      const title = html("h3", {}, html("span", {}, wording, tags), size);
      return html("figure", {}, title, wording !== name && html("p", { class: "note" }, `In the data: ${name}`), body);
    };
    const figures = found.slice(0, charts).map(figure);
    area
      .querySelector(".charts")
      .replaceChildren(
        ...(found.length ? figures : [html("p", { class: "note" }, "No chart matches.")]),
      );
    offer(moreCharts, found.length - charts, "chart");
  }

  function open(key) {
    [panel, ranks, charts] = [model.panels[key], RANKED, CHARTS];
    const [left, right] = ["left", "right"].map((side) => () => html("b", { class: side }, panel[side]));
    const bands = ". Bands and whiskers are 90% intervals. Grey bars count training rows.";
    if (model.byClass) {
      const key = ["+ speaks for ", right(), `, − against it. Its base is ${signed(panel.base)}`, bands];
      area.querySelector(".key").replaceChildren(...key);
      drawLeftOut();
    } else if (model.amount) {
      const [more, less] = AS_FACTORS ? ["Above × 1", "below it"] : ["+", "−"];
      area.querySelector(".key").replaceChildren(`${more} raises ${model.amount.label}, and ${less} lowers it`, bands);
      drawLeftOut();
    } else if (model.exact) {
      const sides = document.getElementById("sides");
      sides.hidden = Object.keys(model.panels).length === 1;
      sides.replaceChildren(
        left(),
        html("span", { class: "soft" }, " or "),
        right(),
        html("span", { class: "soft" }, ` base ${signed(panel.base)}`),
      );
      const [up, down] = SCALE ? [left, right] : [right, left];
      area.querySelector(".key").replaceChildren("+ toward ", up(), ", − toward ", down(), bands);
      drawLeftOut();
    }
    drawRanking();
    drawCharts();
  }

  search.oninput = () => {
    only = undefined;
    narrow();
  };
  common.onchange = drawCharts;
  // The focus goes to the first of the new lines or charts, since its button may be gone.
  moreRanks.onclick = () => {
    drawRanking((ranks *= 4));
    all("li button", ranking)[ranks / 4].focus();
  };
  moreCharts.onclick = () => {
    drawCharts((charts += MORE_CHARTS));
    moveFocus(all(".charts figure", area)[charts - MORE_CHARTS], search);
  };
  document.getElementById("class")?.addEventListener("change", (event) => open(event.target.selectedIndex));
  for (const split of model.exact ? document.querySelectorAll(".split") : []) {
    split.addEventListener("click", () => {
      area.hidden = !split.dataset.card;
      if (split.dataset.card) open(split.dataset.card);
    });
  }
  // Paper has every chart, and afterwards the screen is as it was.
  addEventListener("beforeprint", () => {
    const before = [only, search.value, ranks, charts];
    const restore = () => {
      [only, search.value, ranks, charts] = before;
      drawRanking();
      drawCharts();
    };
    addEventListener("afterprint", restore, { once: true });
    [only, search.value, ranks, charts] = [undefined, "", Infinity, Infinity];
    drawRanking();
    drawCharts();
    for (const more of area.querySelectorAll("figure .more")) more.click();
  });
  // The root lies half way down a tall tree's box.
  const root = document.querySelector("#points .split");
  root?.closest(".scroll").scrollTo(0, root.offsetTop - 200);
  open(0);
}

"""A network's average effects, and the axes that curves are drawn along."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tfcvae._data import Column, DateColumn, NumberColumn
from tfcvae._data.schema.axes import choose_knots
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.splits import effects
from tfcvae._report.scorecards.rulers import Ruler


def test_an_effect_is_what_predict_gives_with_the_column_set(table_run):
    frame, explainer = samples.applications(60, seed=4), explainer_of(table_run)
    found, rows = effects.average_effects(explainer, explainer.batch(table_run.read(frame)))
    by_name = {effect.column.name: effect for effect in found}
    assert rows == 60 and set(by_name) == {"income", "debt ratio", "class", "city", "opened"}
    category = by_name["class"]
    for name, values in {
        "debt ratio": [*by_name["debt ratio"].knots, np.nan],
        "class": np.take(category.column.categories, category.slots),
    }.items():
        means = np.array(
            [table_run.predict(frame.assign(**{name: v}))["p_approved"].mean() for v in values]
        )
        assert by_name[name].rows.sum() == pytest.approx(60)
        expected = means - np.average(means, weights=by_name[name].rows)
        assert by_name[name].changes[0] == pytest.approx(expected, abs=1e-5)


def test_of_a_thousand_columns_those_that_matter_are_measured():
    random, seen = np.random.default_rng(0), []
    weights, strong = random.normal(0, 0.02, (1000, 1)), [3, 99, 500, 999]
    weights[strong] = 1

    def decide(x):
        seen.append(len(x))
        return SimpleNamespace(values=x @ weights)

    model = SimpleNamespace(
        tree=SimpleNamespace(dims_used=[0]), predictor=SimpleNamespace(decide=decide)
    )
    columns = [SimpleNamespace(start=i, stop=i + 1) for i in range(1000)]
    kept = effects._screened(model, random.normal(size=(24, 1000)), columns)
    assert len(kept) == 24 and set(strong) <= {column.start for column in kept}
    assert sum(seen) < 8000


def test_the_page_ranks_a_networks_columns_for_each_class(visit, table_run):
    page = visit(table_run.folder / "report.html")
    assert "approximate" in page.locator("#effects h2").inner_text()
    for name, first in (("approved", {"income"}), ("referred", {"income", "class"})):
        page.locator("#class").select_option(name)
        ranked = page.locator(".ranked button:visible").evaluate_all("e => e.map(b => b.title)")
        assert set(ranked[: len(first)]) == first
    assert page.locator(".charts .curve").count() == 3 and page.locator(".band").count() == 0


def test_a_run_with_no_auc_log_loss_or_choice_still_gets_its_page(table_run, tmp_path):
    def older(scores):
        return {key: value for key, value in scores.items() if key not in ("auc", "log_loss")}

    record = {key: value for key, value in table_run.record.items() if key != "choice"}
    record["scores"] = older(record["scores"])
    record["baselines"] = {name: older(each) for name, each in record["baselines"].items()}
    page = tfcvae.write_report(replace(table_run, record=record), tmp_path / "a.html").read_text()
    compared = page.split('class="baselines"')[1].split("</table>")[0]
    assert "logistic regression" in compared and "log loss" not in compared


_RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "is_uneven"),
    [
        (_RANDOM.integers(18, 80, 2000), False),
        (_RANDOM.integers(2, size=2000), False),
        (_RANDOM.normal(48.85, 0.001, 2000), False),
        (_RANDOM.normal(0, 1e-7, 2000), False),
        (_RANDOM.lognormal(8, 2, 2000), True),
        (np.r_[_RANDOM.normal(1990, 5, 2000).round(), 0], True),
        (_RANDOM.standard_cauchy(2000), True),
        (np.datetime64("2024-01-01") + _RANDOM.integers(7200, size=2000).astype("m8[s]"), False),
    ],
)
def test_an_axis_has_room_for_the_rows_and_ticks_that_differ(values, is_uneven):
    kind, cells = DateColumn if values.dtype.kind == "M" else NumberColumn, pd.Series(values)
    column = kind.fit(cells, Column(name="a", input="a", start=0), 0, 0)
    knots = choose_knots(column.numbers(cells), 40)
    ruler = Ruler.of_numbers(column, knots, has_missing=False)
    places = np.interp(np.quantile(column.numbers(cells), [0.05, 0.95]), knots, ruler.places)
    labels = [label for _, label in ruler.ticks]
    assert ruler.is_uneven == is_uneven and np.ptp(places) > 0.3
    assert len(set(labels)) == len(labels) >= 2 and max(map(len, labels)) <= 16
    counted = sum(rows for *_, rows in ruler.histogram(np.full(len(knots), 50.0)))
    assert 0 <= counted - 50 * len(knots) <= 24

"""`feature_importances_` and `plot`, on the estimator and on runs."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel

import tfcvae
from tests import samples
from tfcvae import CVAEClassifier, InputError


def axes():
    return Figure().subplots()


def labels(drawn):
    return [label.get_text() for label in drawn.get_yticklabels()]


@pytest.fixture(scope="module")
def risks():
    frame = samples.risks().drop(columns=["shop", "joined"]).assign(secret=1.0)
    y = frame.pop("status")
    return CVAEClassifier(splits="scorecard", drop="secret").fit(frame, y), frame


@pytest.fixture(scope="module")
def three_classes():
    x, y = samples.blobs()
    return CVAEClassifier(splits="scorecard").fit(x, y), x, y


def test_importances_are_shares_of_the_mean_absolute_points(risks):
    model, frame = risks
    found = pd.Series(model.feature_importances_, frame.columns)
    points = model.points(frame).query("term != '(base)'")
    sizes = points["points"].abs().groupby(points["term"]).mean()
    expected = pd.Series(0.0, frame.columns)
    for term, size in sizes.items():
        expected[term.split(" × ")] += size / len(term.split(" × "))
    assert found.to_numpy() == pytest.approx(expected / expected.sum(), abs=1e-3)
    assert found["secret"] == 0 and found.sum() == pytest.approx(1)


def test_scikit_learn_selects_the_columns_that_matter(three_classes):
    model, x, y = three_classes
    chosen = SelectFromModel(model, prefit=True, max_features=3, threshold=0).get_support()
    kept = RFE(CVAEClassifier(splits="scorecard"), n_features_to_select=3, step=2).fit(x, y)
    assert chosen.tolist() == kept.support_.tolist() == [True, True, True, False, False]


def test_a_network_is_measured_without_its_rows(table_run, features_run, image_run):
    found = table_run.feature_importances_
    assert set(found.index[:2]) == {"income", "class"} and found.sum() == pytest.approx(1)
    assert features_run.feature_importances_[:3].sum() > 0.7
    assert labels(table_run.plot(ax=axes()))[:2] == found.index[:2].tolist()
    with pytest.raises(InputError, match="Only scorecards"):
        table_run.plot("income")
    assert not hasattr(image_run, "feature_importances_")


def test_a_curve_has_the_cards_points_and_a_pair_is_a_heat_map(risks):
    model, own = risks[0], axes()
    assert model.plot("debt", own) is own and own.get_title() == "debt"
    cards = model.scorecards_
    (term,) = (each for each in cards.cards[0].terms if cards.name_of(each) == "debt")
    curve = max(own.lines, key=lambda line: len(line.get_ydata())).get_ydata()
    assert curve == pytest.approx(term.points[: len(curve)], abs=1e-5) and own.collections
    for pair in ("age x plan", "plan × age", ("age", "plan")):
        assert len(model.plot(pair, axes()).images) == 1


def test_each_class_has_a_line_and_a_saved_run_agrees(three_classes, tmp_path):
    model = three_classes[0]
    run = model.save(tmp_path / "run", serving=False)
    assert run.feature_importances_.sort_index().to_numpy() == pytest.approx(
        model.feature_importances_
    )
    having = [any(t.columns == (0,) for t in card.terms) for card in model.scorecards_.cards]
    legend = run.plot("x0", axes()).get_legend()
    assert [int(text.get_text()) for text in legend.texts] == np.flatnonzero(having).tolist()


def test_text_has_one_input_and_each_class_its_words():
    frame = samples.messages()
    model = CVAEClassifier(splits="scorecard").fit(frame["text"].tolist(), frame["topic"])
    assert model.feature_importances_.tolist() == [1]
    assert {"orbit", "rocket", "moon"} <= set(labels(model.plot("space", axes())))
    with pytest.raises(InputError, match="takes a class"):
        model.plot("rocket")


@pytest.mark.parametrize(
    ("term", "said"),
    [("dept", "Did you mean 'debt'"), ("secret", "dropped"), ("noise x debt", "No scorecard has")],
)
def test_a_term_that_cannot_be_drawn_is_refused(risks, term, said):
    with pytest.raises(InputError, match=said):
        risks[0].plot(term)


def test_an_unfitted_estimator_has_neither():
    assert not hasattr(tfcvae.CVAEClassifier(), "feature_importances_")
    with pytest.raises(NotFittedError):
        CVAEClassifier().plot()


def test_only_plot_imports_matplotlib_and_nothing_imports_tensorflow():
    script = """
import sys, numpy as np, tfcvae
x = np.random.default_rng(0).normal(size=(200, 2))
model = tfcvae.CVAEClassifier(splits="scorecard").fit(x, x[:, 0] > 0)
assert model.feature_importances_[0] > 0.9 and "matplotlib" not in sys.modules
assert model.plot().patches and model.plot("x0").lines and "tensorflow" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

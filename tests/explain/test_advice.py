"""Advice as a customer reads it, on a bureau's table with orders, gaps and special codes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy.special import logit

import tfcvae
from tests import samples
from tfcvae._data import DataOptions
from tfcvae._explain.counterfactuals.aim import MARGIN
from tfcvae._explain.modalities import explainer_of
from tfcvae._export.tensorflow.ties import tie_signs
from tfcvae._jobs.train import Request, train
from tfcvae._novelty.ranking import Novelty
from tfcvae._runs.origin import Origin

ORDERS, CODES = {("late", "trades"), ("very_late", "late")}, (-9, -7)


def bureau(rows, seed):
    """Late trades are among the trades, and very late ones among those. -9 and -7 are codes."""
    random = np.random.default_rng(seed)
    trades = random.integers(1, 16, rows)
    late = random.binomial(trades, random.beta(1.2, 2, rows))
    frame = pd.DataFrame({"trades": trades, "late": late, "very_late": random.binomial(late, 0.5)})
    frame["months"] = random.integers(0, 90, rows)
    frame["use"] = random.uniform(0, 1, rows).round(2)
    frame["limit"] = 500 * random.integers(1, 40, rows)
    odds = late / 3 + frame["very_late"] / 2 - trades / 4 - frame["months"] / 40 + 2 * frame["use"]
    odds -= frame["limit"] / 15_000
    frame["late"] = frame["late"].mask(random.random(rows) < 0.05)
    for column, code, points in (("trades", -9, 1), ("months", -7, -4), ("months", -9, 1)):
        frame.loc[has := random.random(rows) < 0.1, column] = code
        odds += points * has
    noise = random.logistic(size=rows)
    return frame.assign(status=np.where(noise < odds + 1, "bad", "good"), loss=odds + noise / 9)


NEW = bureau(120, 1).drop(columns=["status", "loss"])
KINDS = {
    "curves": {"splits": "scorecard"},
    "steps": {"bins": 5, "scale": "600,50,20"},
    "network": {**samples.TINY, "splits": "network", "epochs": 8},
    "amount": {},
}


@pytest.fixture(scope="module")
def advised(tmp_path_factory):
    """Give a kind of run, and its explanations of the new rows."""

    @cache
    def of(kind):
        folder = tmp_path_factory.mktemp(kind)
        label, other = ("loss", "status") if kind == "amount" else ("status", "loss")
        bureau(2500, 0).drop(columns=other).to_csv(folder / "rows.csv", index=False)
        origin = Origin(str(folder / "rows.csv"), None, DataOptions(label=label))
        run = train(Request(origin=origin, chosen=KINDS[kind], out=folder / "run", serving=False))
        assert run.schema.codes == {"trades": (-9,), "months": CODES}
        to = {"to": -1.0} if kind == "amount" else {}
        return run, tfcvae.explain(run, NEW, alternatives=1, **to)

    return of


def ways_of(explained):
    ways = [way for each in explained for way in (each.counterfactual, *each.alternatives)]
    assert np.mean([each.counterfactual.verified for each in explained]) > 0.8
    return [way for way in ways if way.changes]


def breaks_an_order(frame):
    measured = frame.astype(float).mask(frame.isin(CODES))
    return np.any([measured[lesser] > measured[greater] for lesser, greater in ORDERS], axis=0)


def undone(ways):
    return pd.DataFrame([w.input | {c.column: c.before} for w in ways for c in w.changes])


@pytest.mark.parametrize("kind", KINDS)
def test_each_change_is_needed_and_the_strongest_leads(advised, kind):
    run, explained = advised(kind)
    ways = ways_of(explained)
    fewer, owners = undone(ways), [way for way in ways for _ in way.changes]
    afresh = run.predict(fewer)
    if kind == "amount":
        sides = np.sign([way.prediction - way.target for way in owners])
        leads = sides * (afresh["prediction"].to_numpy() - owners[0].target)
        whole, holds = np.abs([way.prediction - way.target for way in owners]), leads >= 0
    else:
        leads = logit([afresh.at[at, f"p_{way.target}"] for at, way in enumerate(owners)])
        whole = logit([way.confidence for way in owners])
        holds = leads >= np.minimum(whole, MARGIN)
    is_possible = (afresh["novelty"] <= 0.99).to_numpy() & ~breaks_an_order(fewer)
    assert not (holds & is_possible).any()
    follows = np.array([change.follows for way in ways for change in way.changes])
    assert not (follows & is_possible).any() and not any(way.changes[0].follows for way in ways)
    is_later = np.array([at > 0 for way in ways for at in range(len(way.changes))])[1:]
    assert is_later.any() and (np.diff(whole - leads)[is_later] < 1e-3).all()
    assert (np.diff(follows.astype(int))[is_later] >= 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_advice_keeps_the_orders_and_leaves_codes_alone(advised, kind):
    ways = ways_of(advised(kind)[1])
    changed = pd.DataFrame([way.input for way in ways])
    assert not breaks_an_order(changed).any() and breaks_an_order(undone(ways)).any()
    assert changed.isin(CODES).any(axis=None)
    ends = {end for way in ways for change in way.changes for end in (change.before, change.after)}
    assert ends.isdisjoint(CODES)


def test_only_true_orders_are_learned_and_a_broken_one_is_unusual(advised):
    run, _ = advised("curves")
    ties = Novelty.load(run.folder).ties
    learned = {*zip(ties.names[ties.orders.lesser], ties.names[ties.orders.greater], strict=True)}
    assert learned == {*ORDERS, ("very_late", "trades")}
    rows = NEW[(NEW["late"] == NEW["very_late"]) & NEW["late"].between(1, 4)]
    afresh = run.predict(rows.assign(very_late=rows["late"] + 1))
    assert len(rows) > 5 and afresh["unusual_column"].isin(["late", "very_late"]).all()
    assert (run.predict(NEW[NEW["trades"] == -9])["novelty"] > 0.99).mean() < 0.2


def test_the_served_graph_sees_orders_and_codes_alike(advised):
    run, _ = advised("curves")
    rows = pd.concat([NEW, NEW.assign(late=NEW["late"] + 1), NEW.assign(late=1e6, months=-7)])
    ties, x = Novelty.load(run.folder).ties, run.schema.transform(rows, quiet=True)
    values = ties.reader.values(x)
    assert 0 < ties.orders.are_broken(values).any(axis=1).mean() < 1
    np.testing.assert_allclose(tie_signs(ties, tf.constant(x)), ties.signs(values), atol=1e-3)


def test_under_steps_a_change_goes_just_inside_its_bin(advised):
    run, explained = advised("steps")
    columns, units = {c.name: c for c in run.schema.columns}, {"use": 0.01, "limit": 500}
    free = [
        change
        for way in ways_of(explained)
        for change in way.changes
        if change.column in ("months", "use", "limit") and not change.follows
    ]
    assert {change.column for change in free} >= {"months", "use"}
    for change in free:
        nearer = change.after + np.sign(change.before - change.after) * units.get(change.column, 1)
        cuts = columns[change.column].edges[1:]
        assert np.digitize(change.after, cuts) != np.digitize(round(nearer, 2), cuts), change


def test_a_scaled_card_gives_the_score_before_and_after(advised):
    run, explained = advised("steps")
    assert [each.to_json()["score"] for each in explained] == run.predict(NEW)["score"].tolist()
    ways = ways_of(explained)
    reached = run.predict(pd.DataFrame([way.input for way in ways]))["score"]
    assert [way.to_json()["score"] for way in ways] == reached.tolist()
    assert "score" not in advised("curves")[1][0].to_json()


def test_a_row_gets_the_same_advice_alone_as_among_others(advised):
    run, explained = advised("curves")
    for row in range(12):
        alone = tfcvae.counterfactual(run, NEW, index=row)
        assert alone.changes == explained[row].counterfactual.changes


def test_advice_uses_a_columns_wording(advised):
    explainer = explainer_of(run := advised("curves")[0])
    worded = replace(
        explainer, schema=replace(run.schema, wordings=(("months", "Months on file"),))
    )
    found = worded.counterfactuals(worded.batch(run.read(NEW[:30])), None)
    changes = [change for way in found for change in way.changes]
    called = {change.column: str(change).partition(":")[0] for change in changes}
    assert called.pop("months") == "Months on file" and [*called] == [*called.values()]

"""`compare` from the command line and from Python: its rows, its answers and its refusals."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.amounts import made_up
from tests.compare.conftest import BAD, loans
from tfcvae import InputError, compare, edit, evaluate, load_run
from tfcvae._data import Rows
from tfcvae._jobs.comparing.overlap import trained_on

SIDES = ("first", "second")


def scores_of(result, side):
    return {score["name"]: score[side] for score in result["scores"]}


def assert_scores_are_evaluates(result, runs, data=None, **options):
    for side, run in zip(SIDES, runs, strict=True):
        own, found = evaluate(run, data, **options), scores_of(result, side)
        assert found == pytest.approx({name: own[name] for name in found}, rel=1e-6)


@pytest.mark.parametrize("name", ["curves", "card", "cards_run", "text_run", "image_run"])
def test_a_run_does_not_differ_from_itself(request, name):
    run = request.getfixturevalue(name)
    result = compare(run, run.folder)
    assert result["swaps"] == result["warnings"] == [] and len(result["scores"]) >= 3
    for score in result["scores"]:
        assert (score["difference"], score["interval"], score["better"]) == (0, [0, 0], None)
    assert result["examples"] == run.record["rows"]["test"]


def test_the_swaps_are_the_rows_whose_predictions_differ(tfcvae, curves, card, home):
    result = tfcvae("compare", curves.folder, card.folder, "--json", "--out", "swaps.csv").json
    assert_scores_are_evaluates(result, (curves, card))
    assert result["trained_on"] == {"first": 0, "second": 0} and result["positive"] == BAD
    rows = loans().set_index("loan_id", drop=False).loc[curves.own_parts().test.ids]
    first, second = curves.predict(rows), card.predict(rows)
    differs = first["prediction"] != second["prediction"]
    listed = pd.read_csv("swaps.csv", index_col="id")
    assert list(listed.index) == list(rows.index[differs]) and len(listed) > 5
    assert list(listed["second_score"]) == list(second["score"][differs])
    assert set(listed["label"]) == {f"'{BAD}", "good"}
    for swap in result["swaps"]:
        own = rows["status"][differs & (first["prediction"] == swap["first"])]
        assert swap["labels"] == own.value_counts().to_dict()
        assert swap["rate"] == pytest.approx((own == BAD).mean())
    told = tfcvae("compare", curves.folder, card.folder).out
    assert f"{len(listed)} of the rows" in told and "Gini" in told


def test_another_cut_off_moves_the_classes_and_not_the_ranking(curves, tmp_path):
    stricter = edit(curves, tmp_path / "cut", threshold=0.2, serving=False)
    result = compare(curves, stricter)
    assert [(swap["first"], swap["second"]) for swap in result["swaps"]] == [("good", BAD)]
    intervals = {score["name"]: score["interval"] for score in result["scores"]}
    assert intervals["auc"] == [0, 0] and np.ptp(intervals["error"]) > 0


def test_only_rows_that_both_held_out_are_scored(trained, curves, caplog):
    other = trained("reseeded", {"seed": 1, "pairs": 0, "positive": "good"}, id="branch")
    ours, theirs = (
        set(run.own_parts().test.inputs.eval("noise + 1e4 * debt")) for run in (curves, other)
    )
    result = compare(curves, other)
    assert result["examples"] == len(ours & theirs) < 100
    assert "share only" in caplog.text and "different positive classes" in caplog.text


def test_runs_of_different_files_meet_on_the_test_rows_that_neither_learned(trained, curves, home):
    pd.concat([loans(500, 1), loans()]).to_csv(home / "later.csv", index=False)
    later = trained("later", {"pairs": 0}, "later.csv")
    own = curves.own_parts()
    unseen = set(later.own_parts().test.ids) - {*own.train.ids, *own.validation.ids}
    assert compare(curves, later)["examples"] == compare(later, curves)["examples"] == len(unseen)


def test_it_says_who_was_trained_on_the_given_rows(curves, card, tmp_path, caplog):
    fresh, known = (
        loans(300, 2),
        loans().set_index("loan_id").loc[curves.own_parts().train.ids[:40]],
    )
    assert compare(curves, card, fresh)["warnings"] == []
    result = compare(curves, card, pd.concat([fresh, known]).drop(columns="loan_id"))
    assert result["trained_on"]["first"] == 40 <= result["trained_on"]["second"] < 45
    assert [each["code"] for each in result["warnings"]] == ["trained_on_rows"] * 2
    gone = {**card.record["data"], "source": str(tmp_path / "gone.csv")}
    moved = replace(card, record={**card.record, "data": gone})
    assert compare(curves, moved, fresh)["trained_on"] == {"first": 0, "second": None}
    assert "can't be known whether the second" in caplog.text


def test_repeats_that_chance_makes_are_not_called_training_rows():
    def rows(seed, values):
        frame = pd.DataFrame(np.random.default_rng(seed).integers(values, size=(500, 2)))
        return Rows(frame, np.full(500, "a", object), np.arange(500).astype(str).astype(object))

    assert not trained_on([rows(0, 40)], rows(1, 40)).any()
    assert trained_on([rows(0, 3)], rows(1, 3)) is None
    assert trained_on([rows(0, 3)], rows(0, 3)).all()


def test_weights_and_missing_labels_count_as_in_evaluate(curves, card):
    frame = loans(400, 3).assign(share=np.arange(400) % 4)
    frame.loc[::7, "status"] = None
    result = compare(curves, card, frame, weight="share")
    assert_scores_are_evaluates(result, (curves, card), frame, weight="share")
    assert result["examples"] == (frame["status"].notna() & (frame["share"] > 0)).sum()


def test_a_network_is_compared_with_scorecards(table_run, cards_run, tmp_path):
    result = compare(table_run, cards_run, out=tmp_path / "page.html")
    assert_scores_are_evaluates(result, (table_run, cards_run))
    assert sum(cell["rows"] for cell in result["swaps"] + result["stays"]) == result["examples"]
    assert 'data-column="income"' in (tmp_path / "page.html").read_text()


def test_amounts_are_compared(tfcvae, run_of, tmp_path):
    whole = run_of("poisson")
    poorer = edit(whole, tmp_path / "poorer", drop_terms="size", serving=False)
    result = compare(whole, poorer, out=tmp_path / "swaps.csv")
    assert_scores_are_evaluates(result, (whole, poorer))
    assert [score["better"] for score in result["scores"]] == ["first"] * 3 + [None]
    assert len(pd.read_csv(tmp_path / "swaps.csv")) == sum(s["rows"] for s in result["swaps"]) > 0
    for swap in result["swaps"]:
        ends = {swap["first"]: swap["mean_first"], swap["second"]: swap["mean_second"]}
        assert ends["below"] < result["mean_amount"] < ends["above"]
    assert "The first run is better" in tfcvae("compare", whole.folder, poorer.folder).out
    assert not any(np.any(score["interval"]) for score in compare(whole, whole)["scores"])
    mixed = compare(whole, run_of("squared"), made_up.table("poisson", 200, 5), out="page.html")
    assert mixed["loss"] == "squared"


def test_runs_of_an_earlier_release_are_compared(unpack, tmp_path):
    cards, dropped = (load_run(unpack(f"release-0.2/{name}")) for name in ("cards", "dropped"))
    assert_scores_are_evaluates(compare(cards, dropped, out=tmp_path / "a.html"), (cards, dropped))


def test_what_cannot_be_compared_is_refused(tfcvae, curves, card, cards_run, run_of, unpack, home):
    table = shutil.copy(home / "loans.csv", home / "copy.csv")
    for arguments, message in (
        ([cards_run.folder], "has the classes"),
        ([run_of("poisson").folder], "two of a kind"),
        ([unpack("release-0.2/clusters")], "found clusters"),
        ([unpack("format-1/embedding")], "no class or amount"),
        ([home], "not a run folder"),
        ([card.folder, "--label", "status"], "Add --data"),
        ([card.folder, "--out", "page.pdf"], "an .html file"),
        ([card.folder, "--out", card.folder / "report.html"], "a part of the run"),
        ([card.folder, "--out", home / "loans.csv"], "is the data"),
        ([card.folder, "--data", table, "--out", table], "is the data"),
    ):
        result = tfcvae("compare", curves.folder, *arguments)
        assert result.code == 2 and message in result.err, arguments
    for lacking, message in (("status", "no labels to score"), ("plan", "curves: .* 'plan'")):
        with pytest.raises(InputError, match=message):
            compare(card, curves, loans(50).drop(columns=lacking))
    with pytest.raises(InputError, match="takes runs or their folders"):
        compare(curves, object())

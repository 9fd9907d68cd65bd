"""A run with `--test-share 0` shows its cross-validation, and never scores its training rows."""

import pytest

import tfcvae
from tests import samples
from tfcvae._cli.main import main


def train(folder, frame):
    frame.to_csv(folder / "t.csv", index=False)
    flags = "--label status --test-share 0 --folds 2 --splits scorecard --no-serving"
    paths = "--data", str(folder / "t.csv"), "--out", str(folder / "run")
    assert main(["train", *paths, *flags.split()]) == 0
    return tfcvae.load_run(folder / "run")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("folds"), samples.risks(500)[["age", "debt", "status"]])


def test_both_pages_show_the_folds_scores_and_cut_offs(run, visit, tmp_path):
    again = tfcvae.write_report(run, tmp_path / "again.html", figures=tmp_path)
    scores = run.record["scores"]
    for path in (run.folder / "report.html", again):
        page = visit(path)
        assert f"{scores['error']:.2%} error on 500 cross-validated rows" in page.inner_text(
            "header"
        )
        assert page.inner_text("[data-figure=error]") == f"{scores['error']:.1%}"
        assert "cross-validated rows" in page.inner_text("#curves")
        assert "no baselines" in page.inner_text("#scores")
        assert f"{scores['error']:.1%}" in page.inner_text("#check-skill")
    assert {"calibration", "cutoffs"} <= {path.stem for path in tmp_path.glob("*.png")}


def test_the_terminal_calls_them_cross_validation(run, capsys):
    assert main(["evaluate", str(run.folder)]) == 0
    out = capsys.readouterr().out
    assert f"Cross-validation error  {run.record['scores']['error']:.2%}" in out
    assert "Test error" not in out
    assert main(["explain", str(run.folder), "--index", "3"]) == 0
    assert "its training rows" in capsys.readouterr().err


def test_a_cut_off_is_scored_on_the_folds_before_and_after(run, tmp_path):
    new = tfcvae.edit(run, tmp_path / "cut", costs=(1, 4), serving=False)
    (edit,), scores = new.record["edits"], new.record["scores"]
    assert edit["scored_on"] == "cross-validated rows"
    assert edit["before"]["error"] == run.record["scores"]["error"] != scores["error"]
    assert edit["after"]["confusion"] == scores["confusion"]
    (_, missed), (alarms, _) = scores["confusion"]  # The positive class, "bad", comes first.
    assert edit["after"]["cost"] == pytest.approx((alarms + 4 * missed) / 500)
    assert f"{scores['error']:.2%} error" in (new.folder / "report.html").read_text()


def test_dropping_terms_leaves_no_scores_and_says_why(run, visit, tmp_path, capsys):
    flags = "--drop-terms", "age", "--no-serving", "--out", str(tmp_path / "new")
    assert main(["edit", str(run.folder), *flags]) == 0
    page, why = visit(tmp_path / "new" / "report.html"), "still had the dropped terms"
    assert why in " ".join(capsys.readouterr().out.split()) and why in page.inner_text("#scores")
    assert page.locator(".stats, #cutoff, #curves, .warning[data-code]").count() == 0


def test_a_rare_class_is_not_told_to_use_folds(tmp_path):
    frame = samples.risks(200)[["age", "debt", "status"]]
    frame.loc[:5, "status"] = "lost"
    warnings = {each["code"]: each["message"] for each in train(tmp_path, frame).record["warnings"]}
    assert (
        "lost (6 rows)" in warnings["few_test_rows"] and "--folds" not in warnings["few_test_rows"]
    )


def test_a_cell_opens_the_rows_that_the_folds_put_there(run, visit):
    page, frame = visit(run.folder / "report.html"), samples.risks(500)
    labels = frame.set_index(frame["debt"].map("{:.7g}".format))["status"]
    labels = labels[~labels.index.duplicated(keep=False)]
    for label, name in enumerate(run.schema.classes):
        page.click(f"[data-cell='{label}-{1 - label}']")
        column = page.locator(".listed thead th").all_inner_texts().index("debt") + 1
        debts = page.locator(f".listed tbody td:nth-child({column})").all_inner_texts()
        assert len(debts) == run.record["scores"]["confusion"][label][1 - label]
        assert set(labels.reindex(debts).dropna()) == {name}

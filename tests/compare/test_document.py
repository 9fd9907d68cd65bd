"""What a validator reads of one run: score bands, the columns left out, and the settings."""

import re
from unittest import mock

import numpy as np

from tests.compare.conftest import BAD, LATE
from tfcvae import edit, evaluate
from tfcvae._report.classifier import document
from tfcvae._report.classifier.document import Document


def document_of(run):
    return Document.of(run.record, run.schema, run.predictor)


def causes_of(run):
    return {name: why for why, names in document_of(run).left_out.items() for name in names}


def flags_of(run):
    return dict(document_of(run).given + document_of(run).decided)


def test_a_points_cards_bands_are_ranges_of_its_score(tfcvae, card, visit):
    test, bands = card.own_parts().test, evaluate(card)["bands"]
    scores = (answers := card.predict(test.inputs))["score"].to_numpy()
    assert bands == card.record["scores"]["bands"] and len(bands) > 5
    assert sum(band["rows"] for band in bands) == len(test)
    told = tfcvae("evaluate", card.folder).out
    shown = visit(card.folder / "report.html", 360).locator("#bands").inner_text()
    for band in bands:
        low, high = band["scores"]
        own = test.labels[(low <= scores) & (scores <= high)]
        assert (band["rows"], band["observed"]) == (len(own), np.mean(own == BAD))
        assert all(str(low) in text for text in (told, shown))
    assert "Gini" in shown and "KS" in told and "(code -9)" in told
    cutoff = int(re.search(r"A score\s+below\s+(\d+)", told)[1])
    assert np.array_equal(scores < cutoff, answers["prediction"] == BAD)


def test_each_column_that_is_left_out_has_its_cause(curves, trained, tmp_path):
    expected = {
        "loan_id": "identifier",
        "branch": "--drop",
        "notes": "Empty",
        "country": "Constant",
        "debt in cents": "twin of debt",
        "noise": "No evidence",
    }
    causes = causes_of(curves)
    assert causes.keys() == expected.keys()
    assert all(expected[name] in why for name, why in causes.items()), causes
    assert causes["debt in cents"] in (curves.folder / "report.html").read_text()
    edited = causes_of(edit(curves, tmp_path / "run", drop_terms="plan", serving=False))
    assert "edit" in edited.pop("plan") and edited == causes
    chosen = {"max_terms": 1, "decreasing": ("debt",), "positive": BAD}
    limited = causes_of(trained("limited", chosen, id="loan_id", drop="debt in cents"))
    assert "--max-terms" in limited["plan"] and "--decreasing" in limited["debt"]
    assert "--id" in limited["loan_id"]
    assert dict(document_of(curves).facts)["Special codes, inferred"] == f"-9 in {LATE}"


def test_only_the_settings_that_applied_are_listed(card, cards_run, table_run, image_run, run_of):
    of_cards = {"--seed", "--splits", "--class-weight"}
    assert flags_of(card).keys() == {*of_cards, "--positive", "--bins", "--scale", "--drop"}
    assert flags_of(cards_run).keys() == of_cards  # It was also given a network's.
    assert flags_of(run_of("poisson")) == {"--seed": "0", "--loss": "poisson"}
    of_tables, of_images = flags_of(table_run), flags_of(image_run)
    assert {"--gamma", "--epochs"} <= of_tables.keys() and "--shift" in of_images
    assert of_tables.keys().isdisjoint({"--shift", "--augment", "--max-depth", "--precision"})


def test_a_models_folder_is_shown_without_its_path(card):
    for given, shown in (("/home/ann/bert", "bert"), ("hf://owner/bert", "hf://owner/bert")):
        with mock.patch.object(document, "applied_settings", return_value={"encoder": given}):
            assert flags_of(card)["--encoder"] == shown

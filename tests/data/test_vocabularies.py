"""Which words a vocabulary keeps. It travels with the model, so it holds no account number."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.tiny_bert import write_bert
from tfcvae import InputError, load_data
from tfcvae._data import DataOptions, fit_schema
from tfcvae._fitting.preparation import prepare
from tfcvae._jobs.embed import embedding_schema
from tfcvae._runs.origin import Origin
from tfcvae._settings.embedding import InputSettings

ACCOUNT = r"4929\d{12}"


def tickets(rows=90):
    """Each names an account of its own. A third were sent again, some in capitals."""
    random = np.random.default_rng(0)
    y, numbers = np.arange(rows) % 2, random.integers(10**11, 10**12, rows)
    topics = np.array([["loan", "repay", "form 1099"], ["app", "crash", "error 404"]])
    texts = [
        f"{' '.join(random.choice(topics[label], 3))} acct {'GB' * (row % 5 == 0)}4929{number}"
        for row, (label, number) in enumerate(zip(y, numbers, strict=True))
    ]
    frame = pd.DataFrame({"text": texts, "y": np.array(["loan", "app"])[y]})
    again = frame[: rows // 6]
    shouted = frame[rows // 6 : rows // 3].assign(text=lambda f: "> " + f["text"].str.upper() + "!")
    return pd.concat([frame, again, shouted], ignore_index=True)


def assert_only_recurring_numbers(schema):
    (column,) = schema.text_columns
    assert {word for term in column.vocabulary for word in re.findall(r"\d+", term)} == {
        "1099",
        "404",
    }


@pytest.mark.parametrize("has_amount", [False, True])
@pytest.mark.parametrize("splits", ["scorecard", "network"])
def test_a_number_of_one_text_is_no_term(has_amount, splits):
    frame = tickets().assign(**{"amount": lambda f: f.index % 7 + 0.5} if has_amount else {})
    job = prepare(load_data(frame, label="y", text="text"), {"splits": splits})
    assert_only_recurring_numbers(job.schema)


@pytest.mark.parametrize("setting", ["word_vectors", "encoder"])
def test_nor_with_a_sentence_model(setting, tmp_path):
    job = prepare(load_data(tickets(), label="y", text="text"), {setting: write_bert(tmp_path)})
    assert_only_recurring_numbers(job.schema)


def test_nor_in_an_embedding():
    data = load_data(tickets(), label="y", text="text")
    assert_only_recurring_numbers(embedding_schema(data, data.train, InputSettings()))


def test_nor_in_any_file_that_is_served(tmp_path):
    from tfcvae._jobs.train import Request, train

    tickets().to_csv(source := tmp_path / "tickets.csv", index=False)
    origin = Origin(str(source), None, DataOptions(label="y", text=("text",)))
    chosen = {**samples.TINY, "splits": "scorecard", "epochs": 1}
    folder = train(Request(origin=origin, chosen=chosen, out=tmp_path / "run")).folder
    (graph,) = folder.rglob("saved_model.pb")
    files = [folder / "scorecard.csv", folder / "schema.json", *graph.parent.rglob("*")]
    contents = {file.name: file.read_bytes() for file in files if file.is_file()}
    with zipfile.ZipFile(folder / "predictor.npz") as arrays:
        contents |= {name: arrays.read(name) for name in arrays.namelist()}
    # NumPy pads each character of a string with zeros.
    texts = {name: each.replace(b"\0", b"").decode("latin-1") for name, each in contents.items()}
    assert "repay" in texts["scorecard.csv"] and "repay" in texts["saved_model.pb"]
    numbers = set(tickets()["text"].str.extract(f"({ACCOUNT})")[0])
    assert [name for name, text in texts.items() if numbers & {*re.findall(ACCOUNT, text)}] == []


def test_a_word_of_letters_is_kept_though_one_text_holds_it():
    frame = tickets()
    frame.loc[len(frame) // 2, "text"] += " naïve 🎉 ref٣٤"
    job = prepare(load_data(frame, label="y", text="text"), {"splits": "scorecard"}, test=0.01)
    assert {"naïve", "🎉", "ref٣٤"} & {*job.schema.feature_names} == {"naïve", "🎉"}


def test_a_column_of_nothing_but_such_numbers_is_refused():
    frame = pd.DataFrame({"ref": [f"a{n} b{n}" for n in range(40)], "y": [*"ab"] * 20})
    data = load_data(frame, label="y", text="ref")
    with pytest.raises(InputError, match=r"'ref' has a digit.*--drop"):
        fit_schema(data.train, data.kind, data.options)


@pytest.mark.parametrize("most", [1, 30, 70])
def test_an_embedding_keeps_as_many_words_as_it_is_asked_for(most):
    words = [f"w{n:02}" for n in range(80)]  # Each is in one text fewer than the one before.
    texts = [f"the a of and it is {' '.join(words[:n])}" for n in [*range(1, 81), 80]]
    data = load_data(pd.DataFrame({"text": texts}), text="text")
    schema = embedding_schema(data, data.train, InputSettings(max_words=most))
    assert list(schema.feature_names) == words[:most] and schema.shape == (most,)

"""A run finds its own rows again, and is never taken for data."""

import shutil
from pathlib import Path

import pytest

from tests import samples
from tfcvae import InputError, load_data
from tfcvae._data import DataOptions, fit_schema
from tfcvae._data.sources import table_rows
from tfcvae._jobs.train import Observer, Request, train
from tfcvae._runs.origin import Origin, reload_data


class Stop(Observer):
    def start(self, job, folder):
        raise KeyboardInterrupt(job.data.kind)


@pytest.mark.parametrize("out", ["digits", "digits/first"])
def test_a_run_named_after_a_data_set_does_not_hide_it(tmp_path, monkeypatch, image_run, out):
    monkeypatch.chdir(tmp_path)
    for origin, resume in ((Origin("digits"), False), (Origin(None), True)):
        with pytest.raises(KeyboardInterrupt, match="images"):
            train(Request(origin=origin, out=Path(out), resume=resume), Stop())
    with pytest.raises(InputError, match="a run folder is not data"):
        load_data(f"./{out}")

    shutil.rmtree(out)
    shutil.copytree(image_run.folder, out)
    data = load_data("digits")
    assert (data.kind, len(data.train)) == ("images", 1797)
    saved = Origin("digits").to_json(data)
    assert saved["source"] == "digits"
    as_release_0_1_saved_it = {**saved, "source": str(tmp_path / "digits")}
    assert len(reload_data(as_release_0_1_saved_it).train) == 1797


def test_a_run_folder_is_refused_as_data_unless_it_has_a_tfds_name(
    table_run, tmp_path, monkeypatch
):
    with pytest.raises(InputError, match="a run folder is not data"):
        table_run.predict(table_run.folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "none"))
    shutil.copytree(table_run.folder, "mnist")
    with pytest.raises(InputError, match="TFDS data set is unavailable"):
        load_data("mnist")


@pytest.mark.parametrize(
    "places", [("parts", None, None), ("parts/train.csv", "parts/test.csv", "more.csv")]
)
def test_own_data_is_read_by_the_schema_and_not_inferred_again(tmp_path, monkeypatch, places):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    for seed, name in enumerate(("parts/train.csv", "parts/test.csv", "more.csv")):
        samples.applications(60, seed).to_csv(name, index=False)
    origin = Origin(*places[:2], DataOptions(label="outcome", drop="city"), places[2])
    data = origin.load()
    saved, schema = origin.to_json(data), fit_schema(data.train, data.kind, data.options)
    with monkeypatch.context() as patch:
        patch.delattr(table_rows, "infer_types")
        again = reload_data(saved, schema)
    assert again.test.ids.tolist() == data.test.ids.tolist()
    assert again.train.inputs.equals(data.train.inputs)

    samples.applications(60, 9).to_csv("parts/test.csv", index=False)
    with pytest.raises(InputError, match="Either it has changed, or an earlier release"):
        reload_data(saved, schema)

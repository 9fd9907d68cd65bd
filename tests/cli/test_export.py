from pathlib import Path

import tensorflow as tf

from tests import samples
from tfcvae import load_run


def test_export_takes_the_next_version_number(tfcvae, features_run):
    Path("base/9").mkdir(parents=True)
    assert tfcvae("export", features_run.folder, "--to", "base", "--json").json["version"] == 10
    assert sorted(path.name for path in Path("base").iterdir()) == ["10", "9"]
    assert set(tf.saved_model.load("base/10").signatures) == {
        "serving_default",
        "serving_fast",
        "encode",
        "decode",
    }
    Path("file").touch()
    assert tfcvae("export", features_run.folder, "--to", "file").code == 2


def test_export_writes_what_no_serving_left_out(tfcvae, sources):
    flags = "--data", sources["features"][0], "--splits", "scorecard", "--no-serving"
    assert tfcvae("train", *flags, "--out", "run").code == 0
    assert not Path("run/serving").exists()
    assert tfcvae("export", "run", "--to", "run/serving", "--json").json["version"] == 1
    served, x = tf.saved_model.load("run/serving/1"), samples.blobs(50)[0]
    assert set(served.signatures) == {"serving_default", "serving_fast"}
    leaves = served.signatures["serving_fast"](features=x)["leaf"].numpy()
    assert leaves.tolist() == load_run("run").predict(x)["leaf"].tolist()

    refused = tfcvae("export", "run", "--format", "litert", "--to", "run.tflite")
    assert refused.code == 2 and not Path("run.tflite").exists()
    assert "--splits network" in refused.err and "--format onnx" in refused.err


def test_export_gives_the_form_of_each_column_that_the_query_reads(tfcvae, risk_run):
    arguments = "export", risk_run.folder, "--format", "sql", "--to"
    columns = tfcvae(*arguments, "first.sql", "--json").json["columns"]
    assert columns["debt"] == "a number" and columns["joined"].startswith("a date, such as 2024")
    shown = tfcvae(*arguments, "second.sql")
    assert shown.out == "second.sql\n"
    for name, form in columns.items():
        assert f"  {name}: {form}\n" in shown.err
        assert f"--   {name}: {form}\n" in Path("second.sql").read_text("utf-8")

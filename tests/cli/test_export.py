from pathlib import Path

import tensorflow as tf


def test_export_takes_the_next_version_number(tfcvae, features_run):
    Path("base/9").mkdir(parents=True)
    assert tfcvae("export", features_run.folder, "--to", "base", "--json").json["version"] == 10
    assert sorted(path.name for path in Path("base").iterdir()) == ["10", "9"]
    assert {"serving_default", "encode", "decode"} == set(tf.saved_model.load("base/10").signatures)
    Path("file").touch()
    assert tfcvae("export", features_run.folder, "--to", "file").code == 2


def test_export_gives_the_form_of_each_column_that_the_query_reads(tfcvae, risk_run):
    arguments = "export", risk_run.folder, "--format", "sql", "--to"
    columns = tfcvae(*arguments, "first.sql", "--json").json["columns"]
    assert columns["debt"] == "a number" and columns["joined"].startswith("a date, such as 2024")
    shown = tfcvae(*arguments, "second.sql")
    assert shown.out == "second.sql\n"
    for name, form in columns.items():
        assert f"  {name}: {form}\n" in shown.err
        assert f"--   {name}: {form}\n" in Path("second.sql").read_text("utf-8")

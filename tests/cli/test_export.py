from pathlib import Path

import tensorflow as tf


def test_export_takes_the_next_version_number(tfcvae, features_run):
    Path("base/9").mkdir(parents=True)
    assert tfcvae("export", features_run.folder, "--to", "base", "--json").json["version"] == 10
    assert sorted(path.name for path in Path("base").iterdir()) == ["10", "9"]
    assert {"serving_default", "encode", "decode"} == set(tf.saved_model.load("base/10").signatures)
    Path("file").touch()
    assert tfcvae("export", features_run.folder, "--to", "file").code == 2

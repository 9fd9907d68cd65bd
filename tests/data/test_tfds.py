"""Through a real TFDS builder, over local files or a loopback server."""

import functools
import gzip
import http.server
import json
import socket
import threading

import numpy as np
import pytest

from tests.samples import TINY_FLAGS
from tfcvae import InputError
from tfcvae._cli.main import main
from tfcvae._data import load_data, load_default, partitioned, read_for
from tfcvae._data.first_release import marked
from tfcvae._data.sources import tfds_catalog

IMAGES = np.random.default_rng(0).integers(0, 256, (30, 28, 28, 1), np.uint8)
IMAGES[:, 0, 0, 0] = np.arange(30)  # TFDS shuffles, so each image carries its number.


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "prepared"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """TFDS's own MNIST builder, pointed at a small copy on a loopback server."""
    from tensorflow_datasets.image_classification import mnist

    folder = tmp_path / "mirror"
    folder.mkdir()
    for part, rows in (("train", slice(20)), ("t10k", slice(20, 30))):
        images = IMAGES[rows]
        labels = images[:, 0, 0, 0] % 2
        (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(bytes(16) + images.tobytes())
        )
        (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(
            gzip.compress(bytes(8) + labels.tobytes())
        )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        for name, value in (("_TRAIN_EXAMPLES", 20), ("_TEST_EXAMPLES", 10)):
            monkeypatch.setattr(mnist, name, value)
        monkeypatch.setattr(mnist.MNIST, "URL", url)
        monkeypatch.setattr(mnist.MNIST, "url_infos", {})
        monkeypatch.setattr(tfds_catalog, "download_url", lambda name: url)
        monkeypatch.setenv("TFCVAE_OFFLINE", "0")
        yield folder
        server.shutdown()


def test_mnist_is_downloaded_once_and_then_streams_offline(mirror, monkeypatch, schema_of, capsys):
    data = load_default()
    assert (data.name, data.kind, len(data.train), len(data.test)) == ("mnist", "images", 20, 10)
    assert capsys.readouterr().out == ""

    monkeypatch.setenv("TFCVAE_OFFLINE", "1")
    assert (
        load_default().fingerprint() == load_data("mnist:3.*.*").fingerprint() == data.fingerprint()
    )
    train = partitioned(data, seed=0).train
    assert not isinstance(train.inputs, np.ndarray) and train.inputs.shape == (18, 28, 28, 1)
    numbers = train.inputs[:][:, 0, 0, 0]
    np.testing.assert_array_equal(train.inputs[np.array([5, 2])], IMAGES[numbers[[5, 2]]])
    assert list(train.labels) == [str(number % 2) for number in numbers]

    more = load_data("mnist", unlabelled=IMAGES[:3]).train.inputs
    assert not isinstance(more, np.ndarray), "it stays on disk"
    np.testing.assert_array_equal(more[:], np.r_[data.train.inputs[:], IMAGES[:3]])

    small = schema_of(load_data("mnist", image_size=14))
    assert read_for(small, "mnist").inputs.shape == (10, 14, 14, 1)


def test_the_bare_command_trains_on_a_prepared_mnist(mirror, monkeypatch, capsys):
    load_default()
    monkeypatch.setenv("TFCVAE_OFFLINE", "1")
    assert main(["train", "--gamma", "1000", "--lam", "0.1", *TINY_FLAGS, "--json"]) == 0
    trained = json.loads(capsys.readouterr().out)
    assert (trained["data"], trained["examples"], trained["leaves"]) == ("mnist", 10, 2)
    assert main(["evaluate", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["confusion"] == trained["confusion"]


def test_a_failed_download_falls_back_to_digits(mirror, caplog):
    (mirror / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"cut short"))
    assert load_default().name == "digits"
    assert "TFDS failed" in caplog.text


def test_offline_the_default_is_digits_and_a_named_set_is_refused(caplog):
    assert load_default().name == "digits"
    assert "TFCVAE_OFFLINE" in caplog.text
    with pytest.raises(InputError, match="TFDS_DATA_DIR"):
        load_data("fashion_mnist")


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_a_host_that_does_not_answer(listening, monkeypatch, caplog):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        monkeypatch.setattr(tfds_catalog, "download_url", lambda name: url)
        monkeypatch.setattr(tfds_catalog, "PROBE_SECONDS", 0.2)
        monkeypatch.setenv("TFCVAE_OFFLINE", "0")
        assert load_default().name == "digits"
    assert "can't be reached" in caplog.text


@pytest.mark.parametrize("kind", ["images", "features", "text", "table"])
def test_other_kinds_of_prepared_set(kind):
    import tensorflow_datasets as tfds

    feature, example, shape = {
        "images": (
            tfds.features.Image(),
            lambda i: np.zeros((9 + i, 70, 3), np.uint8),
            (64, 64, 3),
        ),
        "features": (tfds.features.Tensor(shape=(2,), dtype=np.float32), lambda i: [i, 1], (2,)),
        "text": (tfds.features.Text(), lambda i: f"the café is number {i}", (1,)),
        "table": ({"n": np.float32, "c": np.str_}, lambda i: {"n": i / 2, "c": "é"}, (2,)),
    }[kind]

    class Builder(tfds.core.GeneratorBasedBuilder):
        name = f"own_{kind}"
        VERSION = tfds.core.Version("1.0.0")
        url_infos = {}  # noqa: RUF012

        def _info(self):
            features = {"x": feature, "y": tfds.features.ClassLabel(names=["cat", "dog"])}
            return tfds.core.DatasetInfo(
                builder=self,
                features=tfds.features.FeaturesDict(features),
                supervised_keys=("x", "y"),
            )

        def _split_generators(self, manager):
            return {"train": self._generate_examples(1), "test": self._generate_examples(-1)}

        def _generate_examples(self, label):
            return ((i, {"x": example(i), "y": label}) for i in range(4))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
        Builder(data_dir=tfds_catalog.data_dir()).download_and_prepare()
    data = load_data(f"own_{kind}")
    assert (data.kind, data.train.inputs.shape, data.test) == (kind, (4, *shape), None)
    assert list(data.train.labels) == ["dog"] * 4


def prepared_set(name, features, keys, examples):
    import tensorflow_datasets as tfds

    class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")
        url_infos = {}  # noqa: RUF012

        def _info(self):
            described = tfds.features.FeaturesDict(features)
            return tfds.core.DatasetInfo(builder=self, features=described, supervised_keys=keys)

        def _split_generators(self, manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            return enumerate(examples)

    Builder.name = name
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
        Builder(data_dir=tfds_catalog.data_dir()).download_and_prepare()
    return name


@pytest.mark.parametrize("layout", ["dict of keys", "no keys", "group"])
def test_a_table_has_named_classes_and_never_its_label(layout, schema_of):
    from tensorflow_datasets.core.features import ClassLabel

    features = {"mass": np.float32, "isle": ClassLabel(names=["north", "south"])}
    rows = [{"mass": i % 2 + 0.5, "isle": i % 2} for i in range(6)]
    keys, options = ({key: key for key in (*features, "kind")}, "kind"), {}
    if layout == "group":
        features, rows, keys = {"x": features}, [{"x": row} for row in rows], ("x", "kind")
    features["kind"] = ClassLabel(names=["gull", "tern"])
    rows = [{**row, "kind": i % 2} for i, row in enumerate(rows)]
    name = prepared_set("birds", features, None if layout == "no keys" else keys, rows)
    if layout == "no keys":
        with pytest.raises(InputError, match=r"--label.*'mass'"):
            load_data(name)
        options = {"label": "kind"}

    data = load_data(name, **options)
    for part in (data.train, read_for(schema_of(data), name)):
        assert sorted(part.inputs) == ["isle", "mass"]
        found = set(zip(part.inputs["isle"], part.inputs["mass"], part.labels, strict=True))
        assert found == {("north", 0.5, "gull"), ("south", 1.5, "tern")}
    other = load_data(name, label="isle").train
    assert "isle" not in other.inputs and set(other.labels) == {"north", "south"}

    if layout == "group":  # which release 0.1 read, with numbers for classes
        for given, values in (({}, {0, 1}), ({"categorical": "isle"}, {"0", "1"})):
            old = load_data(name, **marked(given))
            assert set(old.train.inputs["isle"]) == values
            assert set(read_for(schema_of(old), name).inputs["isle"]) == values


def test_12_bit_images_keep_their_picture():
    from tensorflow_datasets.core.features import Image

    counts = np.rint(IMAGES[0] * (4095 / 255)).astype(np.uint16)
    features = {"image": Image(shape=counts.shape, dtype=np.uint16), "label": np.int64}
    data = load_data(prepared_set("scans", features, None, [{"image": counts, "label": 0}]))
    assert data.options.pixel_range == (0, 4095)
    np.testing.assert_array_equal(data.train.inputs[0], IMAGES[0])


def test_a_set_without_checksums_is_known():
    assert tfds_catalog.download_url("wine_quality/red").endswith(".csv")
    with pytest.raises(InputError, match="TFDS_DATA_DIR"):
        load_data("wine_quality")
    with pytest.raises(InputError, match="no such file"):
        load_data("dataset_info")  # a module and a class of TFDS, but no data set


def test_a_dead_link_is_an_answer_from_its_host(mirror, monkeypatch):
    dead = tfds_catalog.download_url("mnist") + "moved.zip"
    monkeypatch.setattr(tfds_catalog, "download_url", lambda name: dead)
    assert tfds_catalog.why_unavailable("mnist") is None

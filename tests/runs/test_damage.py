"""Whatever has happened to a run's files, using it ends in a result or an InputError."""

import contextlib
import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fixtures.make_runs import RUNS
from tfcvae import InputError, explain, load_run

ODD = st.sampled_from([None, True, -1, 1e308, "", "../x", [], [[]], {}, {"kind": 3}])
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@contextlib.contextmanager
def replaced(path, content):
    whole = path.read_bytes()
    path.unlink() if content is None else path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(whole)


@pytest.mark.parametrize("kind", ["table", "embedding"])
@settings(reusing_fixtures, max_examples=150)
@given(data=st.data())
def test_any_odd_value_in_the_json_files_is_named(unpack, tmp_path, kind, data):
    folder = tmp_path / "format-1" / kind
    folder = folder if folder.exists() else unpack(f"format-1/{kind}")
    path = folder / data.draw(st.sampled_from(["run.json", "schema.json"]))
    content = holder = json.loads(path.read_text())
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = data.draw(st.sampled_from(keys))
        if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.booleans())):
            break
        holder = holder[key]
    old, holder[key] = holder[key], data.draw(ODD)
    is_harmless = json.dumps(old) == json.dumps(holder[key]) or (
        key == "source" and isinstance(holder[key], str)
    )
    refusal = pytest.raises(InputError, match=r"\.json|Upgrade")
    outcome = contextlib.nullcontext() if is_harmless else refusal
    with replaced(path, json.dumps(content).encode()), outcome:
        load_run(folder)


@pytest.mark.parametrize("name", ["format-2/images", "format-1/embedding"])
@settings(reusing_fixtures, max_examples=20)
@given(data=st.data())
def test_cut_changed_or_missing_bytes(unpack, name, data):
    folder, source = unpack(name), RUNS[name.split("/")[1]][0]
    path = data.draw(st.sampled_from(sorted(filter(type(folder).is_file, folder.iterdir()))))
    whole = path.read_bytes()
    at, noise = data.draw(st.integers(0, len(whole))), data.draw(st.binary(min_size=1, max_size=8))
    forms = [None, whole[:at], whole[:at] + noise + whole[at + len(noise) :]]
    with replaced(path, data.draw(st.sampled_from(forms))), contextlib.suppress(InputError):
        run = load_run(folder)
        assert run.history.notna().all(axis=None)
        assert len(run.predict(source)) == 300
        explain(run, source, index=0, counterfactuals=False)


def test_a_file_from_another_run_is_refused(unpack):
    images, text = unpack("format-1/images"), unpack("format-1/text")
    shutil.copy(text / "model.keras", images)
    with pytest.raises(InputError, match="different runs"):
        load_run(images).predict("images.npz")

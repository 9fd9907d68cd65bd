import numpy as np
import pytest
import tensorflow as tf

from tests import samples


def inputs_and_feed(run):
    """Ordinary inputs and strange ones, as `predict` and as the SavedModel take them."""
    kind = run.schema.kind
    if kind == "images":
        x = samples.bars(20, seed=4)[0]
        x = np.r_[x, 255 - x[:3], 0 * x[:1], x[:2] // 8]
        return x, {"images": x}
    if kind == "features":
        x = samples.blobs(20, seed=4)[0]
        x[:3] /= 1000
        return x, {"features": x}
    if kind == "text":
        frame = samples.messages(20, seed=4)
        frame.loc[0, "text"] = "zzz"
        return frame, {"text": frame["text"].tolist()}
    is_risks = "debt" in [column.name for column in run.schema.columns]
    frame = (samples.risks if is_risks else samples.applications)(200, seed=4)
    amount, category = ("age", "plan") if is_risks else ("income", "city")
    frame[amount] = frame[amount] * np.r_[1e-3, 1e3, -1, np.nan, np.ones(196)]
    frame.loc[5, category] = "unheard of"
    feed = {c.input: frame[c.name].astype(object).fillna("") for c in run.schema.columns}
    return frame, {name: [*map(str, cells)] for name, cells in feed.items()}


@pytest.mark.parametrize("name", ["features", "table", "text", "image", "risk"])
def test_the_saved_model_gives_the_novelty_of_predict(request, name):
    run = request.getfixturevalue(f"{name}_run")
    inputs, feed = inputs_and_feed(run)
    signatures = tf.saved_model.load(str(run.folder / "serving" / "1")).signatures
    serve = signatures.get("serving_strings", signatures["serving_default"])
    served = serve(**{name: tf.constant(values) for name, values in feed.items()})["novelty"]
    expected = run.predict(inputs)["novelty"]
    assert expected.max() > 0.99 and expected.min() < 0.5
    np.testing.assert_allclose(served, expected, atol=1e-4)

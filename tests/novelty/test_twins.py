"""The served graph's signs agree with NumPy's. tests/explain has those of whole SavedModels."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tests.novelty import cases
from tfcvae._export.tensorflow.novelty import TWINS, novelty_output
from tfcvae._novelty.signs import SIGNS

ODD = [cases.FOREIGN, "", "?!", "SOUP, soup; İ soup", "我们 看 🙂 ΕΛΙΈΣ", "moon\nmoon zzz"]


def test_every_sign_has_a_twin():
    assert set(TWINS) == set(SIGNS.values())


@pytest.mark.parametrize("name", ["words", "tickets", "wide"])
def test_the_graph_ranks_as_numpy_does(request, name):
    model = request.getfixturevalue(name)
    if name == "wide":
        new = cases.wide(40, 1)[0] * np.linspace(0.5, 1.5, 40, dtype=np.float32)[:, None]
        given = [new]
    else:
        new = model.read((cases.texts if name == "words" else cases.tickets)(40, 1))
        new["text"] = pd.Series([*ODD, *new["text"][len(ODD) :].fillna("")], dtype="str")
        given = [new[column.name].tolist() for column in model.schema.columns]
    x = model.schema.transform(new, quiet=True)

    @tf.function(autograph=False)
    def served(flat, inputs):
        answer = SimpleNamespace(flat=flat, inputs=inputs, extras={})
        return novelty_output(model.schema, model.novelty)(answer)["novelty"]

    found = served(tf.constant(x.toarray() if name == "words" else x), [*map(tf.constant, given)])
    expected = model.ranks(new)
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(found, expected, atol=1e-4)

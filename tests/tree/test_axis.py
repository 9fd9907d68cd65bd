import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from tfcvae._model.trees.axis import Tree, round_down


@pytest.mark.parametrize("seed", range(5))
def test_routing_equals_scikit_learns_even_on_a_threshold(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(300, 4)).astype(np.float32)
    fitted = DecisionTreeClassifier(max_leaf_nodes=25).fit(x, random.integers(3, size=300))
    tree = Tree.from_sklearn(fitted, 3)
    nearest = fitted.tree_.threshold[tree.splits].astype(np.float32)
    edges = np.concatenate([nearest, np.nextafter(nearest, 9), np.nextafter(nearest, -9)])
    probes = random.choice(edges, (5000, 4))
    assert np.array_equal(tree.apply(probes), fitted.apply(probes))
    assert tree.depth == fitted.get_depth()


def test_thresholds_round_down_only_where_they_must():
    assert round_down(np.array([0.5]))[0] == 0.5
    assert float(round_down(np.array([0.1]))[0]) < 0.1 < float(np.float32(0.1))


def test_text_names_classes_and_keeps_escape_codes_inert():
    fitted = DecisionTreeClassifier().fit([[0, 0], [0, 1], [0, 1]], [0, 1, 1])
    assert str(Tree.from_sklearn(fitted, 2).named(("ok", "\x1b[2Jbad"))).splitlines() == [
        "z1 ≤ 0.50?  [ok | \\x1b[2Jbad]",
        "├─ yes: ok  (leaf 1, 100.0% of 1 rows)",
        "└─ no:  \\x1b[2Jbad  (leaf 2, 100.0% of 2 rows)",
    ]

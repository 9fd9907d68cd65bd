"""The paper's refit: CART from scratch on the codes."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from tfcvae._tree.axis import Tree


def fit_cart(
    codes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    *,
    num_classes: int,
    max_depth: int,
    max_leaves: int,
    min_leaf_share: float,
    seed: int,
) -> Tree:
    """By entropy, which prefers even splits. To Gini's index, peeling off one class is as good."""
    classifier = DecisionTreeClassifier(
        criterion="entropy",
        max_depth=max_depth,
        max_leaf_nodes=max_leaves,
        min_weight_fraction_leaf=min_leaf_share,
        random_state=seed,
    )
    return Tree.from_sklearn(classifier.fit(codes, labels, sample_weight=weights), num_classes)

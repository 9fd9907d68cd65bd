"""Find the classes that a tree hardly ever predicts."""

import numpy as np

from tfcvae._errors import printable
from tfcvae._model.trees.axis import Tree

# A class is starved if its leaves get less than this share of the number of rows that it has.
_LEAST_SHARE = 1 / 3
_MOST_NAMED = 5


def starvation(tree: Tree) -> str:
    """Describe the starved classes, by the tree's counts of training rows, or return "".

    A cut-off sends rows to one side on purpose, so a tree that has one is let pass.
    """
    has = tree.counts[0]
    gets = np.bincount(tree.label[tree.leaves], tree.counts[tree.leaves].sum(axis=1), len(has))
    starved = np.flatnonzero(gets < _LEAST_SHARE * has)
    if tree.cutoff or not len(starved):
        return ""
    starved = starved[np.argsort(gets[starved] / has[starved], kind="stable")]
    cases = [
        f"class {printable(tree.class_names[label])} has {has[label]:,.0f} training rows, but its "
        f"leaf gets {gets[label]:,.0f}"
        for label in starved[:_MOST_NAMED]
    ]
    if more := len(starved) - len(cases):
        cases.append(f"and likewise for {more} more")
    return (
        f"A leaf is starved: {'; '.join(cases)}. So the model seldom or never gives that answer. "
        "Train for longer, lower the learning rate, or if the class is rare, weight the classes."
    )

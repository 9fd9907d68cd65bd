"""The class and the probabilities in ONNX, from the cards' `totals`, which are (rows, cards).

Both functions return the names of the rows' labels and of their probabilities.
"""

import numpy as np

from tfcvae._export.formula import Formula
from tfcvae._export.onnx.graph import GraphBuilder


def decide_by_class(graph: GraphBuilder, formula: Formula, totals: str) -> tuple[str, str]:
    """The largest total wins. Of several that tie, ArgMax takes the first, the leftmost leaf."""
    labels = np.array(formula.leaf_labels)
    position = graph("ArgMax", graph("Gather", totals, labels, axis=1), axis=1, keepdims=0)
    return graph("Gather", labels, position), graph("Softmax", totals, axis=1)


def decide_by_split(graph: GraphBuilder, formula: Formula, totals: str) -> tuple[str, str]:
    """A class's probability is the product of the probabilities of the turns that lead to it."""
    turns = np.vstack([formula.sides < 0, formula.sides > 0]).astype(np.float32)
    needed = np.array([each.needed for each in formula.sums], np.float32)
    goes_right = graph("Greater", totals, needed)
    wrong = (graph.cast(each, np.float32) for each in (goes_right, graph("Not", goes_right)))
    wrong_turns = graph("MatMul", graph("Concat", *wrong, axis=1), turns)
    label = graph("ArgMin", wrong_turns, axis=1, keepdims=0)
    surprise = graph("Softplus", graph("Concat", totals, graph("Neg", totals), axis=1))
    values = graph("Exp", graph("MatMul", surprise, -turns))
    if len(formula.classes) > 2:
        values = _with_leaf_ahead(graph, values, label, len(formula.classes))
    return label, values


def _with_leaf_ahead(graph: GraphBuilder, values: str, label: str, classes: int) -> str:
    """The leaf's class shares one mean with each class that is likelier than that mean."""
    is_own = graph("Equal", graph.upright(label), np.arange(classes))
    own = graph("ReduceSum", graph("Where", is_own, values, np.float32(0)), np.array([1]))
    others = graph("Where", is_own, np.float32(0), values)
    ranked = graph("TopK", others, np.array([classes - 1]))
    totals = graph("Add", own, graph("CumSum", ranked, np.int64(1)))
    means = graph("Div", totals, np.arange(2, classes + 1, dtype=np.float32))
    shared = graph("Max", own, graph("TopK", means, np.array([1])))
    behind = graph("Min", values, graph("Mul", shared, np.float32(1 - 1e-6)))
    return graph("Where", is_own, shared, behind)

"""Describe a row's path through the tree, one split at a time."""

from collections.abc import Iterator

from tfcvae._explain.reference import Reference, children
from tfcvae._explain.results import Step
from tfcvae._explain.splits.contrasts import describe_side
from tfcvae._model.predictor import Decisions
from tfcvae._model.trees.axis import Tree


def steps_of(
    tree: Tree, reference: Reference, decided: Decisions, row: int, *, has_maps: bool = False
) -> Iterator[Step]:
    """Yield a step for each split on the row's path. With evidence maps, its value is points."""
    for node in tree.path(decided.leaves[row])[1:]:
        split = int(tree.parent[node])
        dim, (left, right) = int(tree.dim[split]), children(tree, split)
        side, other = ("left", right) if node == left else ("right", left)
        value, threshold = float(decided.values[row, dim]), decided.threshold_for(row, node)
        margin = abs(value - threshold)
        is_card = dim < len(tree.columns)  # A card's reasons say all there is to say.
        contrasts = () if is_card else reference.contrasts.get(split, ())
        points, needed = (value, threshold) if has_maps else (None, None)
        yield Step(
            node=split,
            dim=dim,
            value=value,
            threshold=threshold,
            side=side,
            margin=margin,
            sigmas=margin / decided.spread_of(row, dim),
            toward=tree.names_below(node),
            away=tree.names_below(other),
            meaning=describe_side(contrasts, side),
            points=decided.points_of(row, dim) if is_card else points,
            points_needed=tree.points_needed(split) if is_card else needed,
        )

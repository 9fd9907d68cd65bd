"""A tree embedding's page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from tfcvae._data import Rows
from tfcvae._data.names import counted
from tfcvae._explain.embedding.features import FEATURES
from tfcvae._explain.embedding.placements import Node, Placement, describe_nodes
from tfcvae._report.embedding import shapes
from tfcvae._report.page import Report, render
from tfcvae._report.privacy import shows_ids
from tfcvae._runs.stored_embedding import StoredEmbedding, as_matrix, label_indices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 12_000
_MOST_LISTED = 50_000  # weights in all, beyond which only the strongest are named
_SIDE = 1000  # of a map, in the page's own units


def build(
    run: StoredEmbedding,
    rows: Rows | None = None,
    placements: Sequence[Placement] = (),
    *,
    first: int = 0,
    options: Mapping[str, object] | None = None,
    no_rows: bool = False,
) -> Report:
    """`rows` are drawn on a map of their own, and `placements` are spelled out.

    Where ids are hidden, the placements are numbered from `first`, the first one's row in its data.
    """
    nodes, maps = describe_nodes(run), run.maps
    if no_rows:
        nodes = [_without_rows(node) if node.is_outlier else node for node in nodes]
    if not shows_ids(run.schema, run.record, options or {}):
        placements = [replace(each, id=str(place)) for place, each in enumerate(placements, first)]
    own = {leaf: maps.leaf == leaf for leaf in np.unique(maps.leaf)}
    html = render(
        "embedding.html",
        source=PurePath(run.record["data"]["name"]).name,
        counted=counted,
        record=run.record,
        scores=run.record["scores"],
        classes=run.schema.classes,
        titles=shapes.TITLES,
        nodes=nodes,
        colours=[shapes.node_colour(run, node) for node in nodes],
        pictures=list(map(shapes.node_picture, nodes)),
        is_images=nodes[0].image is not None,
        weights_picture=shapes.weights_picture,
        multiplied=FEATURES[run.schema.modality](run.schema).multiplied(),
        split_weights=run.tree.split_weights,
        lists_all=run.tree.nonzeros <= _MOST_LISTED,
        columns=shapes.columns(run.tree),
        hulls={leaf: _on_page(shapes.hull(maps.tree[own[leaf]]), maps.tree) for leaf in own},
        outliers={leaf: maps.ids[own[leaf]] for leaf in own if nodes[leaf].is_outlier},
        rounds=run.history.to_dict("records"),
        points=_points(run, nodes, rows),
        given=0 if rows is None else len(rows),
        placements=placements,
        no_rows=no_rows,
        names_outliers=not no_rows and shows_ids(run.schema, run.record, {}),
    )

    def figures() -> Iterator[tuple[str, "Figure"]]:
        from tfcvae._report.embedding.figures import draw  # Matplotlib is slow to import

        return draw(run, nodes)

    return Report(html, figures)


def _without_rows(node: Node) -> Node:
    """A tiny leaf's mean image and typical values are all but those of one row."""
    return replace(node, typical=(), image=None if node.image is None else 0 * node.image)


def _on_page(z: np.ndarray, frame: np.ndarray) -> list[int]:
    """Give `z` as x, y, x, y... in a square that just holds `frame`, with y pointing down."""
    centre, span = (frame.min(axis=0) + frame.max(axis=0)) / 2, np.ptp(frame, axis=0).max() or 1
    inside = 0.5 + 0.94 * (z - centre) / span * [1, -1]
    return np.round(_SIDE * inside.clip(0, 1)).astype(int).ravel().tolist()


def _points(run: StoredEmbedding, nodes: list[Node], rows: Rows | None) -> dict[str, object]:
    """Give what the page's script draws. A sample of a large map keeps every tiny leaf."""
    maps = run.maps
    shown = _sample(len(maps.leaf))
    tiny = np.flatnonzero(np.isin(maps.leaf, [node.node for node in nodes if node.is_outlier]))
    shown = np.concatenate([shown[~np.isin(shown, tiny)], tiny])
    places = {name: getattr(maps, name) for name in shapes.TITLES}
    panels = {name: {"xy": _on_page(z[shown], z)} for name, z in places.items()}
    if rows is not None:
        rows = rows.take(_sample(len(rows)))
        x = as_matrix(run.schema, rows, quiet=True)
        leaf = run.tree.apply(x)
        panels["given"] = {
            "xy": _on_page(run.tree.place(x, leaf), maps.tree),
            "leaf": leaf.tolist(),
            "group": shapes.groups(run, leaf, label_indices(run.schema, rows)).tolist(),
        }
    return {
        "panels": panels,
        "leaf": maps.leaf[shown].tolist(),
        "group": shapes.groups(run, maps.leaf, maps.label)[shown].tolist(),
        "colours": shapes.palette(run),
        "children": [node.children for node in nodes],
        "rows": [node.rows for node in nodes],
        "side": _SIDE,
    }


def _sample(rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:_MOST_POINTS]

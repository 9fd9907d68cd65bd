"""A tree embedding's page."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from tfcvae._data import Rows
from tfcvae._data.names import counted
from tfcvae._explain.embedding import Node, Placement, describe_nodes
from tfcvae._report import embedding_shapes as shapes
from tfcvae._report.page import Report, render
from tfcvae._runs.embedding import EmbeddingRun, as_matrix, label_indices

_MOST_POINTS = 12_000
_MOST_BARS = 6
_MOST_IDS = 10
_MOST_PLACEMENTS = 200
_SIDE = 1000  # of a map, in the page's own units


def build(
    run: EmbeddingRun, rows: Rows | None = None, placements: Sequence[Placement] = ()
) -> Report:
    """`rows` are drawn on a map of their own, and `placements` are spelled out."""
    nodes, scores = describe_nodes(run), run.record["scores"]
    gap = scores["objective_direct"] - scores["objective_free"]
    place = shapes.columns(run.tree)
    html = render(
        "embedding.html",
        source=PurePath(run.record["data"]["name"]).name,
        counted=counted,
        record=run.record,
        scores=scores,
        closed=(scores["objective_direct"] - scores["objective_tree"]) / gap if gap > 0 else None,
        titles=shapes.TITLES,
        classes=list(
            zip(run.schema.classes, shapes.colours(len(run.schema.classes)), strict=False)
        ),
        nodes=[{**_node(run, node), "column": place[node.node]} for node in nodes],
        curve=_curve(run),
        points=_points(run, nodes, rows),
        given=0 if rows is None else len(rows),
        placements=placements[:_MOST_PLACEMENTS],
        is_images=run.schema.kind == "images",
    )
    return Report(html, partial(_figures, run, nodes))


def _figures(run: EmbeddingRun, nodes: list[Node]) -> Iterable[Any]:
    from tfcvae._report.embedding_figures import draw  # Matplotlib is slow to import

    return draw(run, nodes)


def _on_page(z: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """`z` in a square that just holds `frame`, with y pointing down."""
    centre, span = (frame.min(axis=0) + frame.max(axis=0)) / 2, np.ptp(frame, axis=0).max() or 1
    inside = 0.5 + 0.94 * (z - centre) / span * [1, -1]
    return np.round(_SIDE * inside.clip(0, 1)).astype(int)


def _node(run: EmbeddingRun, node: Node) -> dict[str, Any]:
    maps, palette = run.maps, shapes.colours(len(node.classes))
    own = maps.leaf == node.node
    corners: Any = _on_page(shapes.hull(maps.tree[own]), maps.tree) if own.any() else []
    commonest = np.argsort(-node.classes, kind="stable")[:_MOST_BARS]
    return {
        **vars(node),
        "colour": shapes.node_colour(run, node),
        "hull": " ".join(f"{x},{y}" for x, y in corners),
        "bars": [
            {"name": run.schema.classes[c], "rows": int(node.classes[c]), "colour": palette[c]}
            for c in commonest
            if node.classes[c]
        ],
        "picture": shapes.node_picture(run, node.node) if run.schema.kind == "images" else None,
        "ids": maps.ids[own][:_MOST_IDS].tolist() if node.is_outlier else [],
    }


def _points(run: EmbeddingRun, nodes: list[Node], rows: Rows | None) -> dict[str, Any]:
    """What the page's script draws. A sample of a large map keeps every tiny leaf."""
    maps = run.maps
    shown = _sample(len(maps.leaf))
    tiny = np.flatnonzero(np.isin(maps.leaf, [node.node for node in nodes if node.is_outlier]))
    shown = np.concatenate([shown[~np.isin(shown, tiny)], tiny])
    panels = {
        name: {"xy": _on_page(z[shown], z).ravel().tolist()}
        for name, z in (("free", maps.free), ("direct", maps.direct), ("tree", maps.tree))
    }
    if rows is not None:
        rows = rows.take(_sample(len(rows)))
        x = as_matrix(run.schema, rows, quiet=True)
        leaf = run.tree.apply(x)
        panels["given"] = {
            "xy": _on_page(run.tree.predict(x), maps.tree).ravel().tolist(),
            "leaf": leaf.tolist(),
            "group": shapes.groups(run, leaf, label_indices(run.schema, rows)).tolist(),
        }
    return {
        "panels": panels,
        "leaf": maps.leaf[shown].tolist(),
        "group": shapes.groups(run, maps.leaf, maps.label)[shown].tolist(),
        "colours": shapes.colours(len(run.schema.classes) or len(nodes)),
        "children": [node.children for node in nodes],
        "rows": [node.rows for node in nodes],
        "side": _SIDE,
    }


def _sample(rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:_MOST_POINTS]


def _curve(run: EmbeddingRun) -> dict[str, Any]:
    """Heights run from 0 at the lowest objective to 1 at the highest."""
    history, free = run.history, run.record["scores"]["objective_free"]
    low, high = min(free, history.objective.min()), max(free, history.objective.max())
    span = high - low or 1
    return {
        "free": (free - low) / span,
        "rounds": history.assign(height=(history.objective - low) / span).to_dict("records"),
    }

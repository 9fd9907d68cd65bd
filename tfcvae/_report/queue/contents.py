"""What a review queue holds: its rows' answers, their explanations, and the estimate."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from tfcvae._data import Rows
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.review.held_out import HeldOutTriage
from tfcvae._explain.review.triage import margins
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._report.page import sureness
from tfcvae._report.queue.corrections import Corrections
from tfcvae._report.queue.estimate import first_stops, tallies
from tfcvae._report.queue.items import ITEMS, Items
from tfcvae._spelling import spelled_amount

_ROOM = 13_500_000  # bytes, for the pictures and the explanations together
_A_STEP = 64  # Rows are explained so many at a time, until the page is full.
_PICTURE = re.compile(r' src="(data:[^"]+)"')

# This explains the queue's rows at some places. Its flag asks for counterfactuals too.
Explaining = Callable[[np.ndarray, bool], Iterable[Any]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Queue:
    """The rows have the ids that the page may show. `positions` are theirs in the source."""

    explainer: Explainer
    rows: Rows
    positions: np.ndarray
    triage: pd.DataFrame
    held_out: HeldOutTriage
    cutoff: Cutoff | None
    explain: Explaining
    id_column: str | None  # the column of the ids, if the page may show it
    hidden_id_column: str | None
    only: int | None  # the class that `--predicted` picked

    @property
    def is_amount(self) -> bool:
        return self.explainer.schema.options.is_amount

    @cached_property
    def margins(self) -> np.ndarray:
        return margins(self.triage, self.cutoff)

    @cached_property
    def items(self) -> Items:
        """The least sure rows and the most unusual ones take turns at the front."""
        novelty = self.triage["novelty"]
        by_novelty = (-novelty).rank(method="first").where(novelty > UNUSUAL) + 0.5
        need = np.fmin(pd.Series(self.margins).rank(method="first"), by_novelty)
        kind = ITEMS[self.explainer.schema.modality]
        return kind(self.explainer, self.rows, np.argsort(need.to_numpy()))

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections.of(self.items, self.positions, self.id_column)

    @property
    def counts(self) -> list[tuple[int, str, int]]:
        """Each predicted class's index, name and rows, the commonest first."""
        names, counts = self.explainer.schema.classes, self.triage["answer"].value_counts()
        return [(int(label), names[int(label)], int(rows)) for label, rows in counts.items()]

    @cached_property
    def estimate(self) -> dict[str, Any] | None:
        held = self.held_out.table
        if held is not None and self.only is not None:
            held = held[held["answer"] == self.only]
        if held is None or held.empty:
            return None
        stops = first_stops(margins(held, self.cutoff), self.margins)
        found = tallies(held, stops, is_amount=self.is_amount)
        return found if found["mistakes"] else None

    @property
    def why_no_estimate(self) -> str:
        which = "" if self.only is None else " that it gave this class"
        none = f"The run made no mistake on the {self.held_out.rows_are}{which}."
        return self.held_out.why or f"{none} So they can't show where its mistakes lie."

    def explanations(self, draw: Callable[[Any, str | None], str]) -> dict[str, Any]:
        """Draw the first rows' explanations as HTML, as many as the page has room for.

        `draw` takes an explanation and its row's picture. Each picture is held once, in
        `pictures`, and the HTML and `thumbnails` give its index.
        """
        own, pool = self.items.pictures, dict[str, int]()
        thumbnails = [pool.setdefault(uri, len(pool)) for uri in own] if own else None
        size, drawn, advised = sum(map(len, pool)), {}, []
        is_offered = self.is_amount or not self.explainer.no_counterfactuals

        def pooled(found: re.Match[str]) -> str:
            nonlocal size
            size += len(found[1]) * (found[1] not in pool)
            return f' data-picture="{pool.setdefault(found[1], len(pool))}"'

        for places, is_advised in self._steps():
            if size > _ROOM and not is_advised:
                break
            for at, each in zip(places.tolist(), self.explain(places, is_advised), strict=True):
                drawn[at] = _PICTURE.sub(pooled, draw(each, own[at] if own else None))
                size += len(json.dumps(drawn[at])) + 10 * drawn[at].count("<")  # `tojson` escapes.
                advised += [at] * (each.counterfactual is not None and is_offered)
                if size > _ROOM and not is_advised:
                    break
        return {"html": drawn, "advised": advised, "pictures": [*pool], "thumbnails": thumbnails}

    def _steps(self) -> Iterator[tuple[np.ndarray, bool]]:
        items = self.items
        first, rest = np.split(items.order[: items.most_explained], [items.most_advised])
        yield first, True
        yield from ((rest[at : at + _A_STEP], False) for at in range(0, len(rest), _A_STEP))

    def to_json(self) -> dict[str, Any]:
        """Each list has an entry for each row. `key` names the reader's work in the browser."""
        novelty = self.triage["novelty"]
        rows = {
            "ids": [*map(str, self.rows.ids)],
            "positions": self.positions.tolist(),
            "classes": None if self.is_amount else self.explainer.schema.classes,
            **(self._amounts() if self.is_amount else self._classes()),
            "csv": asdict(self.corrections),
        }
        same = [rows[key] for key in ("ids", "answers", "sureness", "csv")], self.items.pictures
        return rows | {
            "key": hashlib.sha256(json.dumps(same).encode()).hexdigest()[:24],
            "noun": self.items.noun,
            "lines": self.items.lines,
            "ranks": np.argsort(np.argsort(self.margins, kind="stable")).tolist(),
            "stops": first_stops(self.margins, self.margins).tolist(),
            "novelty": novelty.round(6).tolist(),
            "unusual": np.flatnonzero(novelty > UNUSUAL).tolist(),
            "estimate": self.estimate,
        }

    def _classes(self) -> dict[str, Any]:
        tree, answers = self.explainer.tree, self.triage["answer"].tolist()
        sure = zip(expit(self.triage["certainty"]).tolist(), answers, strict=True)
        has_labels = self.rows.labels is not None and not self.explainer.schema.clusters
        return {
            "answers": answers,
            "sureness": [sureness(share, tree.class_names[at], tree) for share, at in sure],
            "scores": self.triage["score"].tolist() if "score" in self.triage else None,
            "rivals": self.triage["rival"].tolist(),
            "labels": list(self.rows.labels) if has_labels else None,  # type: ignore[arg-type]
        }

    def _amounts(self) -> dict[str, Any]:
        spelled = self.triage[["answer", "low", "high"]].map(spelled_amount)
        labels = self.rows.labels
        return {
            "answers": self.triage["answer"].tolist(),
            "amounts": spelled["answer"].tolist(),
            "sureness": (spelled["low"] + " to " + spelled["high"]).tolist(),
            "labels": labels if labels is None else [*map(_spelled_label, labels)],
        }


def _spelled_label(amount: float) -> str | None:
    return None if np.isnan(amount) else spelled_amount(amount)

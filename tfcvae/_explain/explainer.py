"""Explain many rows in one go: their paths, reasons and counterfactuals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tfcvae._data import Rows
from tfcvae._explain.contrasts import describe_side
from tfcvae._explain.editing import Editor, inputs_of, records
from tfcvae._explain.image_search import change_images
from tfcvae._explain.patches import patch_maps
from tfcvae._explain.reasons import NINTHS, heat_maps, regions, row_reasons
from tfcvae._explain.reference import children
from tfcvae._explain.results import Counterfactual, Explanation, Reason, Step
from tfcvae._explain.row_search import change_rows
from tfcvae._explain.subject import Subject
from tfcvae._predictor.protocol import Decisions

REASONS = 5
_CELLS_AT_A_TIME = 2**22


@dataclass(frozen=True)
class Explainer:
    subject: Subject

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.subject)

    @property
    def sees_images(self) -> bool:
        return self.subject.schema.kind == "images"

    @property
    def most_reasons(self) -> int:
        return len(NINTHS if self.sees_images else self.editor.starts)

    def answers(self, inputs: Any) -> Decisions:
        return self.subject.predictor.decide(self.subject.schema.transform(inputs, quiet=True))

    def parts(self, rows: Rows) -> Iterator[tuple[slice, Rows]]:
        """Few enough at a time to be held as dense floats."""
        step = int(np.clip(_CELLS_AT_A_TIME // math.prod(self.subject.schema.shape), 8, 2048))
        for start in range(0, len(rows), step):
            yield slice(start, start + step), rows.take(slice(start, start + step))

    def explain(
        self,
        rows: Rows,
        *,
        reasons: int = REASONS,
        targets: np.ndarray | int | None = None,
        fixed: Sequence[str] = (),
        counterfactuals: bool = True,
    ) -> Iterator[Explanation]:
        subject, classes = self.subject, self.subject.schema.classes
        for place, part in self.parts(rows):
            answers, shown = self.answers(part.inputs), records(subject.schema, part.inputs)
            ranked, maps = self.reasons(part, answers.labels, reasons)
            changed: Sequence[Counterfactual | None] = [None] * len(part)
            if counterfactuals:
                wanted = targets if targets is None else np.broadcast_to(targets, len(rows))[place]
                changed = self.counterfactuals(part, answers, wanted, fixed)
            novelty, leaves = self.novelty(part, answers.mean), subject.tree.apply(answers.mean)
            for i, probabilities in enumerate(answers.probabilities.tolist()):
                yield Explanation(
                    id=part.ids[i],
                    label=None if part.labels is None else part.labels[i],
                    prediction=classes[answers.labels[i]],
                    confidence=max(probabilities),
                    probabilities=dict(zip(classes, probabilities, strict=True)),
                    novelty=None if novelty is None else float(novelty[i]),
                    leaf=int(leaves[i]),
                    leaf_name=subject.tree.leaf_names[leaves[i]],
                    path=self._path(leaves[i], answers.mean[i], answers.scale[i]),
                    reasons=ranked[i],
                    counterfactual=changed[i],
                    input=shown[i],
                    heat_map=None if maps is None else maps[i],
                )

    def novelty(self, rows: Rows, codes: np.ndarray) -> np.ndarray | None:
        subject, scale = self.subject, self.subject.reference.novelty
        x = subject.schema.transform(rows.inputs, quiet=True)
        return None if scale is None else scale.of(subject.predictor, subject.schema, x, codes)

    def reasons(
        self, rows: Rows, labels: np.ndarray, count: int
    ) -> tuple[list[tuple[Reason, ...]], np.ndarray | None]:
        """Each row's reasons, and for images the heat maps that they come from."""
        if not self.sees_images:
            return row_reasons(self.editor, rows, labels, count), None
        if self.subject.schema.backbone:
            maps = patch_maps(self.subject, rows.inputs[:], labels)
        else:
            maps = heat_maps(self.subject, self.subject.tensor(rows), labels)
        return [regions(heat_map, count) for heat_map in maps], maps

    def counterfactuals(
        self, rows: Rows, answers: Decisions, targets: np.ndarray | None, fixed: Sequence[str]
    ) -> list[Counterfactual]:
        """Whatever a search proposes is classified afresh, in the very form that is shown."""
        subject, schema = self.subject, self.subject.schema
        targets = self._runners_up(answers) if targets is None else targets
        found: Any
        if schema.backbone:  # The decoder yields features, from which no image can be drawn.
            found = []
        elif self.sees_images:
            x = subject.tensor(rows)
            found = [(image, ()) for image in change_images(subject, x, answers.mean, targets)]
        else:
            found = change_rows(self.editor, rows, targets, fixed)
        results = [Counterfactual(target=schema.classes[target]) for target in targets]
        tried = [index for index, each in enumerate(found) if each is not None]
        if not tried:
            return results
        afresh = self.answers(inputs_of(schema, [found[index][0] for index in tried]))
        for i, probabilities in zip(tried, afresh.probabilities, strict=True):
            if probabilities.argmax() == targets[i]:
                shown, changes = found[i]
                away = np.linalg.norm(shown.ravel() / 255 - x[i]) if self.sees_images else None
                results[i] = Counterfactual(
                    target=results[i].target,
                    verified=True,
                    changes=changes,
                    confidence=float(probabilities.max()),
                    distance=None if away is None else float(away),
                    input=shown,
                )
        return results

    def _runners_up(self, answers: Decisions) -> np.ndarray:
        logits = self.subject.predictor.head.logits(answers.mean, answers.scale)
        logits[:, self.subject.main_leaves == 0] = -1e30  # No input can reach a class with no leaf.
        logits[np.arange(len(logits)), answers.labels] = -np.inf
        return logits.argmax(axis=1)

    def _path(self, leaf: int, mean: np.ndarray, scale: np.ndarray) -> tuple[Step, ...]:
        subject, tree, steps = self.subject, self.subject.tree, []
        for node in tree.path(leaf)[1:]:
            split = int(tree.parent[node])
            dim, (left, right) = int(tree.dim[split]), children(tree, split)
            side, other = ("left", right) if node == left else ("right", left)
            margin = abs(float(mean[dim]) - float(tree.threshold[split]))
            steps.append(
                Step(
                    node=split,
                    dim=dim,
                    value=float(mean[dim]),
                    threshold=float(tree.threshold[split]),
                    side=side,
                    margin=margin,
                    sigmas=margin / float(scale[dim]),
                    toward=tree.names_below(node),
                    away=tree.names_below(other),
                    meaning=describe_side(subject.reference.contrasts.get(split, ()), side),
                )
            )
        return tuple(steps)

"""Explain images, by integrated gradients and by counterfactuals that the decoder draws."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tfcvae._batches import flattened
from tfcvae._data import Rows, Schema
from tfcvae._data.images.originals import upright_sizes
from tfcvae._data.names import tidy
from tfcvae._data.schema.modalities.images import holds_photos
from tfcvae._errors import InputError
from tfcvae._explain.checks.covering import all_moved_elsewhere
from tfcvae._explain.checks.verdicts import ReasonCheck, SplitCheck, reason_check, split_check
from tfcvae._explain.counterfactuals.image_search import change_images
from tfcvae._explain.counterfactuals.limits import Limits
from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.reference import Reference, arrivals
from tfcvae._explain.results import Counterfactual, Reasons
from tfcvae._explain.splits.traversal import side_means, traversed_codes
from tfcvae._model.generator import Generator, generator_of
from tfcvae._model.predictor import Predictor

_PATH_POINTS, _CELLS_A_CALL = 16, 2**21
_LEAST_PIXELS = 3  # A check resets at least this many pixels.
_PASTED = 0.25  # the share of an image that the second check of a split replaces
_JUDGED, _LEAST_JUDGED = 48, 8
# The decoder's pictures are shown only if it redraws this share of the photos' edges.
_LEAST_DETAIL = 0.5
_NINTHS = (
    *("top left", "top", "top right", "left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)


class ImageExplainer(Explainer):
    hottest = 0.05  # the share of an image's pixels that a check resets
    weak_below = 0.75  # the share of inputs that a split's picture must move
    pasted_weak_below = 0.5  # the share that real pixels in the same place must move
    reasons_method = (
        "The fall in the predicted class's probability when an image's hottest pixels are reset, "
        "against a region of the same shape and like colour elsewhere."
    )
    splits_method = (
        "The inputs that change side when the decoder redraws them across a split, against an "
        "unrelated change. That repeats the swap loss, which training lowers, so each split must "
        "also pass a check that training doesn't optimise: with real pixels from its other side."
    )

    @classmethod
    def completed(
        cls,
        reference: Reference,
        predictor: Predictor,
        schema: Schema,
        train: Rows,
        validation: Rows | None,
    ) -> Reference:
        """Record whether the decoder can draw the photos, judged on held-out rows if possible."""
        if schema.backbone or not holds_photos(schema):
            return reference
        rows = validation if validation and len(validation) >= _LEAST_JUDGED else train
        some = rows.take(np.random.default_rng(0).permutation(len(rows))[:_JUDGED])
        detail = drawn_detail(
            generator_of(predictor, "decoder"), flattened(some.inputs).reshape(-1, *schema.shape)
        )
        return replace(reference, draws=detail >= _LEAST_DETAIL)

    @property
    def draws(self) -> bool:
        return self.reference.draws

    @property
    def no_counterfactuals(self) -> str:
        return (
            "No counterfactual is offered: the decoder can't draw these photos, so its change "
            "would be a wash that fools the model and shows nothing."
        ) * (not self.draws)

    @property
    def no_traversals(self) -> str:
        return "The decoder draws no traversal, so real images stand in." * (not self.draws)

    @property
    def most_reasons(self) -> int:
        return len(_NINTHS)

    def reasons(self, batch: Batch, count: int) -> Reasons:
        """Put the heat maps in words: their ninths, heaviest first, in the originals' pixels."""
        maps = self.heat_maps(batch)
        sizes = upright_sizes(batch.rows.originals, maps.shape).tolist()
        pixels = np.array([[*map(spelled_box, _ninths(*size))] for size in sizes])
        boxes = _ninths(*maps.shape[1:])
        weights = np.transpose([maps[:, y0:y1, x0:x1].sum(axis=(1, 2)) for x0, y0, x1, y1 in boxes])
        order = np.argsort(-weights, axis=1, kind="stable")[:, :count]
        return Reasons(
            feature=np.array(_NINTHS)[order],
            value=np.take_along_axis(pixels, order, axis=1),
            weight=np.take_along_axis(weights, order, axis=1).astype(float),
            without=np.full(order.shape, None),
            kind=np.full(order.shape, "region"),
            heat_maps=maps,
        )

    def heat_maps(self, batch: Batch) -> np.ndarray:
        """Integrate the log odds' gradients from the mean image, as (rows, height, width).

        Ink that is absent can be a reason too, which a black starting point would hide.
        """
        shares = (batch.x - self.reference.mean_input) * self.path_slopes(batch.x, batch.labels)
        return shares.reshape(-1, *self.schema.shape).sum(axis=3)

    def path_slopes(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the mean gradient of the log odds, on the line from the mean input to each row."""
        mean, pieces = self.reference.mean_input, []
        points = ((np.arange(_PATH_POINTS, dtype=np.float32) + 0.5) / _PATH_POINTS)[:, None]
        step = max(1, _CELLS_A_CALL // (_PATH_POINTS * x.shape[1]))
        for start in range(0, len(x), step):
            away = x[start : start + step] - mean
            path = (mean + points * away[:, None]).reshape(-1, x.shape[1])
            slopes = self.generator.gradients.of_log_odds(
                path, np.repeat(labels[start : start + step], _PATH_POINTS)
            )
            pieces.append(slopes.reshape(len(away), _PATH_POINTS, -1).mean(axis=1))
        return np.concatenate(pieces)

    def propose(
        self, batch: Batch, targets: np.ndarray, limits: Limits
    ) -> dict[int, Counterfactual]:
        if not self.draws:
            return {}
        images = change_images(self, batch.x, batch.decided.values, targets)
        distances = np.linalg.norm(images.reshape(batch.x.shape) / 255 - batch.x, axis=1).tolist()
        return {
            i: Counterfactual(
                target=self.schema.classes[to], distance=distances[i], input=images[i]
            )
            for i, to in enumerate(targets)
        }

    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        """Check each split that is shown by the decoder's pictures, in two ways."""
        if not self.draws:
            return []
        tree, codes, random = self.tree, batch.decided.values, np.random.default_rng(0)
        arrives, checks = arrivals(tree, codes), []
        for split in splits:
            if len(rows := np.flatnonzero(arrives[split])):
                goes_left = codes[rows, tree.dim[split]] <= tree.routing[split]
                first = self._check_redrawn(split, codes[rows[:most]], goes_left[:most], random)
                second = self._check_pasted(split, batch.x[rows], goes_left, most)
                checks.append(replace(first, second=second))
        return checks

    def _check_redrawn(
        self, split: int, codes: np.ndarray, goes_left: np.ndarray, random: np.random.Generator
    ) -> SplitCheck:
        """Move only the split's dimension to the other side's mean, decode, and encode again.

        The control moves each code as far, in a random direction among the untested dimensions.
        """
        dim, moved = self.tree.dim[split], codes.copy()
        untested = ~np.isin(np.arange(codes.shape[1]), self.tree.dims_used)
        moved[:, dim] = side_means(self, split)[goes_left.astype(int)]
        direction = random.standard_normal(codes.shape) * untested
        direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-12
        control = codes + np.abs(moved - codes)[:, [dim]] * direction
        tried = self.generator.decode(np.r_[moved, control] if untested.any() else moved)
        return split_check(self.predictor, split, goes_left, tried, self.weak_below)

    def _check_pasted(
        self, split: int, x: np.ndarray, goes_left: np.ndarray, most: int
    ) -> SplitCheck | None:
        """Where the split's picture changes most, give real inputs the pixels of the other side's.

        Nothing that the encoder sees was decoded, so the swap loss has no hand in it.
        """
        if goes_left.all() or not goes_left.any():
            return None
        random, images = np.random.default_rng(0), x.reshape(-1, *self.schema.shape)
        start = self.reference.node_codes[split]
        ends = self.generator.decode(traversed_codes(self, split, start, 2))
        shown = _highest(np.ptp(ends, axis=0).reshape(1, *images.shape[1:]).sum(axis=3), _PASTED)
        own, sides = images[:most], goes_left[:most]
        donors = images[[random.choice(np.flatnonzero(goes_left != side)) for side in sides]]
        masks = shown, all_moved_elsewhere((own + donors) / 2, shown.repeat(len(own), axis=0))
        tried = np.concatenate([np.where(mask[..., None], donors, own) for mask in masks])
        return split_check(self.predictor, split, sides, tried, self.pasted_weak_below)

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Set each image's hottest pixels to the mean image's, or the same shape elsewhere."""
        images = batch.x.reshape(-1, *self.schema.shape)
        mean = self.reference.mean_input.reshape(self.schema.shape)
        reset = [np.where(mask[..., None], mean, images) for mask in self.hot_masks(batch, images)]
        return reason_check(self.predictor, np.concatenate([images, *reset]), batch.labels)

    def hot_masks(self, batch: Batch, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return masks of each image's hottest pixels, and the masks of their controls."""
        heat = self.reasons(batch, 1).heat_maps
        assert heat is not None
        is_hot = _highest(heat, self.hottest)
        return is_hot, all_moved_elsewhere(images, is_hot)

    def checked_fixed(self, fixed: str | Iterable[str]) -> tuple[str, ...]:
        if any(map(tidy, fixed)):
            raise InputError("Images have no columns to keep fixed. Leave --fixed out.")
        return ()

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray:
        return decoded.reshape(-1, *self.schema.shape)


def spelled_box(box: Iterable[int]) -> str:
    """Spell a box's left, top, right and bottom as the first and last pixels that it holds."""
    left, top, right, bottom = box
    return f"x {left}-{right - 1}, y {top}-{bottom - 1}"


def _ninths(height: int, width: int) -> list[tuple[int, int, int, int]]:
    ys, xs = ([round(side * i / 3) for i in range(4)] for side in (height, width))
    return [(xs[j], ys[i], xs[j + 1], ys[i + 1]) for i, j in np.ndindex(3, 3)]


def _highest(maps: np.ndarray, share: float) -> np.ndarray:
    """Mark the pixels that are among the highest `share` of their map."""
    rank = np.argsort(np.argsort(-maps.reshape(len(maps), -1), axis=1), axis=1)
    return (rank < max(_LEAST_PIXELS, share * rank.shape[1])).reshape(maps.shape)


def drawn_detail(predictor: Generator, images: np.ndarray) -> float:
    """Return the share of the edges in scaled images that the decoder redraws, in the median image.

    The mean image's edges don't count, since a fixed rig's are the same in every photo.
    """
    missed = images - predictor.decode(predictor.encode(images)[0]).reshape(images.shape)
    left, whole = (
        sum(np.square(np.diff(each, axis=axis)).sum(axis=(1, 2, 3)) for axis in (1, 2))
        for each in (missed, images - images.mean(axis=0))
    )
    return float(1 - np.median(left / (whole + 1e-6)))

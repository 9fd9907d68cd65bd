"""Images: heat maps by integrated gradients, and counterfactuals that the decoder draws."""

from collections.abc import Iterable

import numpy as np

from tfcvae._data.names import tidy
from tfcvae._errors import InputError
from tfcvae._explain.checks import ReasonCheck, SplitCheck, reason_check, split_check
from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.image_search import change_images
from tfcvae._explain.limits import Limits
from tfcvae._explain.reference import arrivals
from tfcvae._explain.results import Counterfactual, Reasons
from tfcvae._explain.traversal import side_means

_PATH_POINTS, _CELLS_A_CALL = 16, 2**21
_LEAST_PIXELS = 3  # that a check resets
_NINTHS = (
    *("top left", "top", "top right", "left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)


class ImageExplainer(Explainer):
    hottest = 0.05  # the share of an image's pixels that a check resets
    weak_below = 0.75  # the share of inputs that a split's picture must move

    @property
    def most_reasons(self) -> int:
        return len(_NINTHS)

    def reasons(self, batch: Batch, count: int) -> Reasons:
        """The heat maps in words: their ninths, heaviest first."""
        maps = self.heat_maps(batch)
        ys, xs = (np.round(np.linspace(0, side, 4)).astype(int) for side in maps.shape[1:])
        boxes = [(xs[j], xs[j + 1], ys[i], ys[i + 1]) for i, j in np.ndindex(3, 3)]
        pixels = [f"x {x0}-{x1 - 1}, y {y0}-{y1 - 1}" for x0, x1, y0, y1 in boxes]
        weights = np.transpose([maps[:, y0:y1, x0:x1].sum(axis=(1, 2)) for x0, x1, y0, y1 in boxes])
        order = np.argsort(-weights, axis=1, kind="stable")[:, :count]
        return Reasons(
            feature=np.array(_NINTHS)[order],
            value=np.array(pixels)[order],
            weight=np.take_along_axis(weights, order, axis=1).astype(float),
            without=np.full(order.shape, None),
            kind=np.full(order.shape, "region"),
            heat_maps=maps,
        )

    def heat_maps(self, batch: Batch) -> np.ndarray:
        """(rows, height, width): integrated gradients of the log odds, from the mean image.

        Ink that is absent can be a reason too, which a black starting point would hide.
        """
        shares = (batch.x - self.reference.mean_input) * self.path_slopes(batch.x, batch.labels)
        return shares.reshape(-1, *self.schema.shape).sum(axis=3)

    def path_slopes(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The mean gradient of the log odds, on the line from the mean input to each row."""
        mean, parts = self.reference.mean_input, []
        points = ((np.arange(_PATH_POINTS, dtype=np.float32) + 0.5) / _PATH_POINTS)[:, None]
        step = max(1, _CELLS_A_CALL // (_PATH_POINTS * x.shape[1]))
        for start in range(0, len(x), step):
            away = x[start : start + step] - mean
            path = (mean + points * away[:, None]).reshape(-1, x.shape[1])
            slopes = self.predictor.gradients.of_log_odds(
                path, np.repeat(labels[start : start + step], _PATH_POINTS)
            )
            parts.append(slopes.reshape(len(away), _PATH_POINTS, -1).mean(axis=1))
        return np.concatenate(parts)

    def propose(
        self, batch: Batch, targets: np.ndarray, limits: Limits
    ) -> dict[int, Counterfactual]:
        images = change_images(self, batch.x, batch.decided.mean, targets)
        distances = np.linalg.norm(images.reshape(batch.x.shape) / 255 - batch.x, axis=1).tolist()
        return {
            i: Counterfactual(
                target=self.schema.classes[to], distance=distances[i], input=images[i]
            )
            for i, to in enumerate(targets)
        }

    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        """Move only a split's dimension to the other side's mean, decode, and encode again.

        The control moves each code as far, in a random direction among the untested dimensions.
        """
        tree, codes, random = self.tree, batch.decided.mean, np.random.default_rng(0)
        untested = ~np.isin(np.arange(codes.shape[1]), tree.dims_used)
        arrives, checks = arrivals(tree, codes), []
        for split in splits:
            own, dim = codes[arrives[split]][:most], tree.dim[split]
            goes_left = own[:, dim] <= tree.routing[split]
            moved = own.copy()
            moved[:, dim] = side_means(self, split)[goes_left.astype(int)]
            direction = random.standard_normal(own.shape) * untested
            direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-12
            control = own + np.abs(moved - own)[:, [dim]] * direction
            if len(own):
                tried = self.predictor.decode(np.r_[moved, control] if untested.any() else moved)
                checks.append(split_check(self.predictor, split, goes_left, tried, self.weak_below))
        return checks

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Set each image's hottest pixels to the mean image's, or as many pixels at random."""
        x, heat = batch.x, self.heat_maps(batch).reshape(len(batch.rows), -1)
        rank = np.argsort(np.argsort(-heat, axis=1), axis=1)
        is_hot = rank < max(_LEAST_PIXELS, self.hottest * heat.shape[1])
        masks = (is_hot, np.random.default_rng(0).permuted(is_hot, axis=1))
        channels, mean = self.schema.shape[2], self.reference.mean_input
        reset = [np.where(np.repeat(mask, channels, axis=1), mean, x) for mask in masks]
        return reason_check(self.predictor, np.concatenate([x, *reset]), batch.labels)

    def checked_fixed(self, fixed: str | Iterable[str]) -> tuple[str, ...]:
        if any(map(tidy, fixed)):
            raise InputError("Images have no columns to keep fixed. Leave --fixed out.")
        return ()

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray:
        return decoded.reshape(-1, *self.schema.shape)

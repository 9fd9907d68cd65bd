"""This modality gives images to the model as 8-bit pixels."""

import math
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import sparse

from tfcvae._batches import RowArray
from tfcvae._data.images import frame_quality
from tfcvae._data.images.pixel_scale import EIGHT_BIT, UNIT, Range, array_range, eight_bit
from tfcvae._data.limits import MIN_IMAGE_SIZE, check_size
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Expected
from tfcvae._data.schema.base import Schema
from tfcvae._errors import InputError, notice
from tfcvae._settings.data_facts import DataFacts


class PicturedSchema(Schema):
    """This is the base of all schemas whose raw inputs are images."""

    applicable_options = ("image_size",)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"pixel{list(index)}" for index in np.ndindex(self.shape))

    def describe(self) -> list[tuple[str, str, str]]:
        height, width, channels = self.shape
        return [("images", "pixels", f"{width}×{height}, {'grey' if channels == 1 else 'colour'}")]

    @staticmethod
    def conform(array: np.ndarray | sparse.csr_matrix, to: Expected) -> np.ndarray:
        return _images(array if isinstance(array, np.ndarray) else array.toarray(), to)

    def fitted(
        self, inputs: RowArray, *, bins: int | None = None, max_words: int | None = None
    ) -> Self:
        return replace(self, least_detail=frame_quality.fit_floors(inputs))

    def least_novelty(self, inputs: RowArray) -> np.ndarray | float:
        return frame_quality.least_novelty(inputs, self.least_detail) if self.least_detail else 0.0


class ImageSchema(PicturedSchema):
    tensor_dtype = "uint8"
    likelihood = "bernoulli"
    can_be_blank = True

    def _tensor(self, inputs: RowArray) -> RowArray:
        return inputs

    def suited_changes(self, inputs: RowArray, labels: np.ndarray) -> frozenset[str]:
        from tfcvae._data.images.symmetry import suited_changes

        return suited_changes(inputs, labels)


def holds_photos(schema: Schema) -> bool:
    """Return whether the inputs are photos, rather than glyphs such as digits, or no images."""
    return isinstance(schema, PicturedSchema) and DataFacts("images", schema.shape, 0, 0).is_photo


def as_images(array: np.ndarray, options: DataOptions) -> Expected | None:
    """Return the form of a training array's rows, if they are images."""
    images = _with_channels(array) if _holds_pixels(array) else None
    if images is None:
        return None
    if not options.pixel_range and images.dtype.kind == "f":
        options = replace(options, pixel_range=UNIT if images.max() <= 1 else EIGHT_BIT)
    return image_form(images.shape[1:], options)


def image_form(shape: tuple[int, ...], options: DataOptions) -> Expected:
    """Return the form in which training takes images of `shape`: grey or RGB, at `--image-size`."""
    size = (options.image_size,) * 2 if options.image_size else shape[:2]
    return Expected(kind="images", shape=(*size, 1 if shape[2] == 1 else 3), options=options)


def _holds_pixels(inputs: np.ndarray) -> bool:
    if inputs.ndim not in (3, 4) or inputs.min() < 0 or inputs.max() > 255:
        return False
    if inputs.dtype.kind != "f" or inputs.max() <= 1:
        return True
    return all((image == np.floor(image)).all() for image in inputs)


def _with_channels(inputs: np.ndarray) -> np.ndarray | None:
    """Return a view of shape (rows, height, width, channels), if the shape is that of images."""
    if inputs.ndim == 3:
        inputs = inputs[..., None]
    elif inputs.ndim == 4 and inputs.shape[1] in (1, 3):
        inputs = inputs.transpose(0, 2, 3, 1)
    fits = inputs.ndim == 4 and inputs.shape[3] in (1, 3, 4)
    return inputs if fits and min(inputs.shape[1:3]) >= MIN_IMAGE_SIZE else None


def _images(inputs: np.ndarray, to: Expected) -> np.ndarray:
    shape = to.shape
    if inputs.shape[1:] == (math.prod(shape),) or inputs.shape in (shape, shape[:2]):
        inputs = inputs.reshape(-1, *shape[:2], shape[2] if inputs.shape != shape[:2] else 1)
    images = _with_channels(inputs)
    if images is None:
        raise InputError(
            f"The inputs have shape {inputs.shape}, but the model reads images of shape {shape}. "
            "Give (n, height, width) or (n, height, width, channels)."
        )
    images = _eight_bit(images, to.options.pixel_range)
    if images.shape[1:] == shape:
        return images
    from tfcvae._data.images.pictures import conform

    check_size(len(images) * math.prod(shape), "The resized images")
    notice(f"Converting images of shape {images.shape[1:]} to {shape}.")
    return conform(images, shape)


def _eight_bit(images: np.ndarray, trained: Range | None) -> np.ndarray:
    if images.dtype == np.uint8:
        return np.ascontiguousarray(images)
    result = np.empty(images.shape, np.uint8)
    rows_on: dict[Range, int] = {}
    for row, image in enumerate(images):
        scale = array_range(image, trained)
        try:
            result[row] = eight_bit(image, scale)
        except InputError as error:
            raise InputError(f"Row {row}: {error}. Give that scale, or uint8.") from None
        if image.any():
            rows_on.setdefault(scale, row)
    if len(rows_on) > 1:
        notice(
            f"The rows are on two scales: white is 1 in row {rows_on[UNIT]}, and 255 in row "
            f"{rows_on[EIGHT_BIT]}. If the first is only dark, give the images as uint8."
        )
    return result

"""Learn a few parts for each class, from photos' labels alone.

`patches` is always (photos, patches, channels), each of length 1, and may lie on disk.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans

from tfcvae._batches import RowArray, chunks
from tfcvae._data.images.parts import NO_PATCH, STRONGEST, cosines, presence, unit

PARTS_A_CLASS, SOURCES = 6, 10
_CENTRES, _PATCHES_A_CENTRE, _ROUNDS = 256, 80, 10
_STEPS, _PHOTOS_A_STEP, _RATE, _SHARPNESS = 200, 32, 0.01, 3.0
_ALIKE = 0.95  # Two parts whose cosine is above this are one.


def learn_parts(
    patches: RowArray, labels: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(parts, channels) vectors of length 1, and each one's class."""
    classes = int(labels.max()) + 1
    centres = _centres(patches, max(_CENTRES, 2 * PARTS_A_CLASS * classes), random)
    found = np.concatenate([presence(each) for each in _likeness(patches, centres)])
    found = (found - found.mean(axis=0)) / (found.std(axis=0) + 1e-6)
    in_class = np.stack([found[labels == label].mean(axis=0) for label in range(classes)])
    chosen = np.argsort(-in_class, axis=1, kind="stable")[:, :PARTS_A_CLASS]
    owners = np.repeat(np.arange(classes), chosen.shape[1])
    return _refined(centres[chosen.ravel()], owners, patches, labels, random), owners


def _likeness(patches: RowArray, vectors: np.ndarray) -> Iterator[np.ndarray]:
    return (cosines(batch, vectors) for batch in chunks(patches, _PHOTOS_A_STEP))


def _centres(patches: RowArray, count: int, random: np.random.Generator) -> np.ndarray:
    share = count * _PATCHES_A_CENTRE / (patches.shape[0] * patches.shape[1])
    batches = chunks(patches, _PHOTOS_A_STEP)
    sample = np.concatenate([each[random.random(each.shape[:2]) < share] for each in batches])
    seed, count = int(random.integers(2**31)), min(count, len(sample))
    means = KMeans(count, init="random", n_init=1, max_iter=_ROUNDS, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of plain photos, with few distinct patches
        return unit(means.fit(sample).cluster_centers_)


def _refined(
    vectors: np.ndarray,
    owners: np.ndarray,
    patches: RowArray,
    labels: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """Adam, on a softmax in which a class's logit is the sum of its parts' presence."""
    counts = np.bincount(labels)
    chances = 1 / (counts[labels] * len(counts))
    values = [vectors, np.zeros(len(counts), np.float32)]
    means, squares = [0.0 * each for each in values], [0.0 * each for each in values]
    for step in range(1, _STEPS + 1):
        rows = random.choice(len(labels), _PHOTOS_A_STEP, p=chances)
        batch = np.asarray(patches[rows], np.float32)
        for i, slope in enumerate(slopes(values[0], values[1], owners, batch, labels[rows])):
            means[i] += 0.1 * (slope - means[i])
            squares[i] += 0.001 * (slope**2 - squares[i])
            size = np.sqrt(squares[i] / (1 - 0.999**step)) + 1e-8
            values[i] = values[i] - _RATE * means[i] / (1 - 0.9**step) / size
        values[0] = unit(values[0])
    return values[0]


def slopes(
    vectors: np.ndarray, bias: np.ndarray, owners: np.ndarray, batch: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of that softmax's mean log loss in the unit vectors, and in the bias."""
    likeness = cosines(batch, vectors)
    best = np.argsort(likeness, axis=2)[..., -STRONGEST:]
    matched = batch[np.arange(len(batch))[:, None, None], best].mean(axis=2)  # (rows, parts, c)
    one_hot = np.eye(len(bias), dtype=np.float32)
    logits = _SHARPNESS * np.einsum("npc,pc->np", matched, vectors) @ one_hot[owners] + bias
    errors = (softmax(logits, axis=1) - one_hot[labels]) / len(batch)
    slope = _SHARPNESS * np.einsum("np,npc->pc", errors[:, owners], matched)
    return slope - vectors * (slope * vectors).sum(axis=1, keepdims=True), errors.sum(axis=0)


def made_real(
    vectors: np.ndarray, owners: np.ndarray, patches: RowArray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each vector as the mean of its likest patches in its class, one a photo.

    Also gives (parts, `SOURCES`) those photos and patches, with `NO_PATCH` where there are fewer.
    """
    best = [(each.max(axis=2), each.argmax(axis=2)) for each in _likeness(patches, vectors)]
    likest, places = (np.concatenate(each).T for each in zip(*best, strict=True))
    photos, sources = np.full((2, len(vectors), SOURCES), NO_PATCH)
    real = np.empty_like(vectors)
    for part, owner in enumerate(owners):
        own = np.flatnonzero(labels == owner)
        rows = own[np.argsort(-likest[part, own], kind="stable")[:SOURCES]]
        at = places[part, rows]
        photos[part, : len(rows)], sources[part, : len(rows)] = rows, at
        real[part] = patches[rows][np.arange(len(rows)), at].mean(axis=0, dtype=np.float32)
    return unit(real), photos, sources


def distinct(vectors: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The indices of the parts that don't repeat an earlier one of their class."""
    is_alike = (vectors @ vectors.T > _ALIKE) & (owners[:, None] == owners)
    kept: list[int] = []
    for part in range(len(vectors)):
        kept += [part] * (not is_alike[part, kept].any())
    return np.array(kept)

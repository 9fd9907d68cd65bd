"""BERT's forward pass is written once, for NumPy and for `keras.ops`, which mirrors its names."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

# They are in sentence-transformers' order.
POOLINGS = ("cls", "max", "mean", "mean_sqrt_len_tokens")
_MASKING = 1e9  # This is subtracted from a padding token's score.
# These are the coefficients of atanh(erf(x / √2)) / x as a polynomial in x², fitted by least
# squares. With them, GELU is within 1e-7.
_ERF = (1.8773488e-9, -1.3666237e-7, 4.0218793e-6, -5.5637660e-5, -3.1719864e-5, 0.036332138)
_ERF_AT_0, _ERF_IS_1 = 0.79788524, 6.0
_ROWS_IN_CACHE = 32


@dataclass(frozen=True, kw_only=True)
class Layout:
    layers: int
    heads: int
    width: int
    epsilon: float
    poolings: Sequence[str]  # Their results are joined.
    unit_length: bool
    unpooled: int = 0  # This many tokens at the start are a prompt, which pooling leaves out.
    truncate_dim: int | None = None  # Only this many of the vector's first numbers are kept.

    @property
    def size(self) -> int:
        """Return the length of a sentence's vector."""
        whole = self.width * len(self.poolings)
        return min(whole, self.truncate_dim or whole)

    def shapes(self, tokens: int, positions: int, inner: int) -> dict[str, tuple[int, ...]]:
        """Return each weight's shape, under its name in Hugging Face's files."""
        width = self.width
        shapes: dict[str, tuple[int, ...]] = {
            "embeddings.word_embeddings.weight": (tokens, width),
            "embeddings.position_embeddings.weight": (positions, width),
            "embeddings.token_type_embeddings.weight": (1, width),
        }
        modules: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (width,)}
        for layer in (f"encoder.layer.{number}" for number in range(self.layers)):
            for name in ("self.query", "self.key", "self.value", "output.dense"):
                modules[f"{layer}.attention.{name}"] = (width, width)
            modules[f"{layer}.attention.output.LayerNorm"] = (width,)
            modules[f"{layer}.intermediate.dense"] = (inner, width)
            modules[f"{layer}.output.dense"] = (width, inner)
            modules[f"{layer}.output.LayerNorm"] = (width,)
        for name, shape in modules.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return shapes


def quick_gelu(x: np.ndarray) -> np.ndarray:
    """Compute x·Φ(x) in place, where Φ is the standard normal distribution function.

    SciPy's Φ would take as long as all of the network's products.
    """
    for start in range(0, len(x), _ROWS_IN_CACHE):
        rows = x[start : start + _ROWS_IN_CACHE]
        near = np.clip(rows, -_ERF_IS_1, _ERF_IS_1)
        square = near * near
        total = _ERF[0] * square
        for coefficient in _ERF[1:]:
            total += coefficient
            total *= square
        rows *= 0.5 + 0.5 * np.tanh((total + _ERF_AT_0) * near)
    return x


@dataclass(frozen=True, eq=False)
class Bert:
    """A dense layer's weight is (inputs, outputs), the transpose of the one in the files."""

    layout: Layout
    weights: Mapping[str, np.ndarray]
    ops: ModuleType = np
    gelu: Callable[[np.ndarray], np.ndarray] = quick_gelu

    def __call__(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Map ids (texts, tokens) to vectors (texts, size).

        `mask` is float32, and 0 for padding.
        """
        ops, weights, width = self.ops, self.weights, self.layout.width
        length = ops.shape(ids)[1]
        x = ops.take(weights["embeddings.word_embeddings.weight"], ids, axis=0)
        x = x + weights["embeddings.position_embeddings.weight"][:length]
        x = x + weights["embeddings.token_type_embeddings.weight"]
        x = self._normalised("embeddings", ops.reshape(x, (-1, width)))
        for layer in (f"encoder.layer.{number}" for number in range(self.layout.layers)):
            attended = self._attended(f"{layer}.attention.self", x, mask)
            x = self._added(f"{layer}.attention.output", x, attended)
            inner = self.gelu(self._dense(f"{layer}.intermediate.dense", x))
            x = self._added(f"{layer}.output", x, inner)
        return self._pooled(ops.reshape(x, (-1, length, width)), mask[:, :, None])

    def _dense(self, name: str, x: np.ndarray) -> np.ndarray:
        y = self.ops.matmul(x, self.weights[f"{name}.weight"])
        y += self.weights[f"{name}.bias"]
        return y

    def _added(self, name: str, x: np.ndarray, change: np.ndarray) -> np.ndarray:
        return self._normalised(name, x + self._dense(f"{name}.dense", change))

    def _normalised(self, name: str, x: np.ndarray) -> np.ndarray:
        x = x - self.ops.mean(x, axis=1, keepdims=True)
        x /= self.ops.sqrt(self.ops.mean(x * x, axis=1, keepdims=True) + self.layout.epsilon)
        x *= self.weights[f"{name}.LayerNorm.weight"]
        x += self.weights[f"{name}.LayerNorm.bias"]
        return x

    def _attended(self, name: str, x: np.ndarray, mask: np.ndarray) -> np.ndarray:
        ops, heads, width = self.ops, self.layout.heads, self.layout.width
        by_head = (-1, ops.shape(mask)[1], heads, width // heads)
        query, key, value = (
            ops.reshape(self._dense(f"{name}.{role}", x), by_head)
            for role in ("query", "key", "value")
        )
        query = ops.transpose(query, (0, 2, 1, 3)) / math.sqrt(width // heads)
        scores = ops.matmul(query, ops.transpose(key, (0, 2, 3, 1)))  # (texts, heads, from, to)
        scores += (mask[:, None, None, :] - 1) * _MASKING
        scores -= ops.max(scores, axis=3, keepdims=True)
        shares = ops.exp(scores)
        attended = ops.matmul(shares, ops.transpose(value, (0, 2, 1, 3)))
        attended /= ops.sum(shares, axis=3, keepdims=True)
        return ops.reshape(ops.transpose(attended, (0, 2, 1, 3)), (-1, width))

    def _pooled(self, x: np.ndarray, mask: np.ndarray) -> np.ndarray:
        ops = self.ops
        # The last token always counts, since a text that joins the prompt's last word may have
        # fewer tokens than the prompt alone.
        skipped = ops.minimum(ops.sum(mask, axis=1, keepdims=True) - 1, self.layout.unpooled)
        place = ops.cumsum(mask, axis=1) - skipped  # This is 1 at the first token that is pooled.
        mask = mask * ops.clip(place, 0, 1)
        total, count = ops.sum(x * mask, axis=1), ops.sum(mask, axis=1)
        ways = {
            "cls": lambda: ops.sum(x * mask * ops.clip(2 - place, 0, 1), axis=1),
            "max": lambda: ops.max(x + (mask - 1) * _MASKING, axis=1),
            "mean": lambda: total / count,
            "mean_sqrt_len_tokens": lambda: total / ops.sqrt(count),
        }
        vectors = ops.concatenate([ways[name]() for name in self.layout.poolings], axis=1)
        if self.layout.unit_length:
            vectors = vectors / ops.sqrt(ops.sum(vectors * vectors, axis=1, keepdims=True) + 1e-24)
        # As in sentence-transformers, a truncated vector isn't scaled to length 1 again.
        return vectors[:, : self.layout.size]

"""Give `--word-vectors MODEL` each word's vector, and the model's common words."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfcvae._data.names import counted
from tfcvae._errors import notice
from tfcvae._files import atomic_write
from tfcvae._pretrained.sentences.hub import load_sentence_model
from tfcvae._pretrained.sentences.model import SentenceModel
from tfcvae._pretrained.sentences.wordpiece import MANY_UNKNOWN

_FLAG = "--word-vectors"
_WORDS_WORTH_A_FILE = 5_000


def common_words(model: str) -> list[str]:
    """Return the whole words of the model's vocabulary, the commonest first."""
    return load_sentence_model(model, _FLAG).tokenizer.whole_words()


def word_vectors(model: str, words: Sequence[str]) -> np.ndarray:
    """Return float32 (words, size).

    Each word goes through the model as a text, after any prompt.
    """
    loaded = load_sentence_model(model, _FLAG)
    places = {word: place for place, word in enumerate(loaded.tokenizer.whole_words())}
    rows = np.array([places.get(word, -1) for word in words], int)
    others = [word for word in words if word not in places]
    unknown = sum(map(loaded.tokenizer.misses_much, others))
    if unknown > MANY_UNKNOWN * len(others):
        notice(
            f"The model of {_FLAG} can't read {counted(unknown, 'word')} of the training texts, "
            "and gives all such words one vector. Choose a model for their language, or none."
        )
    if (rows >= 0).sum() < _WORDS_WORTH_A_FILE:
        return loaded.vectors(words)
    vectors = _of_common_words(loaded)[rows]
    vectors[rows < 0] = loaded.vectors(others)
    return vectors


def _of_common_words(model: SentenceModel) -> np.ndarray:
    """Return the common words' vectors, which are cached on disk since no data set changes them."""
    words, digest = model.tokenizer.whole_words(), hashlib.sha256()
    for array in model.to_arrays().values():
        digest.update(array.data)
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "tfcvae"  # noqa: PTH111
    folder = Path(os.environ.get("TFCVAE_CACHE") or usual) / "word-vectors"
    path = folder / f"{digest.hexdigest()[:32]}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        if (saved := np.load(path)).shape == (len(words), model.size):
            return saved
    vectors = model.vectors(words)
    with contextlib.suppress(OSError):  # Without the file, the next run only takes longer.
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            np.save(stream, vectors)
    return vectors

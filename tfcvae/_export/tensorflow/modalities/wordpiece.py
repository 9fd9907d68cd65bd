"""BERT's tokenizer in core TensorFlow ops: the twin of `_pretrained/sentences/wordpiece.py`.

TensorFlow Text has one, but the C++ loader lacks its ops.
"""

import re
import sys
import unicodedata
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from tfcvae._pretrained.sentences.wordpiece import CONTINUES, WordPiece

_MARKS = "\x01\x02\x03\x04\x05\x06\x07\x08"  # Each stands for a special token, as a word.
_LAST = "\U0002ffff"


class ServedWordPiece:
    """From a batch of texts to their ragged ids."""

    def __init__(self, tokenizer: WordPiece) -> None:
        self._tokenizer = tokenizer
        self._marks = dict(zip(tokenizer.special, _MARKS, strict=False))
        ids = tokenizer.ids | {mark: tokenizer.ids[token] for token, mark in self._marks.items()}
        self._most_bytes = max(len(token.encode()) for token in ids)
        self.pieces = _table(ids, -1)
        self._dropped, self._apart, respelled = _alphabet(tokenizer)
        self.spellings = _table(respelled, "")

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        tokenizer, room = self._tokenizer, self._tokenizer.most_tokens - 2
        words = tf.strings.split(self._spelled(tokenizer.prompt + texts))[:, :room]
        distinct, places = tf.unique(words.values)
        pieces = tf.gather(self._cut(distinct), places)  # (words, pieces), padded with -1
        is_piece = pieces >= 0
        texts_of = tf.gather(words.value_rowids(), tf.where(is_piece)[:, 0])
        count = tf.size(texts, tf.int64)
        ids = tf.RaggedTensor.from_value_rowids(pieces[is_piece], texts_of, count, validate=False)
        first, last = (
            tf.fill([count, 1], np.int64(tokenizer.ids[token]))
            for token in (tokenizer.first, tokenizer.last)
        )
        return tf.concat([first, ids[:, :room], last], axis=1)

    def _spelled(self, texts: tf.Tensor) -> tf.Tensor:
        """Each character as `WordPiece.spelled` has it. Bytes that aren't UTF-8 are dropped."""
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        texts = tf.strings.regex_replace(texts, f"[{_MARKS}]", "\x7f")
        for token, mark in self._marks.items():
            texts = tf.strings.regex_replace(texts, re.escape(token), f" {mark} ")
        texts = tf.strings.regex_replace(texts, self._dropped, "")
        texts = tf.strings.regex_replace(texts, self._apart, r" \0 ")
        characters = tf.strings.unicode_split(texts, "UTF-8")
        respelled = self.spellings.lookup(characters.values)
        values = tf.where(respelled == "", characters.values, respelled)
        count = tf.size(texts, tf.int64)
        return tf.strings.unsorted_segment_join(values, characters.value_rowids(), count)

    def _cut(self, words: tf.Tensor) -> tf.Tensor:
        """Each step takes the longest known piece from every word that has something left.

        Pieces are tried by bytes: one that ends within a character is in no vocabulary.
        """
        tokenizer, lengths = self._tokenizer, tf.range(1, self._most_bytes + 1)

        def step(rest: tf.Tensor, lost: tf.Tensor, pieces: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = tf.where((rest != "") & ~lost)
            left = tf.gather_nd(rest, rows)
            wide = tf.tile(left[:, None], [1, self._most_bytes])
            sizes = tf.minimum(lengths, tf.strings.length(left)[:, None])
            prefix = tf.where(tf.shape(pieces)[1] > 0, CONTINUES, "")
            found = self.pieces.lookup(prefix + tf.strings.substr(wide, 0 * sizes, sizes))
            size = tf.reduce_max(tf.where(found >= 0, sizes, 0), axis=1)
            piece = tf.gather(found, tf.maximum(size - 1, 0), batch_dims=1)
            column = tf.tensor_scatter_nd_update(-tf.ones_like(rest, tf.int64), rows, piece)
            left = tf.strings.substr(left, size, tf.strings.length(left))
            return (
                tf.tensor_scatter_nd_update(rest, rows, left),
                tf.tensor_scatter_nd_update(lost, rows, size == 0),
                tf.concat([pieces, column[:, None]], axis=1),
            )

        is_long = tf.strings.length(words, unit="UTF8_CHAR") > tokenizer.longest_word
        _, lost, pieces = tf.while_loop(
            lambda rest, lost, _: tf.reduce_any((rest != "") & ~lost),
            step,
            (words, is_long, tf.zeros([tf.size(words), 0], tf.int64)),
            shape_invariants=tuple(map(tf.TensorShape, ([None], [None], [None, None]))),
        )
        unknown = tf.where(lost, np.int64(tokenizer.ids[tokenizer.unknown]), np.int64(-1))
        return tf.concat([unknown[:, None], tf.where(lost[:, None], np.int64(-1), pieces)], axis=1)


def _table(entries: Mapping[str, int | str], default: int | str) -> tf.lookup.StaticHashTable:
    values = tf.constant(list(entries.values()), tf.string if default == "" else tf.int64)
    pairs = tf.lookup.KeyValueTensorInitializer(list(entries), values)
    return tf.lookup.StaticHashTable(pairs, default)


def _alphabet(tokenizer: WordPiece) -> tuple[str, str, dict[str, str]]:
    """Patterns of the characters that are dropped and that stand apart, and the other changes.

    TensorFlow has no Unicode normalisation, so the tokenizer is asked about every character.
    """
    dropped, apart, respelled = [], [], {}
    for character in map(chr, range(sys.maxunicode + 1)):
        category = unicodedata.category(character)
        # Most code points are unassigned, and no unassigned one up there is an ideograph.
        if category == "Cs" or character in _MARKS or (category == "Cn" and character > _LAST):
            continue
        if not (spelled := tokenizer.spelled(character)):
            dropped.append(ord(character))
        elif spelled == f" {character} ":
            apart.append(ord(character))
        elif spelled != character:
            respelled[character] = spelled
    return _any_of(dropped), _any_of(apart), respelled


def _any_of(codes: list[int]) -> str:
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "[" + "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs) + "]"

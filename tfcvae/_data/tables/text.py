"""A table's bytes as text."""

import re

import charset_normalizer

from tfcvae._data.names import quoted
from tfcvae._errors import InputError, notice


def decoded(content: bytes, encoding: str | None, trained: str | None) -> str:
    """`encoding` is this file's flag, and `trained` the training file's. Lines end in \\n."""
    text = _named(content, encoding) if encoding else _usual(content, trained or "cp1252")
    # A few NULs are padding from a fixed-width export. Joined files have a BOM each.
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def _named(content: bytes, encoding: str) -> str:
    try:
        return _checked(content.decode(encoding))
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"Line {line} is not {encoding}. Pass another --encoding.") from None


def _usual(content: bytes, legacy: str) -> str:
    # With no chunk to judge as prose, the first of these that fits every byte wins.
    match = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", legacy],
        preemptive_behaviour=False,
    ).best()
    text = _checked(None if match is None else str(match))
    if match and match.encoding == "cp1252" and (word := re.search(r"\w{,20}[^\0-\x7f]\w*", text)):
        notice(
            f"Reading it as Windows-1252 (cp1252), which gives {quoted(word[0])}. If that is "
            "garbled, name its encoding, as in --encoding cp1251."
        )
    return text


def _checked(text: str | None) -> str:
    if text is None or text.count("\0") > len(text) // 100:
        raise InputError(
            "It is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, name its "
            "encoding with --encoding, or save it as CSV, .xlsx or Parquet."
        )
    return text

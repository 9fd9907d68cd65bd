"""Decode a table's bytes to text, in blocks of whole lines."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from tfcvae._data.damage import reading
from tfcvae._data.limits import MAX_LINE
from tfcvae._data.names import quoted
from tfcvae._data.tables.formats.unpacking import Unpacked
from tfcvae._errors import InputError, notice

BLOCK = 2**21  # A block has about this many characters.


@dataclass(frozen=True)
class Text:
    """`blocks` starts from the top each time. Lines end in \\n."""

    blocks: Callable[[], Iterator[str]]
    lines: int


def text_of(file: Unpacked, encoding: str | None, trained: str | None) -> Text:
    """`encoding` is this file's flag, and `trained` the training file's."""

    def from_disk() -> Iterator[str]:
        with reading("a table"), file.open() as stream:
            yield from _blocks(stream, encoding or "utf-8")

    with suppress(UnicodeError), reading("a table", passing=UnicodeError), file.open() as stream:
        lines = 1
        for block in _blocks(stream, encoding or "utf-8"):
            if "\0" in block:
                break
            lines += block.count("\n")
        else:
            return Text(from_disk, lines)
    # Any byte may decide between other encodings, so these are decoded whole.
    content = file.read()
    text = _named(content, encoding) if encoding else _usual(content, trained or "cp1252")
    # A few NULs are padding from a fixed-width export.
    content = text.replace("\0", "").encode(errors="replace")
    return Text(lambda: _blocks(io.BytesIO(content), "utf-8"), content.count(b"\n") + 1)


def _blocks(stream: IO[bytes], encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(stream, encoding) as text:
        while block := text.read(BLOCK) + text.readline(MAX_LINE):
            if len(block) == BLOCK + MAX_LINE:
                raise InputError(
                    f"It has a line of over {MAX_LINE:,} characters. Give each row a line."
                )
            if "\ufeff" in block:  # Joined files have a BOM each.
                block = re.sub("(?m)^\ufeff+", "", block)
            yield block.rstrip("\x1a")


def _named(content: bytes, encoding: str) -> str:
    try:
        return _checked(content.decode(encoding))
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"Line {line} is not {encoding}. Pass another --encoding.") from None


def _usual(content: bytes, legacy: str) -> str:
    import charset_normalizer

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

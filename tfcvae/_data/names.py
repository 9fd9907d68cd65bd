"""Give names of classes, categories and columns one spelling and order, and show them safely."""

import difflib
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from tfcvae._errors import printable

_WHOLE_FLOAT = re.compile(r"[+-]?\d{1,15}(\.0*|,00?|\.\d+[eE][+-]?\d\d?|[eE][+-]\d\d)", re.ASCII)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def tidy(text: object) -> str:
    """Remove the differences that nobody sees in text: outer spaces and Unicode composition."""
    # A file's name may not be valid Unicode.
    encodable = str(text).encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", encodable).strip().strip("\ufeff\u200b")


def canonical(value: object) -> str | None:
    """Return the same name for 1, 1.0 and " 1", and None for an empty cell."""
    text = tidy(value.decode(errors="replace") if isinstance(value, bytes) else value)
    if _WHOLE_FLOAT.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text or None


def canonical_names(values: np.ndarray | pd.Series | pd.Index) -> np.ndarray:
    """Return `canonical` of each value, as an object array. Equal names share one string."""
    codes, distinct = pd.factorize(values)
    return np.array([*map(canonical, np.asarray(distinct)), None], dtype=object)[codes]


def natural_order(names: Iterable[str | None]) -> tuple[str, ...]:
    """Sort the distinct names: numbers by value, then the rest with "a2" before "a10"."""

    def key(name: str) -> tuple[int, float | list[int | str], str]:
        if _NUMBER.fullmatch(name):
            return 0, float(name), name
        runs = re.split(r"([0-9]{1,18})", name.casefold())
        return 1, [int(run) if i % 2 else run for i, run in enumerate(runs)], name

    return tuple(sorted((name for name in set(names) if name is not None), key=key))


def positions(names: Sequence[str]) -> dict[str, int]:
    """Map each name to its index. Programs write booleans in three ways, and all of them match."""
    index = {name: i for i, name in enumerate(names)}
    for i, name in enumerate(names):
        if name.lower() in ("true", "false"):
            for spelling in (name.lower(), name.upper(), name.title()):
                index.setdefault(spelling, i)
    return index


def lookalikes(names: Iterable[str]) -> list[str]:
    """Find names that differ from another only in case, width, inner spaces or a final stop."""
    alike: dict[str, list[str]] = {}
    for name in names:
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        alike.setdefault(key, []).append(name)
    return [name for key, group in alike.items() if len(group) > 1 < len(key) for name in group]


def identifiers(names: Sequence[str]) -> list[str]:
    """Return a serving input's name for each name, unchanged if a SavedModel can take it.

    A signature takes ASCII identifiers that start with a letter and differ in more than case, but
    it doesn't take `self`.
    """

    def reserved(name: str) -> bool:
        return keyword.iskeyword(name) or name == "self"

    taken: dict[str, str] = {}
    for name in names:
        if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not reserved(name):
            taken.setdefault(name.lower(), name)
    result = []
    for name in names:
        if taken.get(name.lower()) != name:
            plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            stem = re.sub(r"\W+", "_", plain).strip("_") or "column"
            stem = f"column_{stem}" if stem[0].isdigit() else stem
            name, copy = stem + "_" * reserved(stem), 1
            while name.lower() in taken:
                copy += 1
                name = f"{stem}_{copy}"
            taken[name.lower()] = ""
        result.append(name)
    return result


def name_words(name: str) -> str:
    """Split a name into lower-case words: "InvoiceNo" and "INVOICE_NO." give "invoice no"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=#)", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def meant(name: str, known: Collection[str]) -> str:
    """Return the only known name that equals `name` but for case, or else `name` itself."""
    alike = [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def nearest(name: str, present: Iterable[str]) -> str | None:
    folded = {other.casefold(): other for other in present}
    matches = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0)
    return folded[matches[0]] if matches else None


def quoted(text: object) -> str:
    shown = printable(text)
    return f"'{shown}'" if len(shown) <= 60 else f"'{shown[:57]}...'"


def listed(names: Iterable[object], *, most: int = 8) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")

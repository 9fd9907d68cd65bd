"""These options say how to read a source. Most are command-line flags of the same name."""

import codecs
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from tfcvae._data.limits import MAX_IMAGE_SIZE, MIN_IMAGE_SIZE
from tfcvae._errors import InputError
from tfcvae._settings.checks import check_share, flag
from tfcvae._settings.fields import OptionGroup, Repeated, as_names, option

DEFAULT_IMAGE_SIZE = 64
FILE_COLUMN = "file"
LOSS_NAMES = ("squared", "poisson", "gamma", "tweedie")
# These say what a label is read as. `EITHER` leaves that to its form.
CLASSES, AMOUNT, EITHER = "classes", "amount", "either"
NAME_LISTS = ("drop", "categorical", "numeric", "text")
EVERY_NUMBER = "*"
_MOST_CODES = 32
_QUOTES = ('"', "'", "none")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class DataOptions(OptionGroup):
    """These options say how to read a source. Whatever is left out is inferred."""

    label: str | None = option(None, "the column that holds the class or the amount", metavar="COL")
    id: str | None = option(
        None, "the column that names each row; it is not a feature", metavar="COL"
    )
    group: str | None = option(
        None, "keep rows that share this column on one side of each split", metavar="COL"
    )
    time: str | None = option(
        None, "test on the rows that are latest by this column; it is not a feature", metavar="COL"
    )
    weight: str | None = option(
        None, "the column of how many rows of the population each row stands for", metavar="COL"
    )
    exposure: str | None = option(
        None, "the column of the time or size that each row's amount covers", metavar="COL"
    )
    loss: str | None = option(
        None,
        "read the label as an amount, and fit it by this loss; all but squared have a log link",
        choices=LOSS_NAMES,
    )
    test_share: float | None = option(
        None,
        "the share of the rows to test on (default: 0.2); at 0, train's scores come from --folds",
        metavar="F",
    )
    images: str | None = option(
        None, "the folder or archive of the images that the table names", metavar="DIR"
    )
    file: str | None = option(
        None, "with --images, the column of file names (default: file)", metavar="COL"
    )
    drop: tuple[str, ...] = option((), "columns to leave out")
    categorical: tuple[str, ...] = option((), "columns to read as categories")
    numeric: tuple[str, ...] = option(
        (), "columns to read as numbers; their other cells count as missing"
    )
    text: tuple[str, ...] = option((), "columns to read as free text")
    special: Repeated = option(
        (),
        "values that stand for no record, as in age=-9,999; * is every number, and no codes turn "
        "off their inference; repeat it for more columns",
        metavar="COL=CODES",
    )
    sheet: str | None = option(None, "the workbook's sheet, by name or by number from 1")
    encoding: str | None = option(None, "the file's encoding, unless UTF-8, UTF-16 or cp1252")
    separator: str | None = option(
        None, "the character between cells, or 'tab' or 'space'", metavar="CHAR"
    )
    quote: str | None = option(
        None, "the mark around cells: \", ' or none", choices=_QUOTES, metavar="MARK"
    )
    decimal: str | None = option(
        None, "the decimal mark in 1,234 or 1.234", choices=(".", ","), metavar="MARK"
    )
    date_order: str | None = option(
        None, "how to read 01/02/03", choices=("dmy", "mdy", "ymd"), metavar="ORDER"
    )
    latest_year: int | None = option(
        None, "the latest year that two digits stand for (default: this year)", metavar="YEAR"
    )
    header_row: int | None = option(None, "the line of column names, from 1; 0 if there is none")
    skip_rows: str | None = option(
        None, "lines of this file to leave out, such as 2,40-42", metavar="LINES"
    )
    image_size: int | None = option(None, "resize images to N by N pixels")
    # Only `evaluate` has this flag. `Rows.extras` carries these columns, features or not.
    by: tuple[str, ...] = ()
    # The remaining fields have no flag.
    # A `loss` or an `exposure` makes the label an amount, whatever this says.
    target: str = CLASSES
    # Without `image_size`, images that are larger than this side, or differ in size, are resized to
    # it.
    largest_side: int | None = None
    # If this is set, a large set of images waits in a temporary file, as a `SpooledArray`.
    on_disk: bool = False
    # These values were black and white in the training images, if those were not 0 and 255.
    pixel_range: tuple[float, float] | None = None
    # Files are then resized as `tf.image.resize` does by default, without smoothing them first.
    plain_resizing: bool = False
    # Release 0.1 learned from unnamed, nearly empty columns, so its runs need them.
    keep_unnamed: bool = False
    # A run of release 0.2 or earlier finds its own rows only by that release's rules.
    reads_as_0_2: bool = False
    # This records how the training file wrote each column that had its own unit or convention.
    forms: dict[str, dict[str, str]] = field(default_factory=dict, hash=False)
    # Each pair holds a column that reading the training file left out, and what it was taken for.
    left_out: tuple[list[str], ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for name in (
            "label",
            "id",
            "group",
            "time",
            "weight",
            "exposure",
            "sheet",
            "images",
            "file",
        ):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        super().__post_init__()
        object.__setattr__(self, "special", _as_repeated(self.special))
        given_codes(self.special)
        if self.pixel_range is not None:
            object.__setattr__(self, "pixel_range", tuple(self.pixel_range))
        if self.separator in _SEPARATOR_NAMES:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES[self.separator])
        object.__setattr__(self, "skip_rows", ",".join(as_names(self.skip_rows)) or None)
        self._check_whole("header_row", 0, 1_000_000)
        self._check_whole("latest_year", 1100, 9999)
        self._check_whole("image_size", MIN_IMAGE_SIZE, MAX_IMAGE_SIZE)
        self._check_whole("largest_side", MIN_IMAGE_SIZE, MAX_IMAGE_SIZE)
        self._check_spellings()
        if self.test_share is not None:
            check_share("--test-share", self.test_share)
        if self.images == "":
            raise InputError("--images is empty. Name the folder that holds the images.")
        if any(self.header_row and self.header_row in span for span in self.skipped):
            raise InputError(f"--header-row and --skip-rows both name line {self.header_row}.")

    @property
    def skipped(self) -> list[range]:
        """Return the lines that `skip_rows` names."""
        return [_span(lines) for lines in as_names(self.skip_rows)]

    @property
    def is_amount(self) -> bool:
        return self.target == AMOUNT or bool(self.loss or self.exposure)

    @property
    def default_side(self) -> int:
        return self.largest_side or DEFAULT_IMAGE_SIZE

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "DataOptions":
        """Invert `dataclasses.asdict`. This also checks a public function's `**options`."""
        known = [each.name for each in fields(cls)]
        for name in values:
            if name not in known:
                flags = [each.name for each in fields(cls) if each.metadata]
                raise InputError(
                    f"There is no data option {name!r}, and no other keyword of that name. "
                    f"The data options are: {', '.join(flags)}."
                )
        return cls(**values)

    @classmethod
    def check_keywords(cls, options: Mapping[str, Any], data: object) -> None:
        """Refuse unknown keywords, and any that describe `data` where none was given.

        A public function whose data is optional calls this first, so that it ignores no keyword.
        """
        given, unset = cls.from_json(options), cls()
        idle = [name for name in options if getattr(given, name) != getattr(unset, name)]
        if idle and data is None:
            raise InputError(
                f"{flag(idle[0])} describes data, and none was given. Add --data, or leave it out."
            )

    def _check_whole(self, name: str, low: int, high: int) -> None:
        value = getattr(self, name)
        if value is None:
            return
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise InputError(
                f"{flag(name)} must be a whole number from {low} to {high}, not {value!r}."
            )
        object.__setattr__(self, name, int(value))

    def _check_spellings(self) -> None:
        for each in fields(self):
            value, choices = getattr(self, each.name), each.metadata.get("choices")
            if choices and value is not None and value not in choices:
                allowed = " or ".join(map(repr, choices))
                raise InputError(f"{flag(each.name)} must be {allowed}, not {value!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"--separator must be one character, 'tab' or 'space', not {self.separator!r}."
            )
        if self.quote is not None and self.quote == self.separator:
            raise InputError("--separator and --quote name the same character. Change one.")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Use a name such as utf-8 or cp1250."
                ) from None


def _as_repeated(special: object) -> tuple[str, ...]:
    """From Python, `special` may also be one text, or a mapping from columns to their codes."""
    if isinstance(special, Mapping):
        return tuple(f"{name}={','.join(as_names(codes))}" for name, codes in special.items())
    return (special,) if isinstance(special, str) else as_names(special)


def given_codes(special: Sequence[str]) -> dict[str, tuple[float, ...]]:
    """Return the codes that `--special` gives, by column and in rising order."""
    found: dict[str, set[float]] = {}
    for each in special:
        name, sign, cells = each.rpartition("=")
        try:
            codes = {float(cell) + 0.0 for cell in as_names(cells.replace("−", "-"))}
        except ValueError:
            codes = {math.nan}
        if not (sign and name.strip() and all(map(math.isfinite, codes))):
            raise InputError(
                f"--special takes COL=CODES, as in age=-9,999, or '*=' for no codes; got {each!r}."
            )
        found.setdefault(name.strip(), set()).update(codes)
    if any(len(codes) > _MOST_CODES for codes in found.values()):
        raise InputError(f"--special takes at most {_MOST_CODES} codes for a column.")
    return {name: tuple(sorted(codes)) for name, codes in found.items()}


def _span(text: str) -> range:
    if match := re.fullmatch(r"([0-9]{1,18})(?: *- *([0-9]{0,18}))?", text):
        first, last = match.groups(match[1])
        if span := range(int(first), int(last) + 1 if last else sys.maxsize):
            return span
    raise InputError(f"--skip-rows takes lines as in 2,40-42, or 40- to the end, not {text!r}.")

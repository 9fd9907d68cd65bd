"""Read the data files of Stata, SPSS and SAS, and the labels that they give to coded values."""

import io
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from tfcvae._data.damage import reading
from tfcvae._data.limits import check_table_size
from tfcvae._data.names import canonical, canonical_names
from tfcvae._data.tables.formats.unpacking import Unpacked
from tfcvae._data.tables.header import check_width

ValueLabels = Mapping[str | None, str]  # The key is the `canonical` name of a code.

# This maps a suffix to what a message calls the file, and to pyreadstat's function for it.
FORMATS = {
    ".dta": ("a Stata file", "read_dta"),
    ".sav": ("an SPSS file", "read_sav"),
    ".zsav": ("an SPSS file", "read_sav"),
    ".sas7bdat": ("a SAS data set", "read_sas7bdat"),
    ".xpt": ("a SAS transport file", "read_xport"),
}


def read_statistical(
    file: Unpacked, folder: Path, encoding: str | None
) -> tuple[pd.DataFrame, dict[int, ValueLabels]]:
    """Return the table with its codes, and the value labels by the column's position."""
    import pyreadstat

    suffix = Path(file.name).suffix.lower()
    what, function = FORMATS[suffix]
    content, read = file.read(), getattr(pyreadstat, function)
    with reading(what):
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        check_width(about.number_columns)
        check_table_size(4 * about.number_columns * (about.number_rows or 0))
        frame, about = read(io.BytesIO(content), encoding=encoding)
    labels = about.variable_value_labels
    if suffix == ".sas7bdat":
        formats = _catalog(folder, Path(file.name).stem, encoding)
        # A column names its format with a width, as in SEX8., and the catalog without.
        keys = {name: key.rstrip("0123456789.") for name, key in about.variable_to_label.items()}
        labels = {name: formats.get(key, {}) for name, key in keys.items()}
    return frame, {
        position: {canonical(code): label for code, label in labels[name].items() if label.strip()}
        for position, name in enumerate(frame)
        if labels.get(name)
    }


def _catalog(folder: Path, stem: str, encoding: str | None) -> dict[str, dict[float, str]]:
    """Read the value labels that SAS keeps in a file of their own, beside the data set."""
    import pyreadstat

    for name in (stem, "formats"):
        if (path := folder / f"{name}.sas7bcat").is_file():
            with reading(f"a SAS data set with the catalog {path.name}"):
                return pyreadstat.read_sas7bcat(str(path), encoding=encoding)[1].value_labels
    return {}


def fully_labelled(frame: pd.DataFrame, labels: Mapping[str, ValueLabels]) -> list[str]:
    """Return the columns whose codes all have labels, and so are categories.

    A column with labels for only a few codes, such as 99, holds amounts.
    """
    codes = {name: set(canonical_names(frame[name])) - {None} for name in labels}
    return [name for name in labels if codes[name] and codes[name].issubset(labels[name])]


def with_labels(
    frame: pd.DataFrame, labels: Mapping[str, ValueLabels], names: Collection[str | None]
) -> pd.DataFrame:
    """Return the frame, with the labels in place of their codes in the named columns."""
    frame = frame.copy(deep=False)
    for name in labels.keys() & names:
        codes = pd.Series(canonical_names(frame[name]), frame.index, dtype="str")
        frame[name] = codes.map(labels[name]).astype("str").fillna(codes)
    return frame

"""Sources of data, and the schema that turns their rows into a tensor."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfcvae._data.columns import Block as Block
    from tfcvae._data.columns import CategoryColumn as CategoryColumn
    from tfcvae._data.columns import Column as Column
    from tfcvae._data.columns import DateColumn as DateColumn
    from tfcvae._data.columns import NumberColumn as NumberColumn
    from tfcvae._data.columns import TextColumn as TextColumn
    from tfcvae._data.csv_output import write_csv as write_csv
    from tfcvae._data.load import load_data as load_data
    from tfcvae._data.load import load_default as load_default
    from tfcvae._data.load import read_for as read_for
    from tfcvae._data.options import DataOptions as DataOptions
    from tfcvae._data.rows import Data as Data
    from tfcvae._data.rows import Rows as Rows
    from tfcvae._data.schema import Schema as Schema
    from tfcvae._data.schema import fit_schema as fit_schema
    from tfcvae._data.splitting import Split as Split
    from tfcvae._data.splitting import hold_out as hold_out
    from tfcvae._data.splitting import split as split

# Names load on first use, so that `--help` can read the options without NumPy or pandas.
_NAMES = {
    "columns": ("Block", "CategoryColumn", "Column", "DateColumn", "NumberColumn", "TextColumn"),
    "csv_output": ("write_csv",),
    "load": ("load_data", "load_default", "read_for"),
    "options": ("DataOptions",),
    "rows": ("Data", "Rows"),
    "schema": ("Schema", "fit_schema"),
    "splitting": ("Split", "hold_out", "split"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

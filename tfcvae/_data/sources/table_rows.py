"""Turn one table into rows: give each column its role and its type, whole or in batches."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tfcvae._data.names import canonical_names, counted, listed, meant, quoted
from tfcvae._data.notices import Notices
from tfcvae._data.options import AMOUNT, EITHER, FILE_COLUMN, NAME_LISTS, DataOptions
from tfcvae._data.partition.measurements import is_measurement
from tfcvae._data.partition.times import time_type
from tfcvae._data.rows import Data, Expected, Rows
from tfcvae._data.sources.arrays import array_data
from tfcvae._data.tables.files import joined, open_table
from tfcvae._data.tables.formats.statistical import fully_labelled, with_labels
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.header import respelled
from tfcvae._data.tables.used_columns import check_distinct, check_faults, needed_columns
from tfcvae._data.tables.values.cells import Cells
from tfcvae._data.tables.values.centuries import POSIX_LATEST_YEAR
from tfcvae._data.tables.values.column_types import check_columns, infer_types
from tfcvae._data.tables.values.decimal_marks import UnsettledMarkError
from tfcvae._data.tables.values.missing import MISSING
from tfcvae._data.tables.values.read_column import SoFar
from tfcvae._data.tables.values.roles import NumberRoles
from tfcvae._data.tables.values.time_digits import with_dates_spelled
from tfcvae._data.tables.values.typed import typed_frame
from tfcvae._errors import InputError

_MOST_HELD = 32  # At most this many batches wait for a cell that shows the decimal mark.
ROLES = ("label", "id", "group", "weight", "exposure", "time")


def _named(options: DataOptions) -> dict[str, str]:
    """Map each column that an option names to that option's flag."""
    pairs = [(getattr(options, flag), flag) for flag in ROLES if getattr(options, flag)]
    pairs += [(name, flag) for flag in NAME_LISTS for name in getattr(options, flag)]
    flags: dict[str, str] = {}
    for name, flag in pairs:
        if flags.setdefault(name, flag) != flag and not _agree(flags[name], flag):
            raise InputError(f"--{flags[name]} and --{flag} both name {quoted(name)}. Keep one.")
    return flags


def _agree(flag: str, other: str) -> bool:
    both_unused = {flag, other} <= {"id", "group", "time", "drop"}
    return both_unused or (flag, other) in (("label", "categorical"), ("label", "numeric"))


def read_table(source: Path | pd.DataFrame, options: DataOptions, to: Expected | None) -> Data:
    ((data, _),) = table_batches(source, options, to, whole=True)
    return data


def table_batches(
    source: Path | pd.DataFrame, options: DataOptions, to: Expected | None, *, whole: bool
) -> Iterator[tuple[Data, float]]:
    trained = to.options if to else DataOptions()
    known = {*_named(options), *(to.columns if to else ())}
    known.update(filter(None, [trained.label, trained.id, trained.weight, trained.exposure]))
    known.update(name for name in options.by if meant(name, known) == name)
    if options.header_row is None and trained.header_row == 0:
        options = replace(options, header_row=0)
    so_far, start, held = SoFar(), 0, list[RawTable]()
    for table in open_table(source, options, known=known, trained=trained, whole=whole):
        # --skip-rows may empty a batch, which is a fault only if it empties all.
        if not len(table.frame) and (table.progress < 1 or start or held):
            continue
        held.append(table)
        # Batches wait for a cell that shows the decimal mark. They are tried as they double.
        if len(held) & (len(held) - 1):
            continue
        try:
            data = _typed(joined(held), options, to, known, so_far, start)
        except UnsettledMarkError:
            if len(held) >= _MOST_HELD:
                raise
            continue
        start, held = start + len(data.train), []
        yield data, table.progress
    if held:
        yield _typed(joined(held), options, to, known, so_far, start), 1.0
    so_far.notices.tell()


def _typed(
    table: RawTable,
    options: DataOptions,
    to: Expected | None,
    known: set[str],
    so_far: SoFar,
    start: int,
) -> Data:
    """Convert a batch of raw cells to typed rows. `start` rows came before these."""
    trained, named = to.options if to else DataOptions(), _named(options)
    table.frame.columns = header = respelled(list(table.frame), known)
    unused = {*options.drop, *(set(header) - known if to and to.columns else ())}
    check_faults(table, unused)
    labels = {header[position]: each for position, each in table.value_labels.items()}
    table = replace(
        table, frame=needed_columns(table.frame, options, {*known, *unused}, so_far.notices)
    )
    unnamed, header = [name for name in header if name not in table.frame], list(table.frame)
    options = replace(options, by=tuple(meant(name, header) for name in options.by))
    wanted = dict.fromkeys(options.by, "--by names")
    wanted |= {name: f"--{flag} names" for name, flag in named.items()}
    asker = "--file names" if options.images else "the model needs"
    if options.file == FILE_COLUMN:
        asker = "names the images unless --file gives another"
    if trained.exposure and not options.exposure:
        wanted[trained.exposure] = "the model needs as each row's exposure, or 1 for a rate"
    check_columns(header, wanted | dict.fromkeys(to.columns if to else (), asker))
    if table.frame.empty:
        raise InputError("It has no rows under its header. Add some, or check --header-row.")
    # Only holding out rows needs the time.
    for flag in ROLES if to and to.is_own else ROLES[:-1]:
        if getattr(options, flag) is None and getattr(trained, flag) in header:
            options = replace(options, **{flag: getattr(trained, flag)})
    roles, unread = {getattr(options, flag) for flag in ROLES}, to.unread if to else ()
    features = [name for name in header if name not in {*roles, *options.drop, *unread}]
    features = list(to.columns) if to and to.columns else features
    check_distinct(header, {*features, *roles, *options.by})
    if to is None:
        cells = {name: _cells(table.frame[name], options, to) for name in features}
        coded = fully_labelled(table.frame, {n: labels[n] for n in features if n in labels})
        categorical = (*options.categorical, *(n for n in coded if n not in options.numeric))
        types, others, identifier = infer_types(cells, replace(options, categorical=categorical))
        left_out = tuple(map(list, (others | dict.fromkeys(unnamed, "unnamed")).items()))
        options = replace(options, id=options.id or identifier, left_out=left_out)
    else:
        cells, types = {}, dict(to.columns) or dict.fromkeys(features, "number")
    if labels:
        worded: list[str | None] = [name for name in types if types[name] in ("category", "text")]
        # An amount keeps its numbers, where a class takes the words that the file has for it.
        worded += [] if options.is_amount or trained.is_amount else [options.label]
        frame = with_labels(table.frame, labels, {*options.by, *worded})
        table, cells = replace(table, frame=frame), {}
    cells = {name: cells.get(name) or _cells(table.frame[name], options, to) for name in types}
    of_time = {}
    if (time := options.time) and time not in types:
        cells[time] = _cells(table.frame[time], options, to)
        if not options.reads_as_0_2:
            cells[time] = _cells(
                with_dates_spelled(time, cells[time], table, options.date_order), options, to
            )
        of_time[time] = time_type(time, cells[time], table)
    options = _with_target(options, to, table, types)
    numbers = _number_roles(table, options, to, types, "weight" in named.values())
    numbers.check_cells(options.numeric + trained.numeric)
    typed = types | of_time | dict.fromkeys(numbers.cells, "number")
    inputs, options = typed_frame(table, cells | {**numbers.cells}, typed, options, trained, so_far)
    times = inputs.pop(time).to_numpy() if of_time else None
    found = numbers.taken_from(inputs, options)
    rows = _rows(inputs, table, options, so_far.notices, start, found.get("label"))
    rows = replace(rows, times=times, weights=found.get("weight"), exposure=found.get("exposure"))
    if to is not None and not to.columns:
        # A model of arrays takes a table's columns in their order.
        array = array_data((inputs.to_numpy(), None), None, options, to).train.inputs
        rows = replace(rows, inputs=array)
    modality = "text" if list(types.values()) == ["text"] else "table"
    return Data("", modality, rows, options=options, header=tuple(header))


def _with_target(
    options: DataOptions, to: Expected | None, table: RawTable, types: Mapping[str, str]
) -> DataOptions:
    """Settle whether the label is an amount: as the model has it, or else by its form."""
    if to is not None:
        is_amount = to.options.is_amount
        return replace(options, target=AMOUNT, loss=to.options.loss) if is_amount else options
    label = options.label
    if options.is_amount and label in options.categorical:
        raise InputError(
            f"--categorical makes classes of {quoted(label)}, and --loss and --exposure are for "
            "an amount. Leave one out."
        )
    if options.target != EITHER or label is None or label in options.categorical:
        return options
    is_amount = "text" not in types.values() and is_measurement(_texts(table, label))
    return replace(options, target=AMOUNT) if is_amount or label in options.numeric else options


def _number_roles(
    table: RawTable,
    options: DataOptions,
    to: Expected | None,
    inputs: Collection[str],
    is_weight_named: bool,
) -> NumberRoles:
    columns = {"weight": options.weight, "exposure": options.exposure}
    columns["label"] = options.label if options.is_amount else None
    for role, name in columns.items():
        if name in inputs:
            raise InputError(f"--{role} names {quoted(name)}, which is an input of the model.")
    cells = {name: _cells(table.frame[name], options, to) for name in columns.values() if name}
    # New rows often keep the training file's column of weights, with nothing in it.
    if options.weight and not is_weight_named and cells[options.weight].blank.all():
        del cells[options.weight]
    return NumberRoles(
        {role: name for role, name in columns.items() if name in cells}, cells, table
    )


def _texts(table: RawTable, column: str) -> np.ndarray:
    values = table.frame[column]
    return canonical_names(
        values.map(str, na_action="ignore") if values.dtype == object else values
    )


def _cells(column: pd.Series, options: DataOptions, to: Expected | None) -> Cells:
    """Return the column's cells. Their two-digit years follow the flag, or else the run."""
    trained = to.options if to else DataOptions()
    form = getattr(trained, "forms", {}).get(column.name)
    if form is not None:
        remembered = int(form.get("latest_year", POSIX_LATEST_YEAR))
    elif options.reads_as_0_2 or (to and column.name in to.columns):
        remembered = POSIX_LATEST_YEAR
    else:
        remembered = None
    year_first = (options.date_order or trained.date_order) == "ymd"
    return Cells(column, year_first=year_first, latest_year=options.latest_year or remembered)


def _rows(
    inputs: pd.DataFrame,
    table: RawTable,
    options: DataOptions,
    notices: Notices,
    start: int,
    amounts: np.ndarray | None,
) -> Rows:
    def names(column: str | None) -> np.ndarray | None:
        return None if column is None else _texts(table, column)

    labels, given = names(options.label) if amounts is None else amounts, names(options.id)
    ids = np.fromiter(map(str, range(start, start + len(inputs))), object, len(inputs))
    if amounts is None and labels is not None and (odd := MISSING.intersection(labels)):
        notices.gather(
            "labels",
            odd,
            lambda odd: (
                f"Reading the label {listed(odd)} as a class. An empty cell leaves a row "
                "unlabelled."
            ),
        )
    if given is not None:
        # A row number in place of a blank id could be another row's id.
        ids = np.where(blank := pd.isna(given), "", given)
        if blank.any():
            first = f"{table.unit} {table.frame.index[blank.argmax()]}"
            notices.count(
                "blank ids",
                int(blank.sum()),
                lambda total: (
                    f"Column {quoted(options.id)} is empty in {counted(total, 'row')}, first in "
                    f"{first}. Such a row's id stays blank."
                ),
            )
    return Rows(
        inputs, labels, ids, names(options.group), extras={n: _texts(table, n) for n in options.by}
    )

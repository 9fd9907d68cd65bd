"""A cell keeps its meaning, or is refused with its line and the flag that mends it."""

import copy
import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tfcvae import InputError
from tfcvae._data import DataOptions, load_data, read_for, schema_from_json
from tfcvae._data.schema.outliers import tame


@pytest.fixture
def table(write):
    def table(cells, separator=","):
        return write("\n".join([f"x{separator}y", *(f'"{cell}"{separator}a' for cell in cells)]))

    return table


@pytest.fixture
def trained(table, schema_of):
    def trained(cells, separator=",", **options):
        schema = schema_of(load_data(table(cells, separator), label="y", **options))
        return schema_from_json(json.loads(json.dumps(schema.to_json())))

    return trained


def read(schema, source, **options):
    return read_for(schema, source, options=DataOptions(**options)).inputs["x"].tolist()


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([*range(1, 9)] * 5 + ["five"], {}, "'five' in line 42.*--numeric"),
        ([-2.5, 1.5] * 8 + [3, "########", 3], {}, "line 19.*column was too narrow"),
        ([0, 1, 2] * 10 + ["3+"], {}, r"'3\+' in line 32.*--categorical"),
        (["2024-01-05"] * 5 + ["soon"], {}, "'soon' in line 7.*not a date"),
        (["$5", "¥500", "€5"], {}, r"'¥500' in line 3.*'¥'.*'\$'"),
        (["5%", "7%", "5"], {}, "'5' in line 4.*no unit.*'%'"),
        (["59:30", "1:02:10"], {}, "line 3.*ambiguous"),
        ([f"2024-01-{d} 09:00:00 EST" for d in range(10, 31)], {}, "line 2.*such as 'EST'"),
        (["13/01/2024", "14/01/2024"], {"date_order": "mdy"}, "line 2.*--date-order mdy"),
        (
            ["24/01/31", "31/01/2024", "24/02/01"] * 5 + ["24/03/01"] * 99,
            {"date_order": "ymd"},
            "line 3",
        ),
        (["1,234", "2.5", "3.5"], {"decimal": ","}, "'2.5' in line 3.*--decimal ,"),
    ],
)
def test_a_doubtful_cell_is_refused(table, cells, options, message):
    with pytest.raises(InputError, match=message):
        load_data(table(cells), label="y", **options)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ([0, 1, 2] * 10 + ["3+"], {"categorical": "x"}),
        ([0, 1, 2, "3+"] * 10, {}),
        (["017xx", "204xx"], {}),
        (["930XX", "204XX"], {}),
        (["1st", "2nd", "3rd", "3rd"] * 5, {}),
    ],
)
def test_real_categories_have_a_way_through(trained, cells, options):
    assert set(trained(cells, **options).columns[0].categories) == set(map(str, cells))


ROWS = [f"{i % 7 + 1},{900 + i % 5},keep" for i in range(20)]


@pytest.mark.parametrize(
    ("lines", "skip"),
    [
        (["V1,V2,grade", "hours,heat,class", *ROWS], "2"),
        (["hours,heat,grade", "h,°C,-", *ROWS], "2"),
        (["hours,heat,grade", *ROWS[:10], "South,,", *ROWS[10:]], "12"),
        (["hours,heat,grade", *ROWS[:9], ",,seen", "rounded,,", ",see,it", *ROWS[9:]], "11-13"),
    ],
)
def test_lines_that_are_no_data_are_named(write, lines, skip):
    path = write("\n".join(lines))
    with pytest.raises(InputError, match=f"--skip-rows {skip}$") as refusal:
        load_data(path, label="grade")
    assert "--numeric" not in str(refusal.value)
    assert load_data(path, label="grade", skip_rows=skip).train.inputs.sum().tolist() == [77, 18040]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("12 kg", "12000 g", "'g'.*'kg'"),
        ("5%", "5", "no unit.*'%'"),
        ("5", "5%", "'%'.*no unit"),
        ("$5", "€5", r"'€'.*'\$'"),
        ("59:30", "1:02:10", "ambiguous"),
        ("1,5", "1.5", "training file's decimal mark ','.*--decimal"),
        ("13/01/2024", "01/13/2024", "training file's.*--date-order"),
        ("2024-01-13", "01/02/2024", "--date-order"),
    ],
)
def test_new_data_is_held_to_the_training_file(trained, table, old, new, message):
    schema = trained([old])
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        read(schema, table([new]))


def test_a_flag_beats_the_training_file(trained, table):
    schema = trained(["13/01/2024"])
    assert read(schema, table(["01/02/2024"]), date_order="mdy") == [pd.Timestamp("2024-01-02")]
    assert read(trained(["1,5"]), table(["1.234"]), decimal=".") == [1.234]
    assert read(trained(["$5"]), table(["7 USD", "8"])) == [7, 8]


@pytest.mark.parametrize("old", ["1,25", "1,25%", "1,25 kg"])
def test_typed_cells_are_never_parsed_as_text(trained, tmp_path, old):
    schema = trained([old], ";")
    frame = pd.DataFrame({"x": [Decimal("1.125"), Decimal("0.050")], "y": "a"})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.astype({"x": float}).to_excel(tmp_path / "t.xlsx", index=False)
    for source in (frame, tmp_path / "t.parquet", tmp_path / "t.xlsx"):
        assert read(schema, source) == read(schema, source, decimal=",") == [1.125, 0.05]


def test_a_run_that_remembers_no_forms_reads_as_before(trained, table):
    schema = trained(["5 kg"])
    options = copy.copy(schema.options)
    object.__delattr__(options, "forms")
    assert read(replace(schema, options=options), table(["1,5 g", "1,234 g"])) == [1.5, 1.234]


def test_the_century_assumed_is_told(trained, caplog):
    trained(["31/01/55", "25-Dec-70"], latest_year=2068)
    assert "1969 to 2068" in caplog.text and "1970-12-25 to 2055-01-31" in caplog.text


NUMBERS = ["1,234", "1.234", "2,5", "2.5", "1.234,5", "7", "5%", "3 kg", "4 g", "$5", "-", "1:30"]
DATES = [
    *("01/02/2024", "13/02/2024", "02/13/2024", "01.02.2024", "1600-05-06", "None"),
    *("2024-01-01T09:00:00.123456789+02:00", "2024-01-01 09:00", "3 Feb 24"),
]


@pytest.mark.parametrize(
    ("old", "pool", "options"),
    [
        *((old, NUMBERS, {}) for old in ("7", "2.5", "2,5", "5%", "3 kg")),
        ("7", NUMBERS, {"decimal": ","}),
        *((old, DATES, {}) for old in ("2024-01-31", "02/13/2024")),
        ("02/13/2024", DATES, {"date_order": "dmy"}),
    ],
)
def test_a_row_reads_alike_alone_and_in_any_batch(write, schema_of, old, pool, options):
    random = np.random.default_rng(0)
    schema = schema_of(load_data(write(f"x|n|c\n{old}|1|None\n{old}|2|true\n")))
    others = [("-", "-"), ("1,5", "None"), ("None", "TRUE"), ("2.5", "1.0")]
    lines = ["|".join([cell, *others[random.integers(4)]]) for cell in pool]

    def parsed(chosen):
        path = write("\n".join(["x|n|c", *(lines[i] for i in chosen)]))
        try:
            return (
                read_for(schema, path, options=DataOptions(**options))
                .inputs.map(str)
                .astype(str)
                .fillna("")
                .to_numpy()
                .tolist()
            )
        except InputError:
            return None

    alone = [parsed([i]) for i in range(len(lines))]
    good = [i for i, row in enumerate(alone) if row]
    assert 1 < len(good) < len(lines)
    for batch in (random.permutation(good), random.choice(good, 3)):
        assert parsed(batch) == [alone[i][0] for i in batch]
    for bad in set(range(len(lines))) - set(good):
        assert parsed(random.permutation([*good, bad])) is None


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize("wild", [[1e30], [1e30, -1e30, 1e30], [-9999] * 40])
def test_wild_values_dont_erase_their_column(schema_of, form, wild):
    x = np.random.default_rng(0).normal(size=(400, 1))
    x[: len(wild), 0] = wild
    data = load_data(form(x))
    tensor = sparse.csr_matrix(schema_of(data, bins=0).transform(data.train.inputs)).toarray()
    np.testing.assert_allclose(tensor[40:, :1], x[40:], atol=0.25)  # A code adds a flag.
    assert np.abs(tensor).max() < 6.01


def test_only_a_new_schema_bounds_a_wild_value_that_training_never_saw(schema_of):
    schema = schema_of(load_data(np.array([[-1.0], [1]])))
    old = schema_from_json({k: v for k, v in schema.to_json().items() if k not in ("low", "high")})
    assert [each.transform(np.array([[2.0**90]])).item() for each in (schema, old)] == [1e3, 2**90]


def test_long_tails_and_rare_values_are_not_wild():
    random = np.random.default_rng(0)
    rare = np.r_[np.zeros(500), 0.01, 0.02, 5_000 + random.random(2)]
    for numbers in (random.lognormal(0, 3, 5_000), random.standard_cauchy(5_000), rare, np.ones(3)):
        assert tame(numbers).all()

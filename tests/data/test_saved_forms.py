"""However a table was saved, it gives the clean file's tensor, labels and ids."""

import bz2
import csv
import gzip
import io
import unicodedata
import zipfile
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from tfcvae._data import DataOptions, load_data, read_for


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def spelled(frame, column, spell, **options):
    return text(frame.assign(**{column: frame[column].map(spell, na_action="ignore")}), **options)


def workbook(frame, *, notes=False, **options):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        if notes:
            pd.DataFrame({"Read me": ["Figures are in euros."]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Data", index=False, **options)
        if options:
            book.sheets["Data"]["A1"] = "Customers, by year"
    return stream.getvalue()


def zipped(frame):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("table.csv", text(frame))
    return stream.getvalue()


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "semicolons.csv": lambda f: text(f, sep=";"),
    "tabs.tsv": lambda f: text(f, sep="\t"),
    "bars.txt": lambda f: text(f, sep="|"),
    "spaces.txt": lambda f: text(f, sep=" ", na_rep="NA"),
    "sep-hint.csv": lambda f: "sep=;\n" + text(f, sep=";"),
    "decimal-commas.csv": lambda f: text(f, sep=";", decimal=","),
    "quoted-decimal-commas.csv": lambda f: text(f, decimal=","),
    "thousands.csv": lambda f: spelled(f, "visits", "{:,}".format),
    "european.csv": lambda f: spelled(f, "amount", european, sep=";"),
    "currency.csv": lambda f: spelled(f, "amount", lambda x: f"${x:,}" if x > 0 else f"(${-x:,})"),
    "units.csv": lambda f: spelled(f, "amount", "{} kg".format),
    "whole-floats.csv": lambda f: spelled(f, "visits", "{}.0".format),
    "bom.csv": lambda f: text(f).encode("utf-8-sig"),
    "utf-16.txt": lambda f: text(f, sep="\t").encode("utf-16"),
    "cp1252.csv": lambda f: text(f).encode("cp1252"),
    "decomposed.csv": lambda f: unicodedata.normalize("NFD", text(f)),
    "crlf.csv": lambda f: text(f).replace("\n", "\r\n"),
    "old-mac.csv": lambda f: text(f).replace("\n", "\r"),
    "title.csv": lambda f: "Customers, by year\nExported by,Sales\n\n" + text(f),
    "padded-title.csv": lambda f: "Customers,,,,,,\n,,,,,,\n" + text(f),
    "footer.csv": lambda f: text(f) + "Total,123.4,99,,,,\n\nSource: our own books\n",
    "fenced.csv": lambda f: f"```csv\n{text(f)}```\n",
    "empty-rows.csv": lambda f: text(f).replace("\n", "\n\n  \n,,,,,,\n"),
    "joined-files.csv": lambda f: text(f[:20]) + text(f[20:]),
    "trailing-commas.csv": lambda f: text(f).replace("\n", ",\n"),
    "stray-spaces.csv": lambda f: text(f, sep=";", quoting=csv.QUOTE_ALL).replace(";", " ; "),
    "row-numbers.csv": lambda f: f.to_csv(),
    "row-names-of-r.csv": lambda f: f.to_csv(index_label=False),
    "capital-label.csv": lambda f: text(f.rename(columns={"status": "Status "})),
    "capital-booleans.csv": lambda f: spelled(f, "member", lambda x: str(x).upper()),
    **{
        f"missing-{i}.csv": lambda f, blank=blank: text(f, na_rep=blank)
        for i, blank in enumerate(["NA", "N/A", "?", "null", "NaN", "#N/A", "None", "-"])
    },
    **{
        f"dates-{i}.csv": lambda f, form=form: text(f, date_format=form)
        for i, form in enumerate(
            "%d/%m/%Y|%m/%d/%Y|%m/%d/%y|%d.%m.%Y|%Y/%m/%d|%d-%b-%y|%B %d, %Y|%d %b %Y"  # noqa: SIM905
            "|%Y-%m-%dT%H:%M:%SZ|%Y-%m-%d 02:00+02:00|%m/%d/%Y %I:%M %p".split("|")
        )
    },
    "packed.csv.gz": lambda f: gzip.compress(text(f).encode()),
    "packed.csv.bz2": lambda f: bz2.compress(text(f).encode()),
    "packed.zip": zipped,
    "book.xlsx": workbook,
    "BOOK.XLSX": lambda f: workbook(f, startrow=3, startcol=1),
    "sheets.xlsx": lambda f: workbook(f, notes=True),
    "table.parquet": lambda f: f.to_parquet(),
    "indexed.parquet": lambda f: f.set_index("customer_id").to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_saved_form_gives_the_clean_result(name, customers, write, schema_of):
    clean = load_data(customers, label="status")
    schema = schema_of(clean)
    assert [c.type for c in schema.columns] == ["number", "number", "category", "date", "category"]
    expected = schema.transform(clean.train.inputs)

    path = write(FORMS[name](customers), name)
    data = load_data(path, label="status")
    assert data.fingerprint() == clean.fingerprint()
    assert load_data(path, **asdict(data.options)).fingerprint() == clean.fingerprint()
    np.testing.assert_array_equal(schema_of(data).transform(data.train.inputs), expected)

    predicted = read_for(schema, path, options=DataOptions(date_order=data.options.date_order))
    np.testing.assert_array_equal(schema.transform(predicted.inputs), expected)
    for rows in (data.train, predicted):
        assert list(rows.labels) == list(customers.status)
        assert list(rows.ids) == list(customers.customer_id)


@pytest.mark.parametrize("name", [name for name in FORMS if name.endswith(".csv")][:20])
def test_the_header_is_found_with_no_label_to_go_by(name, customers, write):
    data = load_data(write(FORMS[name](customers), name))
    assert data.fingerprint() == load_data(customers).fingerprint()

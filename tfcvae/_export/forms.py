"""The form in which an exported formula takes each column, in words.

`predict` reads "5%" and "$1,234" as the training file wrote them. SQL and ONNX take plain values.
"""

import re

from tfcvae._data.names import listed, quoted
from tfcvae._data.tables.values.parsing import CLOCKS
from tfcvae._errors import printable
from tfcvae._export.formula import Formula, Input
from tfcvae._export.sql.categories import null_is_ambiguous


def forms_of(formula: Formula, *, for_sql: bool) -> dict[str, str]:
    """The forms of the columns that earn points, by name. Each is one printable line."""
    used = (formula.inputs[at] for at in formula.used)
    return {given.name: printable(_form(given, for_sql)) for given in used}


def _form(given: Input, for_sql: bool) -> str:
    if given.type == "date":
        return "a date, such as 2024-01-31 or 2024-01-31 09:30:00+02"
    if given.type == "number":
        return _number_form(given.form.get("unit", ""), given.form.get("decimal", "."))
    known = given.slot_of
    names = [name for slot, name in enumerate(given.labels) if slot != known.get("")]
    if set(names) <= {"true", "false"}:
        return "true or false" + ", or 1 or 0" * for_sql
    form = f"a category, such as {listed(names[:3])}"
    if padded := [name for name in known if re.fullmatch(r"0[0-9]+", name)]:
        form += f"; store it as text, so that {quoted(padded[0])} keeps its zero"
    if "None" in known and known["None"] != known.get(""):
        form += "; 'None' is a category, and no missing cell"
    if for_sql and null_is_ambiguous(given):
        form += ", so write a missing one as ''"
    return form


def _number_form(unit: str, decimal_mark: str) -> str:
    if unit == "%":
        return "a number, such as 0.05 for 5%"
    if unit in CLOCKS:
        return f"a number, such as 1.5 for {unit.replace('0:00', '1:30', 1)}"
    if not unit and decimal_mark == ".":
        return "a number"
    written = "1,234.5" if decimal_mark == "." else "1.234,5"
    comes_first = decimal_mark == "." and unit in ("$", "£", "€", "¥")
    written = unit + written if comes_first else f"{written} {unit}".rstrip()
    return f"a number, such as 1234.5 for {written}"

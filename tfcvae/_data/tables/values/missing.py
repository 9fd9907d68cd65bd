"""The spellings of a missing cell."""

# Missing in a column of any kind but text. Case counts: "Na" is sodium.
MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"}
    | {"NULL", "null", "Null", "(null)", "\\N", "#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!"}
    | {"#REF!", "#NUM!", "#NAME?"}
)

# Missing among numbers and dates, in any case. Among categories they may be real answers.
MISSING_NUMBER = frozenset(
    {spelling.lower() for spelling in MISSING}
    | {"none", "nil", "missing", "unknown", "(blank)", "n.d.", "-", "--", "---", "–", "—", "."}
)

"""These are the spellings of a missing cell."""

# These are missing in a column of any type but text. Case counts: "Na" is sodium.
MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"}
    | {"NULL", "null", "Null", "(null)", "\\N", "#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!"}
    | {"#REF!", "#NUM!", "#NAME?"}
)

# These are missing among numbers and dates, in upper or lower case. Among categories they may be
# real answers.
MISSING_NUMBER = frozenset(
    {spelling.lower() for spelling in MISSING}
    | {"none", "nil", "missing", "unknown", "(blank)", "n.d.", "-", "--", "---", "–", "—", "."}
)

"""Each source of data has a module here, with two functions.

`claims(source)` says whether the module reads the source. `read(source, options, to)` returns a
`Data`. Where `to` is given, that has rows only in `train`, in the form that `to` describes. A
module that can read a little at a time also has `batches(source, options, to)`, which yields the
same rows, each batch with the share read so far. A module whose rows suit only one modality names
it in `MODALITY`.

A source is a `Path` or an object in memory, and `load.py` puts its name in front of every error.
With `--images`, `photo_tables` reads what `tables` claims.
"""

# The first that claims a source reads it.
SOURCES = (
    "memory",
    "digits",
    "npz",
    "idx",
    "images",
    "tables",
    "tfds",
)

"""The sources, each a module with two functions.

`claims(source)` says whether the source is of its sort. `read(source, options, to)` returns a
`Data`. Where `to` is given, that has one part, in `train`, in the form that `to` describes.
One that can be read a little at a time also has `batches(source, options, to)`, which yields the
same rows, each batch with the share of them that has come.
One whose rows suit only one kind of model names that in `MODALITY`.
A source is a `Path` or an object in memory; `load.py` puts its name in front of every error.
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

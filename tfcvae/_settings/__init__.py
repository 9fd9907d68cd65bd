"""This package holds recipes and defaults. It imports no library, so that `--help` is quick."""

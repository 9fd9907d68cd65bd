"""This package reads sources of data, and fits the schema that turns their rows into a tensor."""

import lazy_loader

# The stub's names load on first use, so that `--help` reads the options without NumPy or pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

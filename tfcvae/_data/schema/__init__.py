"""This package turns raw rows into the model's tensor."""

from tfcvae._old_names import classes_of

# Older pickles name a module that had this package's name.
__getattr__ = classes_of(__name__)

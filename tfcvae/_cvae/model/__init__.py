"""This package holds the C+VAE's layers and its maths."""

from tfcvae._old_names import classes_of

__getattr__ = classes_of(__name__)

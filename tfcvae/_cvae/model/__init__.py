"""The C+VAE's parts and its maths."""

from tfcvae._old_names import moved_from

__getattr__ = moved_from(__name__)

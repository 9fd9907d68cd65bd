"""The C+VAE in Keras. Importing any module here imports TensorFlow."""

from tfcvae import _old_names

_old_names.register()

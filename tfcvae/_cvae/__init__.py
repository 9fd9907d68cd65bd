"""This package is the C+VAE in Keras. Importing any module here imports TensorFlow."""

"""The C+VAE in Keras. Importing any module here imports TensorFlow."""

"""The package's Keras layers and models share this code. Each module imports TensorFlow."""

"""What all of the package's Keras layers and models share. Each module imports TensorFlow."""

"""Whole jobs as functions. Each imports TensorFlow only once its input has passed every check."""

"""The Python functions that explain a run, an estimator or a bare model."""

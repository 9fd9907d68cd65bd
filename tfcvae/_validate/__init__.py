"""This package has the metrics, intervals, checks, warnings, folds, groups and drift.

`docs/validation.md` has the methods.
Nothing is imported here, so that `check` loads without SciPy's statistics or scikit-learn.
"""

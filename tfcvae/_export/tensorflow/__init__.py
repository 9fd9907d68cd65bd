"""The SavedModel, and the graphs of a run's predictor."""

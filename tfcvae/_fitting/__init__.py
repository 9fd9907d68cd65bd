"""From rows and settings to a predictor: the choice of splits, its rivals, and folds."""

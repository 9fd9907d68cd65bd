"""From rows with an amount to its card: the choice of the loss, the baselines, and folds."""

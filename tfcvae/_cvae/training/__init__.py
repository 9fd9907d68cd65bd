"""From the arguments of `fit` to batches and refits, and training by a recipe."""

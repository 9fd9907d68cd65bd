"""Turn the arguments of `fit` into batches and refits, and train a model by a recipe."""

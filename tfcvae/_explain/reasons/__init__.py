"""Find what a prediction owes to each split, column, word or place."""

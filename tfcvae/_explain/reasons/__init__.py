"""What a prediction owes to each column, word or place."""

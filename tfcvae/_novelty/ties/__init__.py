"""What ties a table's columns together, as plain arrays. It knows nothing of the classifier."""

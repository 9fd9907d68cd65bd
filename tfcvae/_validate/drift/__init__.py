"""Compare new rows with the training rows."""

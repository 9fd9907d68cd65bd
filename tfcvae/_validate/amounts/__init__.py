"""Score and check the predictions of an amount."""

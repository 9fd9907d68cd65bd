"""Search for a small change of an input that gives it another class."""

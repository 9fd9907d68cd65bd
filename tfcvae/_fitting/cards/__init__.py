"""Fit a whole tree of cards, in one file for each kind of input."""

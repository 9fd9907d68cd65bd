"""Fitted cards over columns, words, parts or vectors, and the comparison of their totals."""

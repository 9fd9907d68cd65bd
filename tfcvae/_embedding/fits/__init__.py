"""This package holds the solvers behind a tree embedding's steps."""

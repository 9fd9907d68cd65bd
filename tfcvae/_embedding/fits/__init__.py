"""The solvers behind a tree embedding's steps."""

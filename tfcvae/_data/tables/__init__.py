"""This package reads a saved table in steps: its file, its grid, its cells, its columns' types."""

"""Recipes and every default. Only the standard library is imported here, so `--help` is quick."""

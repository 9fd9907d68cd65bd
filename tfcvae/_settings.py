"""Recipes and every default."""

"""Explain a tree embedding."""

"""Divide rows into training, validation and test rows, and check their labels."""

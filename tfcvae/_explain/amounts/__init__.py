"""Explain an amount: its exact points, what would bring it to another amount, and their checks."""

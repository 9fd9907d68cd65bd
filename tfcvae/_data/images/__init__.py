"""This package turns image files into the model's pixels, and holds the parts to look for."""

"""A run keeps some real photos and texts, to show beside its answers."""

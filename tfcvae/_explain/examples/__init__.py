"""The real photos and texts that a run keeps, to show beside its answers."""

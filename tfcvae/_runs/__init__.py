"""The run folder: write it, and open it."""

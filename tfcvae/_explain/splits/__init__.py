"""Find what a split means."""

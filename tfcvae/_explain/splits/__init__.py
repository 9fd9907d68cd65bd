"""What a split means."""

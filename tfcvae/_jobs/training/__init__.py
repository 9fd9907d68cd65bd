"""What `train` adds to a fitted model: its scores, its first page, and advice."""

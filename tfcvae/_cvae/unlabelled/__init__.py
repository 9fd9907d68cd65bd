"""What rows are trained toward where no label says."""

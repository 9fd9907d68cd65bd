"""Choose what rows are trained toward where they have no label."""

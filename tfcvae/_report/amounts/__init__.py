"""The page and the figures of an amount's scorecard."""

"""The pages that `explain --out` writes: of one row, and the review queue of many."""

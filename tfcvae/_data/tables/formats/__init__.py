"""Each format of table has a reader here, which turns its bytes into a grid of cells."""

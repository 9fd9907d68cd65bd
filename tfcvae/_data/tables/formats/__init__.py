"""A reader for each format of table, from its bytes to a grid of cells."""

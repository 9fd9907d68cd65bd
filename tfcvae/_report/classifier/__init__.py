"""A classifier's page, with one file for each kind of input."""

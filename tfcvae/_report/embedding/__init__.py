"""A tree embedding's page and figures."""

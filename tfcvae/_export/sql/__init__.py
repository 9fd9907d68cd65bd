"""A formula as one SQL query."""

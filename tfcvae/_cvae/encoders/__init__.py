"""This package holds the networks that encode an input and decode a code."""

"""This package holds trees as flat arrays, and the ways of growing them."""

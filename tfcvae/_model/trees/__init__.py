"""Trees as flat arrays, and the ways of growing them."""

"""Trees as flat NumPy arrays."""

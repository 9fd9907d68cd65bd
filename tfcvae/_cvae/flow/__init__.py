"""The decoder's second stage is a rectified flow, which redraws real images."""

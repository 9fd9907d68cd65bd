"""The C+VAE's parts and its maths."""

"""Both models as they predict, in NumPy: a tree of cards, and the C+VAE behind `Generator`."""

"""What answers for a fitted C+VAE: the protocol, its tree in NumPy, and a run's saved networks."""

"""The tree embedding is a neighbour-preserving map whose projection is a sparse oblique tree."""

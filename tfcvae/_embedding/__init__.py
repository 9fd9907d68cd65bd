"""The tree embedding: a neighbour-preserving map whose projection is a sparse oblique tree."""

"""How unlike the training data an input is, by named signs."""

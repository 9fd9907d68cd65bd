"""Paths, reasons, traversals and counterfactuals, as data. Nothing is drawn here."""

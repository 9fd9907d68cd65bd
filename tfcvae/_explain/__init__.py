"""Compute paths, reasons, traversals and counterfactuals, as data. Nothing is drawn here."""

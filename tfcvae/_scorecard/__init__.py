"""Fit cards to rows. `docs/scorecard-method.md` has the method."""

"""Fit cards to rows. `docs/method.md` outlines the method."""

"""Scorecards: one split's log odds as a sum of points. `docs/scorecard-method.md` has the method.

Nothing is imported here, so that `axes` and `card`, which score rows, load with NumPy alone.
"""

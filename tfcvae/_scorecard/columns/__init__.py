"""Fit a card over columns: a penalised regression whose terms the evidence chooses.

The model is a generalised linear one, with any of the losses in `_losses`. Each term has a few
slots (a number's knots, a category's values or a pair's grid), and a value in points at each slot.
The files share these symbols:

  - X is the design matrix, (rows, all slots): how much of each slot's points a row gets.
  - w holds the points at the slots, so Xw holds the rows' totals.
  - r holds the weighted residuals, and W is the diagonal of the loss's weighted curvatures. For a
    class with the label y and the predicted chance p, those are y − p and p(1 − p).
  - φ is the dispersion: the scale of an amount's noise, by which r and W are divided.
  - C = ∑ τₖKₖ is a term's prior covariance. Kₖ are its kernels, and τₖ their variances.
  - L is a square root of C, and v holds the same points as w in whitened coordinates: w = Lv.
  - λ is the information that the rows give about each direction of v.
  - Σ is the posterior covariance of v.

The evidence is the marginal likelihood. `docs/scorecard-method.md` describes the method.
"""

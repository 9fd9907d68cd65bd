"""Fit a card over columns: a penalised regression whose terms the evidence chooses.

The model is a logistic regression. Each term has a few slots (a number's knots, a category's values
or a pair's grid), and a value in points at each slot. The files share these symbols:

  - X is the design matrix, (rows, all slots): how much of each slot's points a row gets.
  - w holds the points at the slots, so Xw holds the rows' log odds.
  - y is 1 for a row of the class that the card speaks for, and p is the predicted chance of that.
  - r is the weighted residual y − p, and W is the diagonal of the weighted curvatures p(1 − p).
  - C = ∑ τₖKₖ is a term's prior covariance. Kₖ are its kernels, and τₖ their variances.
  - L is a square root of C, and v holds the same points as w in whitened coordinates: w = Lv.
  - λ is the information that the rows give about each direction of v.
  - Σ is the posterior covariance of v.

The evidence is the marginal likelihood. `docs/scorecard-method.md` describes the method.
"""

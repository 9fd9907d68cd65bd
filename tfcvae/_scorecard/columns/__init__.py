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

The evidence is the marginal likelihood.

Newton steps on w alternate with MacKay's update of each τ, whose ceiling keeps separable classes
finite. No step forms the whole Hessian. The approximate posterior gives the traces, the evidence
and the bands. It only preconditions conjugate gradients on all the rows, so the points themselves
don't rest on it. Weights are scaled to sum to (Σw)² / Σw², the number of equal rows that they are
worth, so their scale changes neither the evidence nor the bands.

The terms are chosen in these steps, on a sample of a large table's rows, and then fitted to all:

  1. Of twins, one goes in and the others wait. A column that is less alike follows its leader in,
     and gets only what the leader can't say.
  2. The other columns are fitted, or in a wide table the most promising.
  3. A few rounds try the waiting twins, the other columns, and the pairs of strong columns that
     promise most on the residuals.
  4. If all weak columns under one shared τ have more evidence than the best few, they all stay. A
     bound on the terms turns that off.
  5. Each side of a pair gets more knots while the evidence rises.
  6. Terms leave, the weakest first, while one adds too little evidence or there are too many.
     `thresholds` says how much is enough.

A monotone column's twins stay out unless they are monotone too, and a column whose effect runs
against its constraint comes out flat and is left out.

An amount's label is first put on a standard scale, so its units change nothing. With an exposure,
the card is fitted to each row's rate, weighted by its exposure.

With several classes, each card is fitted without class weights, whose logs are added to the bases
last. As weights of rows, those of a class with one row would leave only a handful of effective
rows. The cards are scaled on leave-one-out totals, since they are too sure of their own rows.
"""

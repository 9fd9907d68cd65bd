"""The tree embedding is a neighbour-preserving map whose projection is a sparse oblique tree.

The tree F minimises E(F(X)) + penalty(F), where rows and map are scaled to radius 1. It follows
Zharmagambetov and Carreira-Perpiñán (AISTATS 2022), in four steps:

  1. The free embedding minimises E(Z) with no tree. t-SNE takes openTSNE's optimiser and schedule,
     and the elastic embedding takes L-BFGS.
  2. A soft tree over the principal scores is trained by gradient descent, and a sparse hard tree
     imitates its routing (`soft_tree.fit_soft_tree`, `direct_fit.distil`). With `max_weights`,
     `thinning.thin` prunes the soft tree instead, and the later steps keep that bound.
  3. The direct fit takes tree steps toward Z until they gain little. This is the baseline.
  4. Each round of joint optimisation lowers E(Z) + μ‖Z − F(X) − β/2μ‖² over Z, takes a tree step
     toward Z − β/2μ, and updates β. The tree with the best penalised objective is kept.

The tree step is tree alternating optimisation. A leaf is a Lasso, and a split is an L1 logistic
regression on what each row would gain by each side. A node changes only if the step's objective
doesn't rise. The step's penalty falls as 1/μ, which keeps the whole objective fixed. Held constant,
as in the full paper, it shrinks the tree until the objective rises again. Step 2 and `ridge` go
beyond the paper too.

By the numbers on the authors' poster, the equations are these functions:

  - Equation 1, a tree's regression objective, is `tao.step_objective`.
  - Equation 2 is the objective's `evaluate` plus `Penalty.of_tree`.
  - Equations 3 and 4, the constrained problem and its penalised form, are
    `auxiliary.optimise_jointly`. Its two steps are `auxiliary.z_step` and `TAO.__call__`.
"""

"""Choose what rows are trained toward where they have no label.

The first fifth of the epochs uses the given labels alone. These steps come before each later epoch:

  1. Up to 10,000 rows become the nodes of a graph of nearest neighbours. Distance is measured in
     the code and in the input's principal components, whose weight falls to 0 as training goes on.
  2. Labels spread along that graph, and along one of the components alone, by Poisson learning
     (Calder, Cook, Thorpe and Slepčev, 2020). Each class's surest guesses train as labels: half of
     them at first, and nearly all in the end.
  3. For kinds and clusters, k-means first cuts each class into many pieces, and those with the most
     edges between them are joined until `max_leaves` are left. From then on, each row is trained
     toward the leaf that is commonest around it in the graph.

Scarce labelled rows are repeated within an epoch. Images that suit a warp get one, so that a guess
has to hold for changed copies. With under a tenth of the rows unlabelled, no classes are guessed.
Below 1,000 labels the validation rows are too few to choose an epoch, so the last one is kept.
"""

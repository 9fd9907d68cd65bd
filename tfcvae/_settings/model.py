"""The defaults of `CVAE` and `TreeRefit`, which are the paper's wherever it states one."""

LATENT_DIM = 50
WIDTH = 500
GAMMA = 1000.0
LAM = 0.1

MOST_LEAVES = 1000
MAX_DEPTH = 8
MIN_LEAF_SHARE = 0.02
EPOCHS_A_LEVEL = 15
EPOCHS_A_REFIT = 5
REFIT_ROWS = 10_000

TREE_METHODS = ("hierarchy", "cart")
TREE_LOSSES = ("log", "error", "robust")
PRIORS = ("mixture", "standard")
CLASS_MEANS = ("path", "all")
CONVOLUTIONAL = ("conv", "deep")
NETWORK_NAMES = ("dense", "dense3", "shallow", *CONVOLUTIONAL)
# Photos are read at this size for a pretrained backbone, unless they are smaller.
BACKBONE_IMAGE_SIZE = 224


def is_worth_guessing(unlabelled: int, rows: int) -> bool:
    """Whether so many rows are unlabelled that guessing their classes repays its time."""
    return 10 * unlabelled >= rows

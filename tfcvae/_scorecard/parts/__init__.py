"""Learn the parts of photos, and fit cards over them.

Patch features are centred and scaled to length 1, and a part is one such vector. k-means proposes
centres, and each class keeps those most present in it. Adam refines them on a softmax in which a
class's logit is the sum of its parts' presence. A part's points are a straight line in its
presence, through 0 at the average photo.
"""

from tfcvae._old_names import classes_of

# Older pickles name a module that had this package's name.
__getattr__ = classes_of(__name__)

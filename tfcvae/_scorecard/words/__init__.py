"""Fit cards over words and phrases.

Held-out texts choose the penalty, whether phrases help, and one factor that calibrates the
probabilities. The regression is then fitted on those texts too. A phrase never crosses punctuation.

A word or phrase with a digit is kept only if two different texts hold it, so that one customer's
account number stays out of the model. Copies of a text count once, whatever their case and
punctuation.

Beside other columns, each card weighs the words' log odds with a `(slope)` and an `(offset)`, which
are learned from texts that the words' fit didn't see.
"""

from tfcvae._old_names import classes_of

# Older pickles name a module that had this package's name.
__getattr__ = classes_of(__name__)

"""scikit-learn's interface to the classifiers."""

"""Fit cards as `train` does, with no run folder and no TensorFlow."""

from dataclasses import dataclass

import numpy as np

from tfcvae._fitting.fit import Fitted, fit
from tfcvae._fitting.preparation import Prepared, prepare


class NetworkWanted(Exception):
    """It stops a fit where a network would be trained."""


@dataclass(frozen=True)
class Job:
    prepared: Prepared
    fitted: Fitted

    @property
    def cards(self):
        return self.fitted.predictor.cards

    def decide(self, rows=None):
        rows = rows or self.prepared.partition.test
        return self.fitted.predictor.decide(self.fitted.schema.transform(rows.inputs, quiet=True))

    def error(self, rows=None):
        rows = rows or self.prepared.partition.test
        return np.mean(self.decide(rows).labels != self.fitted.schema.encode_labels(rows.labels))


def fitted_on(data, **chosen):
    def refuse(job):
        raise NetworkWanted

    prepared = prepare(data, chosen)
    return Job(prepared, fit(prepared, refuse))

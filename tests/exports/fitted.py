"""Scorecards with no run around them. Only this file of the exports' tests knows how they fit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tfcvae import load_data
from tfcvae._data import Schema, fit_schema, read_for
from tfcvae._export.formula import Formula
from tfcvae._export.onnx.model import as_onnx
from tfcvae._export.sql.query import as_sql
from tfcvae._fitting.cards.columns import fit_scorecards
from tfcvae._model.cards.card import Card
from tfcvae._model.cards.columns import Scorecards, probit_of_odds
from tfcvae._model.head import Head
from tfcvae._model.trees.calibration import UNCALIBRATED
from tfcvae._settings.scorecards import SplitSettings


@dataclass
class Fitted:
    schema: Schema
    cards: Scorecards
    head: Head

    @classmethod
    def to(cls, source, **options):
        data = load_data(source, **options)
        schema = fit_schema(data.train, data.kind, data.options)
        fit = fit_scorecards(schema, data.train, SplitSettings(), np.ones(len(schema.classes)))
        return cls(fit.schema, fit.scorecards, Head(fit.tree.named(schema.classes), UNCALIBRATED))

    @property
    def formula(self):
        return Formula.of(self.cards, self.head.tree, self.schema)

    def predict(self, source):
        x = self.schema.transform(read_for(self.schema, source).inputs, quiet=True)
        mean = np.float32(probit_of_odds(self.cards.log_odds(self.cards.positions(x))))
        posterior, classes = (mean, np.ones_like(mean)), np.array(self.schema.classes, object)
        answers = pd.DataFrame(self.head.probabilities(*posterior), columns="p_" + classes)
        return answers.assign(prediction=classes[self.head.labels(*posterior)])

    @property
    def sql(self):
        return as_sql(self.formula)

    @property
    def onnx(self):
        return as_onnx(self.formula)

    def with_cutoff(self, positive, probability):
        return replace(self, head=self.head.cut(positive, probability, np.ones(1)))

    def with_no_terms(self, base):
        """Every card gives `base` points to every row."""
        cards = tuple(Card(base, ()) for _ in self.cards.cards)
        return replace(self, cards=replace(self.cards, cards=cards))

    def strays(self, x):
        """How many rows reach a leaf whose class isn't the likeliest by the product of turns."""
        positions = self.cards.positions(self.schema.transform(x))
        mean = probit_of_odds(self.cards.log_odds(positions))
        likeliest = self.head.log_integral(mean, np.ones_like(mean)).argmax(axis=1)
        return (likeliest != self.head.tree.predict(mean)).sum()

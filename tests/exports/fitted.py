"""Scorecards with no run around them. Only this file of the exports' tests knows how they fit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tfcvae import load_data
from tfcvae._data import Schema, read_for
from tfcvae._export.formula import Formula
from tfcvae._export.onnx.model import as_onnx
from tfcvae._export.sql.query import as_sql
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._model.card_tree import CardTree
from tfcvae._model.cards.card import Card


@dataclass
class Fitted:
    schema: Schema
    predictor: CardTree

    @classmethod
    def to(cls, source, **options):
        job = prepare(load_data(source, **options), {"splits": "scorecard"}, test=0, validation=0)
        fitted = fit(job)
        return cls(fitted.schema, fitted.predictor)

    @property
    def formula(self):
        return Formula.of(self.predictor.cards, self.predictor.tree, self.schema)

    def decide(self, source):
        x = self.schema.transform(read_for(self.schema, source).inputs, quiet=True)
        return self.predictor.decide(x)

    def predict(self, source):
        decided, classes = self.decide(source), np.array(self.schema.classes, object)
        answers = pd.DataFrame(decided.probabilities, columns="p_" + classes)
        return answers.assign(prediction=classes[decided.labels])

    @property
    def sql(self):
        return as_sql(self.formula)

    @property
    def onnx(self):
        return as_onnx(self.formula)

    def with_cutoff(self, positive, probability):
        return replace(self, predictor=self.predictor.cut(positive, probability))

    def with_no_terms(self, *bases):
        """The cards give every row these totals, in turn."""
        old = self.predictor
        cards = tuple(Card(base, ()) for base in np.resize(bases, old.cards.count))
        new = CardTree(old.tree, replace(old.cards, cards=cards), old.row_shape)
        return replace(self, predictor=new)

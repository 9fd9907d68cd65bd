"""Add up texts with nothing but a run's scorecard.csv, in the slow and obvious way."""

import math
import re
from collections import Counter
from itertools import pairwise

import pandas as pd


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def terms_of(text):
    """Of plain English."""
    clauses = [re.findall("[a-z0-9]+", part) for part in re.split("[.,!?]", text.lower())]
    return Counter(t for words in clauses for t in (*words, *map(" ".join, pairwise(words))))


def totals(lines, text, prefix=""):
    """By class, or under "" for the one card of two classes."""
    lines = lines[lines["term"].str.startswith(prefix) & lines["points"].ne("")]
    lines = lines.assign(term=lines["term"].str.removeprefix(prefix)).query("term != '(threshold)'")
    idf = dict(lines.query("value != ''")[["term", "value"]].to_numpy())
    x = {t: (1 + math.log(n)) * float(idf[t]) for t, n in terms_of(text).items() if t in idf}
    length = math.hypot(*x.values())
    x = {term: weight / length for term, weight in x.items()} | {"(base)": 1}
    points = lines["points"].astype(float) * lines["term"].map(x).fillna(0)
    return points.groupby(lines.get("class", [""] * len(lines))).sum()

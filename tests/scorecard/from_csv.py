"""Classify rows with nothing but a run's scorecard.csv."""

import numpy as np
import pandas as pd


def shares(listed, cell):
    """How much of each listed value's points a cell gets."""
    if pd.isna(cell):
        return {"(missing)": 1}
    if isinstance(cell, str):
        return {cell: 1}
    knots = [value for value in dict.fromkeys(listed) if value != "(missing)"]
    if isinstance(cell, pd.Timestamp):
        at, cell = [pd.Timestamp(knot).timestamp() for knot in knots], cell.timestamp()
    else:
        at = [float(knot) for knot in knots]
    place = np.interp(cell, at, range(len(at)))
    return {knot: max(0, 1 - abs(place - i)) for i, knot in enumerate(knots)}


def classify(path, frame):
    card = pd.read_csv(path, dtype={"value": str, "value_2": str}, keep_default_na=False)
    splits = {
        split: {term: lines.to_dict("list") for term, lines in own.groupby("term")}
        for split, own in card.groupby("split")
    }
    for row in frame.to_dict("records"):
        kind, name = "split", "0"
        while kind == "split":
            terms = splits[int(name)]
            total = float(terms["(base)"]["points"][0])
            for term in terms.keys() - {"(base)", "(left)", "(right)", "(threshold)"}:
                lines, (first, *second) = terms[term], term.split(" × ")
                down = shares(lines["value"], row[first])
                across = shares(lines["value_2"], row[second[0]]) if second else {"": 1}
                for a, b, points in zip(
                    lines["value"], lines["value_2"], lines["points"], strict=True
                ):
                    total += down.get(a, 0) * across.get(b, 0) * float(points)
            child = terms[
                "(right)" if total > float(terms["(threshold)"]["points"][0]) else "(left)"
            ]
            kind, name = child["value_2"][0], child["value"][0]
        yield name

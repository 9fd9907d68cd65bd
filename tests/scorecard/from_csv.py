"""Classify rows with nothing but a run's scorecard.csv."""

import numpy as np
import pandas as pd


def shares(listed, cell):
    """How much of each listed value's points a cell gets."""
    if pd.isna(cell):
        return {"(missing)": 1}
    if isinstance(cell, str):
        return {cell: 1}
    read = (lambda each: pd.Timestamp(each).timestamp()) if hasattr(cell, "year") else float
    for value in listed:
        if value.startswith("(code ") and float(value[6:-1]) == cell:
            return {value: 1}
    knots = [value for value in dict.fromkeys(listed) if not value.startswith("(")]
    if len(knots) == 1 or knots[0].startswith("<"):  # Bins are "< 20", "[20, 35)" and ">= 35".
        starts = [read(knot.lstrip("[>= ").split(", ")[0]) for knot in knots[1:]]
        return {knots[np.searchsorted(starts, read(cell), "right")]: 1}
    place = np.interp(read(cell), [read(knot) for knot in knots], range(len(knots)))
    return {knot: max(0, 1 - abs(place - i)) for i, knot in enumerate(knots)}


def total(terms, row):
    found = float(terms["(base)"]["points"][0])
    for term in terms.keys() - {"(base)", "(left)", "(right)", "(threshold)"}:
        lines, (first, *second) = terms[term], term.split(" × ")
        down = shares(lines["value"], row[first])
        across = shares(lines["value_2"], row[second[0]]) if second else {"": 1}
        for a, b, points in zip(lines["value"], lines["value_2"], lines["points"], strict=True):
            found += down.get(a, 0) * across.get(b, 0) * float(points)
    return found


def classify(path, frame):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    by = "class" if "class" in table else "split"
    cards = {
        key: {term: lines.to_dict("list") for term, lines in own.groupby("term")}
        for key, own in table[table[by] != ""].groupby(by)
    }
    for row in frame.to_dict("records"):
        if by == "class":
            yield max(cards, key=lambda name: total(cards[name], row))
            continue
        terms = cards["0"]
        goes_right = total(terms, row) > float(terms["(threshold)"]["points"][0])
        yield terms["(right)" if goes_right else "(left)"]["value"][0]

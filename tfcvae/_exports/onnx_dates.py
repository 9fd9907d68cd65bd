"""ISO 8601 dates as days since 1970, in ONNX's operators."""

import numpy as np

from tfcvae._exports.onnx_graph import Graph

OPSET = 20  # the first with operators on strings
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?"


def days(graph: Graph, cells: str) -> str:
    """float64, or NaN for an empty cell. Any other spelling fails the call."""

    def parts(text: str, mark: str, count: int) -> list[str]:
        """Those that the text lacks are "0"."""
        split = graph("StringSplit", joined(text, f"{mark}0" * count), delimiter=mark)
        return [graph("Gather", split, np.int64(at), axis=1) for at in range(count)]

    def joined(text: str, tail: str) -> str:
        return graph("StringConcat", text, graph.text(tail))

    def total(texts: list[str], units: list[int]) -> str:
        values = [graph("Floor", graph.cast(each, np.float32)) for each in texts]
        return graph(
            "Sum", *(graph("Mul", v, np.float32(u)) for v, u in zip(values, units, strict=True))
        )

    def whole(value: str, divisor: int) -> str:
        return graph("Div", value, np.int64(divisor))

    is_blank = graph("RegexFullMatch", cells, pattern=r"\s*")
    is_date = graph("RegexFullMatch", cells, pattern=_ISO)
    stand_in = graph("Where", is_blank, graph.text("1970-01-01"), graph.text("not an ISO date"))
    year, month, rest, west = parts(graph("Where", is_date, cells, stand_in), "-", 4)
    rest, east = parts(parts(rest, "Z", 1)[0], "+", 2)
    rest, after_t = parts(rest, "T", 2)
    day, after_space = parts(rest, " ", 2)
    clocks = (after_t, 1), (after_space, 1), (west, 1), (east, -1)
    seconds = (total(parts(text, ":", 3), [3600 * s, 60 * s, s]) for text, s in clocks)

    year, month, day = (graph.cast(each, np.int64) for each in (year, month, day))
    # Years that start in March put the leap day last.
    year = graph("Sub", year, graph.cast(graph("Less", month, np.int64(3)), np.int64))
    month_starts = np.r_[0, (153 * ((np.arange(1, 13) + 9) % 12) + 2) // 5] - 719_469
    leap_days = graph("Add", graph("Sub", whole(year, 4), whole(year, 100)), whole(year, 400))
    before = graph("Add", graph("Mul", year, np.int64(365)), leap_days)
    count = graph("Add", before, graph("Add", graph("Gather", month_starts, month), day))
    share = graph("Div", graph.cast(graph("Sum", *seconds), np.float64), np.float64(86_400))
    found = graph("Add", graph.cast(count, np.float64), share)
    return graph("Where", is_blank, np.float64("nan"), found)

"""ISO 8601 dates as days since 1970, in ONNX's operators."""

import numpy as np

from tfcvae._data.tables.values.iso_dates import ISO_DATE, LEAP_DAY, PAST_MONTHS_END
from tfcvae._export.onnx.graph import GraphBuilder

_ZONE_WITHOUT_COLON = r".*[+-]\d{4}"


def days(graph: GraphBuilder, cells: str) -> str:
    """float64, or NaN for an empty cell. Another spelling, or no real day, fails the call."""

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

    def matches(pattern: str) -> str:
        return graph("RegexFullMatch", cells, pattern=pattern)

    def zone(text: str) -> str:
        """The seconds of 02, 02:00 or 0200."""
        fields = parts(text, ":", 3)
        digits = graph.cast(fields[0], np.int64)
        minutes = graph("Sub", digits, graph("Mul", whole(digits, 100), np.int64(40)))
        packed = graph.cast(graph("Mul", minutes, np.int64(60)), np.float32)
        return graph("Where", matches(_ZONE_WITHOUT_COLON), packed, total(fields, [3600, 60, 1]))

    # Splitting no strings gives no fields to take, so an empty cell is added, and dropped below.
    cells = graph("Concat", cells, np.array([""], object), axis=0)
    is_blank = matches(r"\s*")
    is_real = graph("Or", graph("Not", matches(PAST_MONTHS_END)), matches(LEAP_DAY))
    is_date = graph("And", matches(ISO_DATE), is_real)
    stand_in = graph("Where", is_blank, graph.text("1970-01-01"), graph.text("not an ISO date"))
    year, month, rest, west = parts(graph("Where", is_date, cells, stand_in), "-", 4)
    rest, east = parts(parts(rest, "Z", 1)[0], "+", 2)
    rest, after_t = parts(rest, "T", 2)
    day, after_space = parts(rest, " ", 2)
    clocks = [total(parts(text, ":", 3), [3600, 60, 1]) for text in (after_t, after_space)]
    seconds = [*clocks, zone(west), graph("Neg", zone(east))]

    year, month, day = (graph.cast(each, np.int64) for each in (year, month, day))
    # Years that start in March put the leap day last.
    year = graph("Sub", year, graph.cast(graph("Less", month, np.int64(3)), np.int64))
    month_starts = np.r_[0, (153 * ((np.arange(1, 13) + 9) % 12) + 2) // 5] - 719_469
    leap_days = graph("Add", graph("Sub", whole(year, 4), whole(year, 100)), whole(year, 400))
    before = graph("Add", graph("Mul", year, np.int64(365)), leap_days)
    count = graph("Add", before, graph("Add", graph("Gather", month_starts, month), day))
    share = graph("Div", graph.cast(graph("Sum", *seconds), np.float64), np.float64(86_400))
    found = graph("Add", graph.cast(count, np.float64), share)
    found = graph("Where", is_blank, np.float64("nan"), found)
    return graph("Slice", found, np.array([0]), np.array([-1]))

"""Spell amounts and their points for people, alike in the terminal and on a page."""

import math


def spelled_amount(value: float | None, digits: int = 4) -> str:
    """Give about so many significant digits, but never round away a whole number's."""
    if value is None or math.isnan(value):
        return "-"
    if value and not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    return f"{value:,.{0 if float(value).is_integer() else decimals}f}"


def spelled_points(points: float, *, multiplies: bool) -> str:
    """Give points in the label's units, or as the factor that they are under a log link."""
    if multiplies:
        return f"× {spelled_amount(math.exp(points), 3)}"
    return "+" * (points > 0) + spelled_amount(points)

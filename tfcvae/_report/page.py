"""What every page shares: escaped templates, inline pictures, and writing a file whole."""

import base64
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np
from markupsafe import Markup, escape
from PIL import Image

from tfcvae._drawing import in_our_style
from tfcvae._files import atomic_write, writing
from tfcvae._spelling import spelled_amount
from tfcvae._validate.variation import spelled_ranks
from tfcvae._version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tfcvae._model.trees.axis import Tree
    from tfcvae._validate.check import Check


@dataclass(frozen=True)
class Report:
    """A run's page. `figures` draws `(name, figure)` pairs, and is called only if wanted."""

    html: str
    figures: Callable[[], Iterable[tuple[str, "Figure"]]]
    checks: Sequence["Check"] = ()  # of the explanations, as measured for the page


def percent(share: float | None, digits: int = 1) -> str:
    """Spell a share, without rounding a near certainty up to a certainty."""
    if share is None or np.isnan(share):
        return "–"
    step = 10 ** -(digits + 2)
    return f">{1 - step:.{digits}%}" if 1 - step / 2 <= share < 1 else f"{share:z.{digits}%}"


def chance(probability: float | None) -> str:
    """Spell a confidence, which is never a certainty even where float32 rounds it to one."""
    return percent(probability and min(probability, 1 - 1e-9))


def sureness(confidence: float, name: str, tree: "Tree") -> str:
    """Say how sure a row's class `name` is. After a cut-off it need not be the likelier one."""
    if (cutoff := tree.cutoff) is None:
        return f"{chance(confidence)} sure"
    positive = tree.class_names[cutoff.positive]
    share, side = (confidence, "above") if name == positive else (1 - confidence, "below")
    level = f"{100 * cutoff.probability:.4g}%"
    return f"{chance(share)} chance of {positive}, {side} the cut-off of {level}"


def score(value: float | None, name: str) -> str:
    """Spell a share as a percentage, an amount in its units, and other scores to three places."""
    if value is None or name.endswith("error"):
        return percent(value, 2)
    if name in ("deviance_explained", "coverage"):
        return percent(value)
    return spelled_amount(value) if name in ("rmse", "mae") else f"{value:.3f}"


def size(points: float) -> str:
    """Spell a size in points, which for an amount may be of any order."""
    return f"{points:.2f}" if 0.01 <= points < 100 or not points else spelled_amount(points, 2)


def with_flags(text: str) -> Markup:
    """Set flags, and commands between backticks, as code, in which a line doesn't break."""
    pattern, escaped = r"`(tfcvae [^`]+)`|(?<![\w-])--[a-z][a-z-]*", str(escape(text))
    return Markup(re.sub(pattern, lambda found: f"<code>{found[1] or found[0]}</code>", escaped))


def picture_uri(pixels: np.ndarray, *, lossy: bool = False) -> str:
    """Make a `data:` address for grey or colour pixels, which are uint8 or run from 0 to 1."""
    if pixels.dtype != np.uint8:
        pixels = np.round(255 * pixels.clip(0, 1)).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    stream, kind = io.BytesIO(), "jpeg" if lossy else "png"
    image.save(stream, kind, quality=88, subsampling=0, compress_level=3)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tfcvae._report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    percent=percent, chance=chance, score=score, picture=picture_uri, thousands="{:,.0f}".format
)
_TEMPLATES.filters.update(
    with_flags=with_flags, amount=spelled_amount, size=size, ranks=spelled_ranks
)
_TEMPLATES.tests["mistaken"] = lambda shown: shown.label not in (None, shown.prediction)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.globals.update(version=__version__, no_rows=False)


def render(template: str, **context: object) -> str:
    return _TEMPLATES.get_template(template).render(context)


def write_page(path: Path, html: str) -> None:
    with writing(path), atomic_write(path) as stream:
        stream.write(html.encode(errors="backslashreplace"))


def save_figure(path: Path, draw: Callable[[], "Figure"]) -> None:
    """Write the figure in the form that the name's ending asks for."""
    with in_our_style():
        _save(draw(), path)


def save_figures(folder: Path, figures: Iterable[tuple[str, "Figure"]]) -> None:
    """Write `NAME.svg` and `NAME.png` for each. Pass a generator, so that it draws in our style."""
    with in_our_style(), writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, figure in figures:
            for form in ("svg", "png"):
                _save(figure, folder / f"{name}.{form}")


def _save(figure: "Figure", path: Path) -> None:
    with writing(path), atomic_write(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=150)

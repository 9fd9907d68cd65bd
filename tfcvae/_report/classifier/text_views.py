"""One text as its page shows it: in pieces that are coloured by their points, or struck out."""

from collections.abc import Iterable
from dataclasses import dataclass

from tfcvae._explain.modalities.prose import ProseExplainer
from tfcvae._explain.reasons.word_points import word_points
from tfcvae._explain.results import Counterfactual, Explanation

_LETTERS, _TERMS, _CONTEXT = 20_000, 8, 60
_LEAST_SCALE = 0.5  # so that words which barely count stay pale

Piece = tuple[str, float | None]  # with its points, if it has any


@dataclass(frozen=True, kw_only=True)
class TextView:
    """With a `rival`, the points are exact, and `base`, `terms` and `rest` add up to `total`.

    Otherwise a word's points are how far the log odds, `total`, fall without it.
    """

    pieces: list[Piece]
    unread: str  # what the model cut off
    left_out: int  # letters that the page has no room for
    scale: float  # the points of the deepest colour
    terms: list[tuple[str, int, float]]  # the heaviest, either way, with their counts
    rest: list[float]
    total: float
    base: float = 0.0
    rival: str | None = None
    unmeasured: int = 0
    struck: list[tuple[str, bool]]  # the counterfactual, with whether each piece is deleted


def text_view(explainer: ProseExplainer, explained: Explanation) -> TextView:
    text, classes = explained.input[explainer.column.name], explainer.schema.classes
    label, wording = classes.index(explained.prediction), explainer.wording(text)
    if cards := explainer.word_cards:
        # The points are against the class that the counterfactual is about: a mistake's label.
        changed = explained.counterfactual
        wanted = changed.target if changed else explained.label
        other = classes.index(wanted) if wanted in classes and wanted != classes[label] else None
        found = word_points(cards, explainer.column, text, label, other)
        tokens, terms, total = found.tokens, found.terms, found.total
        base, rival, unmeasured = found.base, classes[found.rival], 0
    else:
        effects = explainer.effects(wording, label)
        falls, total, base, rival = effects.words, effects.odds, 0.0, None
        tokens = [
            (start, stop, falls[word]) for start, stop, word in wording.spans if word in falls
        ]
        terms = [(word, len(wording.places[word]), fall) for word, fall in falls.items()]
        unmeasured = len(wording.places) - len(falls)
    terms = sorted(terms, key=lambda term: -abs(term[2]))
    read = min(explainer.letters_read(text), _LETTERS)
    return TextView(
        pieces=_pieces(text[:read], (token for token in tokens if token[1] <= read)),
        unread=text[read:_LETTERS],
        left_out=max(len(text) - _LETTERS, 0),
        scale=max([_LEAST_SCALE, *(abs(points) for *_, points in tokens)]),
        terms=sorted(terms[:_TERMS], key=lambda term: -term[2]),
        rest=[points for *_, points in terms[_TERMS:]],
        total=total,
        base=base,
        rival=rival,
        unmeasured=unmeasured,
        struck=_struck(explainer, text, explained.counterfactual),
    )


def _pieces(text: str, tokens: Iterable[tuple[int, int, float]]) -> list[Piece]:
    pieces: list[Piece] = []
    done = 0
    for start, stop, points in tokens:
        if points:
            pieces += [(text[done:start], None), (text[start:stop], points)]
            done = stop
    return [*pieces, (text[done:], None)]


def _struck(
    explainer: ProseExplainer, text: str, changed: Counterfactual | None
) -> list[tuple[str, bool]]:
    """Long stretches between deletions lose their middles."""
    if not (changed and changed.changes):
        return []
    removed, spans = set(changed.changes[0].removed), explainer.wording(text).spans
    pieces = _pieces(text, ((start, stop, 1.0) for start, stop, word in spans if word in removed))
    return [(_shortened(piece), points is not None) for piece, points in pieces]


def _shortened(piece: str) -> str:
    if len(piece) <= 3 * _CONTEXT:
        return piece
    start, end = piece[:_CONTEXT], piece[-_CONTEXT:]
    return f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"

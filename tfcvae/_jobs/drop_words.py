"""`--drop-terms` for words. They leave the vocabulary, so a text's length ignores them too."""

from collections.abc import Sequence
from dataclasses import replace

from tfcvae._jobs.choice import Choice, Contest
from tfcvae._jobs.preparation import Prepared
from tfcvae._jobs.word_splits import choose_words


def without_words(job: Prepared, dropped: Sequence[str]) -> Prepared:
    """Of text alone, fitted anew. A word takes its phrases with it."""
    contest = Contest(job.schema, job.parts, job.settings, job.class_weights, job.baselines, True)
    fitted = choose_words(contest, dropped).fitted
    assert fitted is not None
    return replace(job, schema=fitted.schema, choice=Choice("scorecard", fitted=fitted))


def with_their_columns(job: Prepared, terms: Sequence[str]) -> list[str]:
    """In a table, a word by itself means that word in each text column, as "review: awful"."""
    names = {column.name for column in job.schema.columns}
    texts, found = job.schema.text_columns, []
    for term in terms:
        own = [f"{text.name}: {term}" for text in texts if term in text.vocabulary]
        found += [term] if term in names or not own else own
    return list(dict.fromkeys(found))

"""`explain` for a run of classes or of an amount."""

import argparse
import sys
from dataclasses import fields
from functools import cache, partial

from tfcvae._cli.amounts import amount_as_text
from tfcvae._cli.explain_classifier import as_text
from tfcvae._cli.printing import has_network, print_json
from tfcvae._data import Rows
from tfcvae._data.rows import concatenated
from tfcvae._errors import notice, printable
from tfcvae._jobs.explain import Question, inquire
from tfcvae._jobs.explaining.output import check_output, write_output
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.check import checks_of


def explain(
    run: StoredClassifier | StoredRegressor,
    arguments: argparse.Namespace,
    options: dict[str, object],
) -> None:
    question = Question(**{each.name: getattr(arguments, each.name) for each in fields(Question)})
    source, out = arguments.data, arguments.out
    if out:
        check_output(out, run, source, question)
    rows = _own_rows(run) if source is None else run.read(source, **options)
    inquiry, name = inquire(run, rows, question), source or run.record["data"]["name"]

    @cache
    def as_json() -> dict[str, object]:
        """A queue explains only some rows in full, so this waits until it is asked for."""
        each = [explanation.to_json() for explanation in inquiry.explained]
        head = {"run": str(run.folder), "data": name, "checks": checks_of(run.record)}
        return head | ({"explanations": each} if question.is_of_many else each[0])

    if out:
        write_output(out, inquiry, name, options, as_json)
    if arguments.json:
        print_json(as_json())
    elif not (out and question.is_of_many):
        if isinstance(run, StoredRegressor):
            texts = map(amount_as_text, inquiry.explained)
        else:
            spell = partial(as_text, tree=run.tree, of_network=has_network(run))
            texts = map(spell, inquiry.explained)
        print("\n\n\n".join(texts) or "No row is predicted as that class.")
    if out:
        print(f"Wrote {printable(out)}", file=sys.stderr)


def _own_rows(run: StoredClassifier | StoredRegressor) -> Rows:
    """These are the rows that the run's page shows, so that its positions are `--index`'s."""
    partition = run.own_parts()
    if len(partition.test):
        return partition.test
    notice("This run has no test rows, so these are its training rows. For others, give --data.")
    if isinstance(run, StoredRegressor):
        return partition.train
    return concatenated(partition.train, partition.validation)

"""What the data and the flags allow the splits to test."""

from collections.abc import Mapping

from tfcvae._data import Partition, Schema
from tfcvae._data.names import quoted
from tfcvae._errors import InputError
from tfcvae._settings import scorecards as asks
from tfcvae._settings.fields import values_in

# Over a sentence model's vectors, the splits are linear totals, which no flag asks for.
LINEAR = "linear"


def allowed_splits(
    schema: Schema, partition: Partition, chosen: Mapping[str, object]
) -> tuple[str, str]:
    """One of the choices of `--splits`, or `LINEAR`, and a sentence where a flag has settled it."""
    settings, classes = values_in(chosen, asks.SplitSettings), len(schema.classes)
    if settings.word_vectors is not None and not schema.text_columns:
        raise InputError(
            "--word-vectors needs text, and no column was read as that. Name one with --text."
        )
    if settings.most_bins:
        check_points_card(schema, "--bins" if settings.bins else "--scale")
    obstacle = "clusters" if schema.clusters else schema.scorecard_obstacle(partition.train.inputs)
    against = ["--splits network"] * (settings.splits == "network")
    against += asks.ruling_out_scorecards(chosen, classes)
    for_network = asks.asking_for_a_network(chosen)
    if for_cards := asks.asking_for_scorecards(chosen):
        _check_allowed(for_cards[0], obstacle, against + for_network * (settings.splits == "auto"))
        return "scorecard", ""
    flags = against + for_network + ["--max-leaves"] * asks.asks_for_kinds(chosen, classes)
    if schema.is_embedded and not (flags or schema.clusters):
        return LINEAR, ""
    if obstacle or settings.splits == "network":
        return "network", ""
    return ("network", f"Splits test a network, because of {flags[0]}.") if flags else ("auto", "")


def check_points_card(schema: Schema, flag: str) -> None:
    """Refuse data that can't have a points card."""
    if not (schema.has_columns and schema.columns):
        raise InputError(f"{flag} makes a points card, which needs a table with named columns.")
    if texts := schema.text_columns:
        raise InputError(
            f"{flag} makes a points card, which can't hold free text such as "
            f"{quoted(texts[0].name)}. Leave that column out with --drop."
        )
    if len(schema.classes) != 2:
        raise InputError(
            f"{flag} makes a points card, which scores the risk of one of two classes, and there "
            f"are {len(schema.classes)}. Merge the others into one."
        )


def _check_allowed(asking: str, obstacle: str, against: list[str]) -> None:
    if obstacle:
        raise InputError(
            f"{asking} needs a labelled table, text, a dense 2-D array, or photos with a "
            f"pretrained --encoder, and not {obstacle}."
        )
    if against:
        raise InputError(
            f"{asking} is for scorecards, and {against[0]} for a network. Leave one out."
        )

"""Write the files that hold a classifier into a run's folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tfcvae._data import Schema, write_csv
from tfcvae._model import points_card, tables
from tfcvae._model.predictor import Predictor
from tfcvae._model.saved import save_predictor
from tfcvae._novelty.ranking import Novelty
from tfcvae._runs.folder import write_json

SERVING = "serving"


def write_classifier(
    folder: Path,
    predictor: Predictor,
    schema: Schema,
    history: Sequence[dict[str, float]],
    *,
    serving: bool,
) -> None:
    """Write all but `run.json`, the report, and the reference, which must be there already.

    For a tree of cards, only `serving` starts TensorFlow.
    """
    write_json(folder / "schema.json", schema.to_json())
    if (model := predictor.in_keras()) is not None:
        from tfcvae._cvae.litert import export_or_fall_back
        from tfcvae._cvae.predictor import KerasPredictor

        pd.DataFrame(history).to_csv(folder / "history.csv", index=False, float_format="%.6g")
        model.save(folder / "model.keras")
        export_or_fall_back(KerasPredictor(model, predictor.cards), folder)
    else:
        save_predictor(folder, predictor)
    if cards := predictor.scorecards:
        write_csv(tables.scorecard_table(cards, predictor.tree, schema), folder / tables.FILE)
    if binned := points_card.points_card_of(predictor):
        table = tables.worded(points_card.card_table(binned, schema), schema, "column")
        write_csv(table, folder / points_card.FILE)
    schema.save_extractor(folder)
    if serving:
        write_saved_model(folder / SERVING / "1", predictor, schema, Novelty.load(folder))


def write_saved_model(folder: Path, predictor: Predictor, schema: Schema, novelty: Novelty) -> None:
    from tfcvae._export.tensorflow.novelty import novelty_output
    from tfcvae._export.tensorflow.saved_model import export_saved_model

    outputs = [novelty_output(schema, novelty)]
    export_saved_model(predictor.in_keras(), folder, schema, predictor=predictor, outputs=outputs)

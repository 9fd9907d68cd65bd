"""Export time by a table's width, on an idle machine: `python -m benchmarks.wide_export`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.record import save, sized
from tfcvae import load_data
from tfcvae._export.tensorflow.saved_model import export_saved_model
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare

ROWS, WIDTHS = 200, sized((200, 2_000), (10,))


def mixed_table(width: int) -> pd.DataFrame:
    """Of every five columns, three are numbers, one a category and one a date."""
    random, columns = np.random.default_rng(0), {}
    for i in range(width):
        if i % 5 == 3:
            columns[f"category_{i}"] = random.choice(["red", "green", "blue", "grey"], ROWS)
        elif i % 5 == 4:
            columns[f"date_{i}"] = random.integers(15_000, 20_000, ROWS).astype("datetime64[D]")
        else:
            columns[f"number_{i}"] = random.normal(size=ROWS)
    return pd.DataFrame(columns)


def export_cost(width: int) -> dict[str, float]:
    table = mixed_table(width)
    data = load_data(table.assign(y=table["number_0"] > 0), label="y")
    fitted = fit(prepare(data, {"splits": "scorecard"}))
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        export_saved_model(None, Path(folder), fitted.schema, predictor=fitted.predictor)
        return {
            "wall_seconds": round(time.perf_counter() - wall, 2),
            "cpu_seconds": round(time.process_time() - cpu, 2),
            "graph_mb": round((Path(folder) / "saved_model.pb").stat().st_size / 1e6, 2),
        }


if __name__ == "__main__":
    export_cost(5)  # A process's first export is slower, which would flatter the ratio.
    for width in WIDTHS:
        save("wide_export", f"{width} columns", export_cost(width))

import numpy as np
import pandas as pd
import pytest

from tfcvae._data import fit_schema


@pytest.fixture
def customers():
    """A clean table with a column of every kind."""
    random, count = np.random.default_rng(0), 40
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{1000 + 7 * i}" for i in range(count)],
            "amount": random.normal(2000, 3000, count).round(2),
            "visits": random.integers(0, 5000, count),
            "city": random.choice(["Zürich", "São Paulo", "New York, NY"], count),
            "joined": np.datetime64("2023-01-01") + random.integers(0, 700, count),
            "member": random.random(count) < 0.5,
            "status": random.choice(["kept", "lost"], count),
        }
    )
    frame.loc[[3, 9], "amount"] = np.nan
    frame.loc[5, "city"] = None
    frame.loc[7, "joined"] = pd.NaT
    return frame


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def schema_of():
    return lambda data, **options: fit_schema(data.train, data.kind, data.options, **options)

"""Small made-up data of each kind, with classes that a tiny network can learn."""

import numpy as np
import pandas as pd

TINY = {
    "epochs": 5,
    "width": 32,
    "latent_dim": 6,
    "batch_size": 32,
    "learning_rate": 0.01,
    "xla": False,
}
TINY_FLAGS = "--epochs 3 --width 32 --latent-dim 6 --learning-rate 0.01 --no-xla".split()  # noqa: SIM905


def bars(rows=300, classes=3, seed=0):
    """8 by 8 uint8 images, each class with a bright bar in its own place."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    x = random.integers(0, 60, (rows, 8, 8, 1), np.uint8)
    x[np.arange(rows), 2 * y + 1, 1:7] = random.integers(180, 256, (rows, 6, 1))
    return x, y


def blobs(rows=300, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    x = random.normal(size=(rows, 5)) + 5 * np.eye(5)[y]
    return (100 + 20 * x).astype(np.float32), y


def applications(rows=400, seed=0):
    """Every kind of column. `outcome` follows from `income` and `class`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "ref": [f"A-{number:05d}" for number in random.permutation(rows)],
            "income": random.integers(10, 100, rows) * 1000,
            "debt ratio": random.random(rows).round(3),
            "class": random.choice(["first", "second", "third"], rows),
            "city": random.choice(["Zürich", "Besançon", "Łódź"], rows),
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(900, size=rows), "D"),
        }
    )
    poor = np.where(frame["class"] == "first", "referred", "declined")
    frame["outcome"] = np.where(frame["income"] > 60_000, "approved", poor)
    frame.loc[random.random(rows) < 0.1, "debt ratio"] = np.nan
    frame.loc[random.random(rows) < 0.1, "city"] = None
    return frame


def risks(rows=3000, seed=0):
    """`status` is "bad" by a curve of each column, and by `plan` and `age` together."""
    random = np.random.default_rng(seed)
    days = random.integers(1500, size=rows)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "debt": random.lognormal(8, 1, rows).round(2),
            "plan": random.choice(["basic", "plus", "<b>gold</b>"], rows),
            "shop": [f"shop {n}" for n in np.minimum(random.zipf(1.1, rows), 400)],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "noise": random.random(rows).round(3),
        }
    )
    odds = np.log(frame["debt"]) - 9.5 + np.sin(days / 250) + 1.5 * (frame["shop"] == "shop 1")
    odds += np.where(frame["plan"] == "basic", 1, -1) * (frame["age"] - 49) / 15
    frame["status"] = np.where(random.logistic(size=rows) < odds, "bad", "good")
    frame.loc[random.random(rows) < 0.05, "debt"] = np.nan
    frame.loc[random.random(rows) < 0.05, "plan"] = None
    return frame


def messages(rows=300, seed=0):
    random = np.random.default_rng(seed)
    topics = {
        "food": ["café", "Crème", "soup", "bread", "ΕΛΙΈΣ", "cheese"],
        "sport": ["goal", "match", "Équipe", "coach", "мяч", "league"],
        "space": ["orbit", "rocket", "moon", "ग्रह", "comet", "launch"],
    }
    filler = ["the", "a", "today", "very", "we", "saw", "and", "then", "new", "good"]
    labels = random.choice(list(topics), rows)
    words = ([*random.choice(topics[label], 4), *random.choice(filler, 8)] for label in labels)
    texts = [" ".join(random.permutation(each)) + "." for each in words]
    return pd.DataFrame({"text": texts, "topic": labels})


def write_sources(folder):
    for name, (x, y) in {"images": bars(), "features": blobs()}.items():
        np.savez(folder / f"{name}.npz", x=x, y=y)
    applications().to_csv(folder / "table.csv", index=False)
    risks().to_csv(folder / "risks.csv", index=False)
    messages().to_csv(folder / "text.csv", index=False)
    return {
        "images": (folder / "images.npz", {}),
        "features": (folder / "features.npz", {}),
        "table": (folder / "table.csv", {"label": "outcome"}),
        "risks": (folder / "risks.csv", {"label": "status"}),
        "text": (folder / "text.csv", {"label": "topic"}),
    }


# Three copies of a row are more evidence than one row that stands for three.
WEIGHTS_ARE_NO_COPIES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "the evidence goes by the effective rows"
    for kind in ("dense", "sparse")
}

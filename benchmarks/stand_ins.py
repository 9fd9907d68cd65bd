"""Small generated data sets, with the names and layouts of the real ones, for tiny runs."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from tests.samples import messages
from tests.tiny_bert import write_bert

Random = np.random.Generator
ADD_ONS = (
    *("OnlineSecurity", "OnlineBackup", "DeviceProtection"),
    *("TechSupport", "StreamingTV", "StreamingMovies"),
)
SPOT_COLOURS = {"healthy": None, "rust": "orange", "miner": "saddlebrown", "phoma": "black"}


def write_stand_ins(folder: Path) -> None:
    random = np.random.default_rng(0)
    _write_tables(folder / "tables", random)
    _write_texts(folder)
    _write_idx(folder / "mnist", random, upright=False)
    _write_idx(folder / "fashion-mnist", random, upright=True)
    _write_photos(folder / "cifar10-small", random)
    _write_leaves(folder / "coffee-leaves", random)


def _write_tables(folder: Path, random: Random) -> None:
    folder.mkdir(parents=True)
    _clusters(random, 300, "class", ["A", "B", "C"]).to_csv(folder / "letter.csv")
    tables = {
        "satimage.csv.gz": _clusters(random, 300, "classes", ["grey soil", "red soil", "crop"]),
        "penguins.csv": _clusters(random, 150, "species", ["Adelie", "Chinstrap", "Gentoo"]),
        "adult-train.csv.gz": _adult(random, 500),
        "adult-test.csv.gz": _adult(random, 150),
        "credit-default.csv.gz": _credit(random, 600),
        "telco-churn.csv.gz": _telco(random, 800),
        **_amounts(np.random.default_rng(1), 400),
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)


def _clusters(random: Random, rows: int, label: str, classes: list[str]) -> pd.DataFrame:
    y = random.integers(len(classes), size=rows)
    x = random.normal(size=(rows, 5)) + 3 * np.eye(5)[y]
    return pd.DataFrame(x.round(2)).add_prefix("d").assign(**{label: np.array(classes)[y]})


def _drawn(random: Random, log_odds: pd.Series, no: object, yes: object) -> np.ndarray:
    return np.where(random.logistic(size=len(log_odds)) < log_odds, yes, no)


def _amounts(random: Random, rows: int) -> dict[str, pd.DataFrame]:
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(2)).add_prefix("d")
    mean, years = np.exp(frame["d0"] / 2), random.uniform(0.2, 1, rows).round(2)
    size, claims = (50 * mean + random.uniform(0, 5, rows)).round(1), random.poisson(mean * years)
    labels = {
        "california": {"median_house_value": size},
        "bike-hourly": {"cnt": random.poisson(50 * mean)},
        "concrete": {"compressive_strength": size},
        "magic": {"class": np.where(claims, "g", "h")},
        "electricity": {"class": np.where(claims, "UP", "DOWN")},
        "swedish-motorcycle": {"antskad": claims, "duration": years},
        "datacar": {"numclaims": claims, "exposure": years},
    }
    return {f"{name}.csv.gz": frame.assign(**own) for name, own in labels.items()}


def _adult(random: Random, rows: int) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "education": random.choice(["Bachelors", "HS-grad", "Masters"], rows),
            "race": random.choice(["Black", "Other", "White"], rows),
            "sex": random.choice(["Female", "Male"], rows),
            "hours_per_week": random.integers(10, 70, rows),
        }
    )
    odds = (frame["hours_per_week"] - 45) / 5 + 2 * (frame["education"] == "Masters") - 1
    return frame.assign(income=_drawn(random, odds, "<=50K", ">50K"))


def _credit(random: Random, rows: int) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "LIMIT_BAL": 10_000 * random.integers(1, 50, rows),
            "AGE": random.integers(21, 70, rows),
            "PAY_0": random.integers(-2, 5, rows),
            "BILL_AMT1": random.integers(5_000, 90_000, rows),
        }
    )
    odds = frame["PAY_0"] - frame["LIMIT_BAL"] / 100_000
    return frame.assign(**{"default.payment.next.month": _drawn(random, odds, 0, 1)})


def _telco(random: Random, rows: int) -> pd.DataFrame:
    """As in the real table, add-ons need an internet service, and the charges add up."""
    service = random.choice(["DSL", "Fiber optic", "No"], rows)
    frame = pd.DataFrame({"tenure": random.integers(1, 72, rows), "InternetService": service})
    for name in ADD_ONS:
        taken = random.choice(["No", "Yes"], rows)
        frame[name] = np.where(service == "No", "No internet service", taken)
    frame["Contract"] = random.choice(["Month-to-month", "One year", "Two year"], rows)
    frame["MonthlyCharges"] = monthly = random.uniform(20, 110, rows).round(2)
    frame["TotalCharges"] = (frame["tenure"] * monthly * random.uniform(0.97, 1.03, rows)).round(2)
    ways = np.array(["Mailed check", "Credit card (automatic)", "Electronic check"])
    frame["PaymentMethod"] = ways[np.digitize(random.normal(monthly, 15), [50, 80])]
    odds = 3 * (frame["Contract"] == "Month-to-month") - frame["tenure"] / 15
    frame.insert(0, "customerID", [f"{number:04}-CUST" for number in range(rows)])
    return frame.assign(Churn=_drawn(random, odds, "No", "Yes"))


def _write_texts(folder: Path) -> None:
    """banking77's words are newsgroups6's in reverse, so that each is strange to the other."""
    words: set[str] = set()
    for name, label, step in (("newsgroups6", "label", 1), ("banking77", "category", -1)):
        (folder / name).mkdir()
        for seed, (file, rows) in enumerate({"train": 300, "test": 90}.items()):
            frame = messages(rows, seed).rename(columns={"topic": label})
            frame["text"] = frame["text"].str.rstrip(".").str[::step]
            frame.to_csv(folder / name / f"{file}.csv.gz", index=False)
            words.update(" ".join(frame["text"]).lower().split())
    write_bert(folder / "bert", sorted(words))


def _bars(random: Random, count: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Grey images of 28 by 28, in which each class has a bright bar at its own height."""
    y = random.permutation(np.arange(count) % classes).astype(np.uint8)
    x = random.integers(0, 40, (count, 28, 28), np.uint8)
    for image, label in zip(x, y.tolist(), strict=True):
        image[2 + 8 * label : 8 + 8 * label, 4:24] = random.integers(180, 256)
    return x, y


def _write_idx(folder: Path, random: Random, *, upright: bool) -> None:
    folder.mkdir()
    for name, count in (("train", 300), ("t10k", 60)):
        x, y = _bars(random, count, 3)
        for kind, array in (("images", x.swapaxes(1, 2) if upright else x), ("labels", y)):
            header = np.array([2048 + array.ndim, *array.shape], ">u4").tobytes()
            path = folder / f"{name}-{kind}-idx{array.ndim}-ubyte.gz"
            path.write_bytes(gzip.compress(header + array.tobytes(), 1))


def _write_photos(folder: Path, random: Random) -> None:
    for name, count in (("train", 150), ("test", 45)):
        for index, (image, label) in enumerate(zip(*_bars(random, count, 3), strict=True)):
            (place := folder / name / ("airplane", "bird", "cat")[label]).mkdir(
                parents=True, exist_ok=True
            )
            Image.fromarray(image).convert("RGB").resize((32, 32)).save(place / f"{index:04}.jpg")
    _pack(folder)


def _write_leaves(folder: Path, random: Random) -> None:
    """Each green leaf lies on white paper, and a diseased one has a spot, which its mask marks."""
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    diseases = [*SPOT_COLOURS] * 16
    for index, disease in enumerate(diseases):
        photo, mask = Image.new("RGB", (512, 256), "white"), Image.new("L", (512, 256))
        outline = (np.array([30, 20, 480, 235]) + random.integers(-15, 15, 4)).tolist()
        ImageDraw.Draw(photo).ellipse(outline, (40, int(random.integers(110, 170)), 40))
        if colour := SPOT_COLOURS[disease]:
            left, top = random.integers((110, 50), (300, 130)).tolist()
            for image, fill in ((photo, colour), (mask, 255)):
                ImageDraw.Draw(image).ellipse((left, top, left + 110, top + 70), fill)
        photo.save(folder / "images" / f"{index}.jpg")
        mask.save(folder / "masks" / f"{index}.png")
    files = [f"{index}.jpg" for index in range(len(diseases))]
    pd.DataFrame({"file": files, "disease": diseases}).to_csv(folder / "labels.csv", index=False)
    _pack(folder)


def _pack(folder: Path) -> None:
    shutil.make_archive(str(folder), "gztar", folder.parent, folder.name)
    shutil.rmtree(folder)

"""What a user of EBM or of boosting runs: read the rows, fit, score the test rows and save.

`python -m benchmarks.peer_command MODEL SEED FOLDER` reads `train.csv` and `test.csv` there, whose
last column is the label. It is a process of its own, so that its time is a whole command's.
"""

import json
import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor


def peer_of(model: str, seed: int) -> Any:
    if model == "ebm":
        from interpret.glassbox import ExplainableBoostingClassifier

        return ExplainableBoostingClassifier(random_state=seed, n_jobs=-1)
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(random_state=seed)


def main(model: str, seed: str, folder: str) -> None:
    home, peer = Path(folder), peer_of(model, int(seed))
    rows = pd.concat({name: pd.read_csv(home / f"{name}.csv") for name in ("train", "test")})
    labels = rows.pop(rows.columns[-1])
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    peer.fit(rows.loc["train"], labels["train"])
    np.save(home / "probabilities.npy", peer.predict_proba(rows.loc["test"]))
    joblib.dump(peer, home / "model.joblib")
    get_reusable_executor().shutdown()  # The workers' CPU time counts only once they have ended.
    print(json.dumps({"classes": [str(each) for each in peer.classes_]}))


if __name__ == "__main__":
    main(*sys.argv[1:])

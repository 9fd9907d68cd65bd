"""A made-up credit bureau's table, with special codes, gaps, a date and awkward categories."""

import numpy as np
import pandas as pd

BRANCHES = {"007": -0.8, "1-2": -0.8, "a | b": 0.0, "=north": 0.0, "south": 0.8, "west": 0.8}


def applicants(rows, seed=0):
    random = np.random.default_rng(seed)
    late = random.integers(0, 84, rows).astype(float)
    inquiries, recent = random.poisson(2, rows), random.poisson(1, rows)
    debt = random.gamma(2, 0.2, rows).round(3)
    days, branch = random.integers(0, 1500, rows), random.choice(list(BRANCHES), rows)
    code = random.choice([0, -7, -9], rows, p=[0.7, 0.2, 0.1])
    odds = np.select([code == -7, code == -9], [-2.0, 0.5], 1.2 - late / 30)
    odds += 0.35 * inquiries + 0.4 * recent + 2 * debt - days / 1000 - 2
    odds += np.vectorize(BRANCHES.get)(branch) + 2.5 * (inquiries > 2) * (recent > 1)
    return pd.DataFrame(
        {
            "months_since_late": np.where(code, code, late),
            "inquiries": inquiries,
            "recent": recent,
            "debt": np.where(random.random(rows) < 0.1, np.nan, debt),
            "opened": pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D"),
            "branch": branch,
            "outcome": np.where(random.logistic(size=rows) < odds, "bad", "good"),
        }
    )

"""Studies in which the r that any weights would have in new people is known exactly.

A trait t and every error are standard normal. With loadings l, which are 0 for seven features in eight,

    x_j = l_j t + error        y = rho t + √(1 - rho²) error

so weights b predict new people with r = rho (b·l) / √((b·l)² + b·b).
"""

from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.arrays import Floats
from cogfit_science.tasks.regress.stored import rows_of

OUTCOMES = 20
"""So many studies share one draw of the features, and so one job."""


def estimates_and_truth(people: int, features: int, rho: float, seed: int, **fields: Any) -> Floats:
    """Return a row for each study: its headline r, that interval's two ends, and its final model's true r."""
    rng, loadings = np.random.default_rng(seed), (np.arange(features) < features // 8) * (40 / features) ** 0.35
    trait = rng.standard_normal(people)
    x = np.outer(loadings, trait) + rng.standard_normal((features, people))
    y = {f"y{k}": rho * trait + np.sqrt(1 - rho**2) * rng.standard_normal(people) for k in range(OUTCOMES)}
    table = pa.table({"id": np.arange(people)} | y | {str(j): row for j, row in enumerate(x)})
    sources = {"features": {"data": table}, "outcome": {"data": table, "column": list(y)}}
    job, rows = run_job("regress", seed, **sources | fields | {"permutations": 0}), []
    for model in job.rows("summary"):
        chosen = rows_of(job.tables["weights"], model)
        weights = chosen["weight"].to_numpy()
        shared = weights @ loadings[chosen["feature"].cast(pa.int64()).to_numpy()]
        truth = rho * shared / np.sqrt(shared**2 + weights @ weights) if len(weights) else 0
        rows.append([model["r_out_of_sample"], model["r_lower"], model["r_upper"], truth])
    return np.array(rows)

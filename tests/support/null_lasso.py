"""Lasso jobs on pure noise, where any sign of prediction is a false one."""

from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.arrays import Floats


def on_noise(draws: int, people: int, features: int, **fields: Any) -> tuple[Floats, Floats, Floats]:
    """Returns each draw's p, out-of-sample R squared and number of permutations."""
    summaries = []
    for seed in range(draws):
        noise = np.random.default_rng(seed).standard_normal((features + 1, people))
        table = pa.table(list(noise), ["y", *(f"x{j}" for j in range(features))])
        job = run_job("lasso", seed, features={"data": table}, outcome={"data": table, "column": "y"}, **fields)
        summaries.append(
            [job.rows("summary")[0][name] for name in ("p_permutation", "r2_out_of_sample", "n_permutations")]
        )
    p, r2, used = np.transpose(summaries)
    return p, r2, used

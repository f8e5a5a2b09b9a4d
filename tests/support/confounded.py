"""Studies in which a confound ties the features to the outcome, so that any sign of prediction may be a false one."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cogfit_jobs.in_process import Job, run_job

Confound = Literal["none", "age", "site", "twins"]
ESTIMATORS = ["ridge", "elastic_net", "lasso", "cpm"]


def study(
    confound: Confound, seed: int, signal: float, people: int = 120, features: int = 40
) -> tuple[pa.Table, pa.Table]:
    """Return the table as a user has it, and as it would be for someone who knew the confound exactly.

    `signal` is the outcome's slope on a trait that five of the features measure.
    """
    rng, pairs = np.random.default_rng(seed), np.arange(people) // 2
    x, (trait, y) = rng.standard_normal((features, people)), rng.standard_normal((2, people))
    x[:5] += trait
    y += signal * trait
    age, site, loadings = (
        rng.uniform(8, 70, people).round(1),
        rng.permutation(people) % 6,
        rng.standard_normal(features),
    )

    def table(x: Any, y: Any, **others: Any) -> pa.Table:
        return pa.table({"id": np.arange(people), "y": y, **others} | {f"x{j}": row for j, row in enumerate(x)})

    if confound == "age":  # A lopsided U, which is no parabola.
        curve = np.square(np.log(age / 26))
        curve /= curve.std()
        return table(x + np.outer(loadings, curve) / 2, y + curve, age=age), table(x, y)
    if confound == "site":
        x, y = x + rng.standard_normal((features, 6))[:, site] / 2, y + rng.standard_normal(6)[site]
        return table(x, y, acquired=site + 1), table(x, y, acquired=np.array(list("ABCDEF"))[site])
    if confound == "twins":
        x, y = x + 1.5 * rng.standard_normal(x.shape)[:, pairs], y + 1.5 * rng.standard_normal(people)[pairs]
        return table(x, y, Family_ID=pairs), table(x, y, born=pairs)
    return table(x, y), table(x, y)


def regress(table: pa.Table, seed: int = 1, **fields: Any) -> Job:
    """Name the confounds as a user would, which leaves `Family_ID` unmentioned."""
    covariates: dict[str, Any] = {"confounds": [name for name in ("age", "acquired") if name in table.column_names]}
    covariates |= {"family": "born"} if "born" in table.column_names else {}
    sources = {"features": {"data": table}, "outcome": {"data": table, "column": "y"}}
    return run_job("regress", seed, **sources | {"covariates": covariates} | fields)

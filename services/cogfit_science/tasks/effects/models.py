"""Fits the model in one outcome's unit, and makes its rows of the tables."""

import math

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_matrix
from cogfit_science.numerics.arrays import Floats
from cogfit_science.regression.mixed.result import Mixed
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.tasks import tabular
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.protocol import Tables


def run(spec: EffectsSpec, unit: Tables, adjustment: str | None = None, adjusted: Floats | None = None) -> Tables:
    """`adjusted` takes the place of the unit's values. It has a column for each draw, or else just one."""
    from scipy.special import stdtr

    fit = _fit(spec, unit, unit["rows"]["y"].to_numpy()[:, None] if adjusted is None else adjusted)
    if "withheld" in (adjustment or ""):
        fit = fit._replace(errors=np.full_like(fit.errors, np.nan))
    statistics = fit.estimates / np.where(fit.errors > 0, fit.errors, np.nan)
    p = 2 * stdtr(fit.df, -np.abs(statistics))
    effects = {"estimate": fit.estimates, "se": fit.errors, "df": fit.df, "statistic": statistics, "p": p}
    random = unit["random"][: len(fit.random_sds)]
    written = " + ".join("1" if term == INTERCEPT else term for term in random["term"].to_pylist())
    numbers = {"participant_sd": (*fit.random_sds, math.nan)[0], "dispersion": fit.dispersion, "loglik": fit.loglik}
    model = {
        **tabular.columns(unit["model"]),
        "n": [len(unit["rows"])],
        "n_participants": [len(unit["people"])],
        "converged": [fit.converged],
        **{name: tabular.nullable(np.array([number])) for name, number in numbers.items()},
        "random": pa.array([f"~ {written}" if written else None], pa.string()),
        "adjustment": pa.array([adjustment], pa.string()),
    }
    sds = {
        "outcome": pa.repeat(unit["model"]["outcome"][0], len(random)),
        "term": random["term"],
        "sd": tabular.nullable(np.array(fit.random_sds) / random["unit"].to_numpy()),
    }
    return {
        "effects": tabular.tabulate(unit["terms"], [*effects], np.transpose([*effects.values()])),
        "models": pa.table(model),
        "random_sds": pa.table(sds),
    }


def _fit(spec: EffectsSpec, unit: Tables, values: Floats) -> Mixed:
    from cogfit_science.regression.mixed import families, gaussian, imputed, slopes

    rows, family, y = unit["rows"], unit["model"]["family"][0].as_py(), values[:, 0]
    x, people, groups = as_matrix(rows["x"]), rows["person"].to_numpy(), unit["people"]["group"].to_numpy()
    if values.shape[1] > 1:
        return imputed.fit(x, values, people, groups)
    if not spec.is_classical:
        z = as_matrix(rows["z"]) if "z" in rows.column_names else np.zeros((len(y), 0))
        terms = np.arange(len(unit["random"])).repeat(unit["random"]["width"].to_numpy())
        return slopes.fit(x, y, people, slopes.Random(z, terms, groups), families.FAMILIES[family])
    if family == "gaussian":
        return gaussian.fit(x, y, people)
    from cogfit_science.regression.mixed import generalised  # Only this one needs compiled code.

    return generalised.fit(x, y, people, is_gamma=family == "gamma")

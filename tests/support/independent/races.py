"""Races of two accumulators, drawn straight from their definitions.

A parameter is a number, or an array with a value for each trial. Each function returns the columns `rt` and `correct`.
"""

from typing import Any

import numpy as np
import pyarrow as pa

Columns = dict[str, Any]


def _first(right: Any, wrong: Any, t0: Any) -> Columns:
    return {"rt": t0 + np.minimum(right, wrong), "correct": right < wrong}


def _positive_normal(rng: np.random.Generator, trials: int, mean: Any, sd: Any) -> Any:
    rates = rng.normal(mean, sd, trials)
    while (stalled := rates <= 0).any():
        rates = np.where(stalled, rng.normal(mean, sd, trials), rates)
    return rates


def lba(
    rng: np.random.Generator,
    trials: int,
    *,
    v_right: Any = 2.5,
    v_wrong: Any = 1,
    sv_right: Any = 1,
    sv_wrong: Any = 1,
    A: Any = 0.7,
    B: Any = 1,
    t0: Any = 0.25,
) -> Columns:
    """Brown and Heathcote (2008), with rates cut at zero."""
    right, wrong = (
        (B + A * rng.random(trials)) / _positive_normal(rng, trials, mean, sd)
        for mean, sd in ((v_right, sv_right), (v_wrong, sv_wrong))
    )
    return _first(right, wrong, t0)


def lnr(
    rng: np.random.Generator,
    trials: int,
    *,
    m_right: Any = -1.1,
    m_wrong: Any = -0.4,
    s_right: Any = 0.5,
    s_wrong: Any = 0.5,
    t0: Any = 0.25,
) -> Columns:
    """Heathcote and Love (2012)."""
    return _first(rng.lognormal(m_right, s_right, trials), rng.lognormal(m_wrong, s_wrong, trials), t0)


def actr_lba(
    rng: np.random.Generator,
    trials: int,
    *,
    mu_c: Any = -0.5,
    mu_f: Any = -1.5,
    sigma_c: Any = 1,
    sigma_f: Any = 1.5,
    F: Any = 1,
    start_range: Any = 0,
    t_er: Any = 0.75,
) -> Columns:
    """van der Velde et al. (2021): F is the mean distance, and start_range is A / b."""
    threshold = F / (1 - start_range / 2)
    right, wrong = (
        threshold * (1 - start_range * rng.random(trials)) / rng.lognormal(mu, sigma, trials)
        for mu, sigma in ((mu_c, sigma_c), (mu_f, sigma_f))
    )
    return _first(right, wrong, t_er)


def study(people: list[Columns]) -> pa.Table:
    """Stacks people's trials under the labels 0, 1 and so on, with RTs to the millisecond and NaN as a blank."""
    columns = {name: np.concatenate([person[name] for person in people]) for name in people[0]}
    columns["rt"] = pa.array(columns["rt"].round(3), from_pandas=True)
    labels = np.arange(len(people)).repeat([len(person["rt"]) for person in people]).astype(str)
    return pa.table({"participant": labels} | columns)

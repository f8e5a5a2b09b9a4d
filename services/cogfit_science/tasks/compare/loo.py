"""Leave-one-trial-out cross-validation of a hierarchical fit, by Pareto-smoothed importance sampling."""

from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design, Designer
from cogfit_science.inference.bayes import draws
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Result, Tables
from cogfit_science.trials.tables import grouped_trials

Row = dict[str, Any]

_WORK = 6e4  # for a trial
MOST_DRAWS = 1000
DOUBTFUL = 0.7
"""The Pareto shape past which a trial's figure cannot be trusted."""


def pointwise(design: Design, trials: Trials, values: Floats) -> Floats:
    """The log-likelihood by draw and scored trial."""
    from cogfit_science.numerics.batches import evaluate_each

    whole, address, rows = design.likelihood(trials), design.kernels.loglik, np.arange(len(scored(trials)))
    if whole.terms is not None:
        return evaluate_each(address, values, whole.data, whole.terms)
    alone = (design.likelihood(trials | {"scored": rows == row}).data for row in rows[scored(trials)])
    return np.column_stack([evaluate_each(address, values, data) for data in alone])


def psis(logliks: Floats) -> tuple[Floats, Floats]:
    """Each trial's expected log predictive density, and its Pareto shape."""
    from arviz_stats.base import array_stats

    elpd, shapes = np.log(len(logliks)) - np.logaddexp.reduce(-logliks), np.zeros(logliks.shape[1])
    if (has_tail := np.ptp(np.sort(logliks, axis=0)[:20], axis=0) > 1e-9).any():  # a stray trial's may not move
        elpd[has_tail], shapes[has_tail], _ = array_stats.loo(logliks[None, :, has_tail], chain_axis=0, draw_axis=1)
    return elpd, shapes


def units(trials: pa.Table, result: Result) -> list[Tables]:
    """A trial's `fold` is its place in an order that all the fits share."""
    terms, drawn = draws.individuals(result.file(draws.FILE), MOST_DRAWS)
    keys = pa.table({"participant": list(drawn)})
    rows, sizes = grouped_trials(trials, keys)
    values = pa.table({name: [own[:, k] for own in drawn.values()] for k, name in enumerate(terms)})
    return batching.split(rows, sizes, sizes.astype(float) * _WORK, keys=keys, draws=values)


def run(fit: FitSpec, index: int, unit: Tables) -> Tables:
    designer, parts = Designer(fit.model), []
    for name, drawn, own in zip(unit["keys"][0], unit["draws"].to_pylist(), batching.unpack(unit), strict=True):
        design, trials = designer(own)
        values = design.values_of_draws(list(drawn), np.column_stack(list(drawn.values())))
        elpd, shapes = psis(pointwise(design, trials, values))
        labels = {"index": pa.repeat(index, len(elpd)), "participant": pa.repeat(name, len(elpd))}
        parts.append(pa.table(labels | {"trial": trials["fold"][scored(trials)], "elpd": elpd, "shape": shapes}))
    return {"loo": pa.concat_tables(parts)}


def add_spreads(totals: list[Row], people: list[list[Row]], by_trial: dict[tuple[str, int], Floats]) -> None:
    """The standard error of each difference from the best fit, from its spread over the trials."""
    elpds = [np.array([by_trial[row["participant"], k] for k, row in enumerate(rows)]) for rows in people]
    for rows, own in zip((totals, *people), (np.hstack(elpds), *elpds), strict=True):
        for row, gaps in zip(rows, own - own[own.sum(axis=1).argmax()], strict=True):
            row["se_delta_elpd_loo"] = gaps.std() * np.sqrt(len(gaps))
    for index, total in enumerate(totals):
        total["n_doubtful"] = sum(rows[index]["n_doubtful"] for rows in people)

"""Fits of simulated people beside their true values, from which the coverage of intervals follows."""

from collections.abc import Callable

import numpy as np

from cogfit_science.design.design import Designer
from cogfit_science.design.settings import Setting, resolve_settings
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import METHODS
from cogfit_science.models.actr_lba.model import ActrLbaSpec
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.arrays import Floats, Trials
from tests.support.cohorts import person

MODEL = MODELS["actr_lba"]
QUANTITIES = ["mu_c", "mu_f", "sigma_c", "sigma_f", "t_er", "mu_difference"]


def deviations(
    method: OptimiseSpec,
    people: int,
    trials: int,
    start_range: float,
    spoil: Callable[[Trials, np.random.Generator], None] | None = None,
    **settings: Setting,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Gives each estimate's error, standard error and its interval's ends less the truth, by person and quantity."""
    rng = np.random.default_rng([trials, int(100 * start_range)])
    resolved = resolve_settings(MODEL, settings, priors=METHODS[method.name].uses_priors)
    fit = METHODS[method.name].fitter(method)
    designer = Designer(ActrLbaSpec(name="actr_lba", parameters=resolved))
    results = np.empty((people, len(QUANTITIES), 4))
    for row in results:
        truth = person(rng, start_range)
        drawn = MODEL.simulate(truth, trials, rng)
        if spoil:
            spoil(drawn, rng)
        truth["mu_difference"] = truth["mu_c"] - truth["mu_f"]
        row[:] = fit(*designer(drawn), rng).numbers[[MODEL.names.index(name) for name in QUANTITIES]]
        row[:, [0, 2, 3]] -= np.array([[truth[name]] for name in QUANTITIES])
    return results[..., 0], results[..., 1], results[..., 2], results[..., 3]


def coverage(method: OptimiseSpec, people: int, trials: int, start_range: float) -> tuple[Floats, Floats]:
    """Gives the coverage of the profile intervals and of Wald intervals. A missing estimate covers nothing."""
    error, se, lower, upper = deviations(method, people, trials, start_range)
    covered = ~np.isnan(error) & ~(lower > 0) & ~(upper < 0)
    return covered.mean(axis=0), (np.abs(error) < 1.96 * se).mean(axis=0)


def add_contaminants(trials: Trials, rng: np.random.Generator) -> None:
    """Replaces 1.5% of the trials by guesses, half of them anticipations and half very slow."""
    half = round(0.0075 * len(trials["rt"]))
    trials["rt"][: 2 * half] = np.concatenate([rng.uniform(0.01, 0.15, half), rng.uniform(20, 120, half)])
    trials["correct"][: 2 * half] = rng.random(2 * half) < 0.5

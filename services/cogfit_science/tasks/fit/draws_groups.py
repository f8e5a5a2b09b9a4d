"""The groups that a hierarchical fit's `draws.nc` has on request, laid out as ArviZ expects."""

import io
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit_science.inference.bayes import draws
from cogfit_science.inference.bayes.population_draws import PopulationDraws
from cogfit_science.inference.bayes.spec import MOST_VALUES
from cogfit_science.likelihoods.observation import window_of
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fit.spec import Group

if TYPE_CHECKING:
    import xarray as xr

_BY_TRIAL = {"log_likelihood", "posterior_predictive"}
_OUTCOMES = ("rt", "correct")
_LEAST_DRAWS = 100


def check(groups: Collection[Group], trials: int, *, is_hierarchical: bool) -> None:
    if groups and not is_hierarchical:
        raise InputError("Only the method 'bayes' makes draws.", at=("groups",))
    if _BY_TRIAL.intersection(groups) and trials * _LEAST_DRAWS > MOST_VALUES:
        message = f"A group with a value for each trial takes up to {MOST_VALUES // _LEAST_DRAWS:,} trials"
        raise InputError(f"{message}, and this fit has {trials:,}.", at=("groups",))


def extended(content: bytes, groups: Collection[Group], drawn: PopulationDraws, rng: np.random.Generator) -> bytes:
    """Returns the file with those groups added."""
    import xarray as xr

    if not groups:
        return content
    tree, posterior = xr.load_datatree(io.BytesIO(content), engine="h5netcdf"), draws.read(content)
    if "prior" in groups:
        tree["prior"] = _prior(drawn, posterior)
    if _BY_TRIAL.intersection(groups):
        observed = [_outcomes(trials) for _, trials in drawn.people.each]
        sizes = [len(outcomes["rt"]) for outcomes in observed]
        labels = {"participant": ("trial", np.repeat(drawn.people.names, sizes)), "trial": np.arange(sum(sizes))}
        columns = {name: ("trial", np.concatenate([each[name] for each in observed])) for name in _OUTCOMES}
        tree["observed_data"] = xr.Dataset(columns, labels)
        # A large study keeps every second draw, or fewer, with the numbers that they have in the posterior.
        kept = posterior.isel(draw=slice(None, None, -(-len(drawn.means) * sum(sizes) // MOST_VALUES)))
        for group in sorted(_BY_TRIAL.intersection(groups)):
            parts = list(_by_trial(group, drawn, kept, rng))
            shape, places = (drawn.chains, -1, sum(sizes)), {name: kept[name].values for name in ("chain", "draw")}
            variables = {name: np.hstack([part[name] for part in parts]).reshape(shape) for name in parts[0]}
            tree[group] = xr.Dataset(
                {k: (("chain", "draw", "trial"), v) for k, v in variables.items()}, places | labels
            )
    return bytes(tree.to_netcdf(engine="h5netcdf"))


def _prior(drawn: PopulationDraws, posterior: xr.Dataset) -> xr.Dataset:
    """Has one chain, of the draws under which everyone is within the parameters' bounds."""
    import xarray as xr

    means, roots, is_within = drawn.prior
    moments = zip(("mean", "sd", "correlation"), drawn.population.moments(means, roots), strict=True)
    variables = {name: (posterior[name].dims, values[None, is_within]) for name, values in moments}
    labels = {name: posterior[name].values for name in ("term", "varying", "other")}
    return xr.Dataset(variables, {"chain": [0], "draw": np.arange(is_within.sum()), **labels})


def _by_trial(
    group: str, drawn: PopulationDraws, posterior: xr.Dataset, rng: np.random.Generator
) -> Iterator[dict[str, Floats]]:
    """Yields each participant's variables, by draw and scored trial."""
    terms, individual = posterior["own_term"].values.tolist(), np.concatenate(posterior["individual"].values)
    effects = draws.item_effects(posterior, len(individual))
    for (design, trials), by_draw in zip(drawn.people.each, individual.swapaxes(0, 1), strict=True):
        values = design.values_of_draws(terms, by_draw)
        if group == "log_likelihood":
            yield {"rt": design.pointwise(trials, values, effects)}
        else:
            pairs = design.by_draw(values, effects)
            runs = [_outcomes(_as_seen(with_items.respond(trials, row, rng), trials)) for with_items, row in pairs]
            yield {name: np.array([run[name] for run in runs], dtype=np.float32) for name in _OUTCOMES}


def _as_seen(run: Trials, trials: Trials) -> Trials:
    """Blanks the simulated responses outside the window of RTs, where the data have none either."""
    lower, upper = window_of(trials) or (0, np.inf)
    is_unseen = (run["rt"] < lower) | (run["rt"] > upper)
    return trials | {name: np.where(is_unseen, np.nan, run[name]) for name in _OUTCOMES}


def _outcomes(trials: Trials) -> dict[str, Any]:
    return {name: trials[name][scored(trials)].astype(float) for name in _OUTCOMES}

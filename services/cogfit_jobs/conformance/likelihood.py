"""Checks that a model's likelihood, its gradient and its simulator describe one and the same model.

Each check takes the field `model` of a spec, and raises AssertionError with the cause if the model fails it.

If trials come from the likelihood L at theta, each trial's score d ln L_i / d theta has the mean 0 given the earlier
trials. So the sum of the scores, over the root of the sum of their squares, is close to standard normal.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from cogfit_jobs.in_process import run_job
from cogfit_science.design import resolution
from cogfit_science.design.design import Design, Designer
from cogfit_science.design.settings import resolve_settings
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.specs.presets import Json

_MOST_Z = 4.5
_STEP = 1e-5


class Person(NamedTuple):
    design: Design
    trials: Trials
    values: Floats

    @property
    def free(self) -> list[tuple[int, str]]:
        return [(k, p.name) for k, p in enumerate(self.design.parameters) if self.design.free[k]]

    def scores(self, index: int) -> Floats:
        """Returns each trial's derivative in one parameter, by central differences."""
        step = _STEP * (np.arange(len(self.values)) == index)
        below, above = self.design.pointwise(self.trials, np.array([self.values - step, self.values + step]))
        scores: Floats = (above - below) / (2 * _STEP)
        return scores


def _spec(model: Json) -> AnyModel:
    spec = TypeAdapter[AnyModel](AnyModel).validate_python(model)
    return spec.model_copy(update={"parameters": resolve_settings(spec.build(), spec.parameters, priors=True)})


def _designed(spec: AnyModel, trials: Trials) -> tuple[Design, Trials]:
    return Designer(resolution.resolve_design(spec, trials)[0])(trials)


def _people(model: Json, count: int, size: int, share_late: float = 0) -> Iterator[Person]:
    """Simulates people as `simulate` draws them. With `share_late`, a deadline cuts off about that share of the RTs."""
    drawn = run_job("simulate", model=model, participants=count, trials=size)
    spec, rng = _spec(model), np.random.default_rng(0)
    deadline = np.nanquantile(drawn.tables["trials"]["rt"].to_numpy(), 1 - share_late)
    for named in drawn.rows("values"):
        schedule = spec.build().schedule(size, rng)
        schedule |= {"deadline": np.full(len(scored(schedule)), deadline)} if share_late else {}
        design, schedule = _designed(spec, schedule)
        values = design.values_at(named)
        yield Person(design, design.respond(schedule, values, rng), values)


def _shares_late(model: Json) -> list[float]:
    return [0, 0.2] if _spec(model).build().trials.takes_deadline else [0]


def typical_values_are_allowed(model: Json) -> None:
    for parameter in _spec(model).build().parameters:
        lowest, highest = parameter.prior.within(parameter.bounds)
        assert lowest <= parameter.typical <= highest, f"The typical {parameter.name} is outside its bounds or prior."


def gradient_matches_differences(model: Json) -> None:
    for person in (person for share in _shares_late(model) for person in _people(model, 3, 100, share)):
        design, trials, values = person
        total, gradient = evaluate(design.kernels.loglik, values, design.likelihood(trials).data)
        assert np.isclose(design.pointwise(trials, values[None]).sum(), total), "The trials do not add up to the whole."
        for k, name in person.free:
            expected = person.scores(k).sum()
            message = f"The derivative in {name} is {gradient[k]:g}, but differences give {expected:g}."
            assert np.isclose(gradient[k], expected, rtol=1e-3, atol=1e-3), message


def density_integrates_to_one(model: Json) -> None:
    """This applies to models whose trials are independent."""
    if _spec(model).build().trials.history:
        return
    rts = np.geomspace(1e-3, 1e5, 40_000)
    design, trials = _designed(_spec(model), {"rt": np.tile(rts, 2), "correct": np.repeat([True, False], len(rts))})
    for named in run_job("simulate", model=model, participants=3, trials=10).rows("values"):
        densities = np.exp(design.pointwise(trials, design.values_at(named)[None])).reshape(2, -1)
        total = np.trapezoid(densities.sum(axis=0), rts)
        assert abs(total - 1) < 2e-3, f"The densities of the responses integrate to {total:.4g}."


def simulator_matches_likelihood(model: Json) -> None:
    for share in _shares_late(model):
        people = list(_people(model, 20, 400, share))
        for k, name in people[0].free:
            scores = np.concatenate([person.scores(k) for person in people])
            z, where = scores.sum() / np.sqrt(np.square(scores).sum() or 1), " under a deadline" * bool(share)
            assert abs(z) < _MOST_Z, f"Simulated trials{where} pull {name} away from its true value (z = {z:.1f})."


def search_reaches_the_truth(model: Json) -> None:
    """The best fit must be at least as likely as the values that made the data."""
    for design, trials, values in _people(model, 4, 200):
        columns = {name: pa.array(column, from_pandas=True) for name, column in trials.items() if name.isidentifier()}
        table = pa.table(columns | {"participant": ["1"] * len(scored(trials))})
        fields: Json = {"method": {"name": "ml", "intervals": False}, "select": {"above_chance": False}}
        (fit,) = run_job("fit", data=table, model=model, **fields).rows("fits")
        truth = design.pointwise(trials, values[None]).sum()
        assert fit["fitted"], fit["message"]
        assert fit["loglik"] > truth - 0.01, f"The fit has {fit['loglik']:.2f}, and the true values {truth:.2f}."

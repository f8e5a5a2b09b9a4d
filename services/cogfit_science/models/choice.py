"""A race with one accumulator for each response, which is what lba and lnr are."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from cogfit_science.design.grid import in_turn
from cogfit_science.design.model import ACCUMULATOR, Model
from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.design.settings import ModelSpec
from cogfit_science.files import cells
from cogfit_science.likelihoods.protocol import Cells, Kernels
from cogfit_science.likelihoods.race import behaviour, distribution, likelihood
from cogfit_science.likelihoods.race.form import Form, right_or_wrong
from cogfit_science.likelihoods.race.layout import MOST_ACCUMULATORS, Distances, Rates
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting.references import Reference
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Text, omitted
from cogfit_science.trials import responses
from cogfit_science.trials.variables import coded, natural_order

T0 = Parameter(
    "t0",
    "Non-decision time, in seconds",
    0.25,
    (0, 60),
    Prior(gamma=(2, 2)),
    forks=True,
    population=Distribution(normal=(0.25, 0.06), bounds=(0.1, 1)),
)

_MADE_UP = ("1", "2")


def _distinct(names: list[str]) -> list[str]:
    if len(set(map(cells.folded, names))) < len(names):
        raise ValueError("A response is given twice.")
    return names


_Name = Annotated[Text, BeforeValidator(lambda given: str(given) if type(given) is int else given, str | int)]
_Names = Annotated[list[_Name], Field(min_length=2, max_length=MOST_ACCUMULATORS), AfterValidator(_distinct)]


class RaceSpec(ModelSpec):
    responses: _Names | None = omitted()
    """Each has an accumulator. By default, those in the data; with scores alone, the right one and any error."""

    @property
    def _by_response(self) -> bool:
        return any(ACCUMULATOR in setting.terms.kinds for setting in self.parameters.values())

    def completed(self, trials: Trials) -> Self:
        if "answer" in trials:
            seen = {*trials["answer"].tolist(), *trials.get("response", trials["answer"]).tolist()} - {None}
            names = seen if len(seen) > 1 else _MADE_UP
            return self.model_copy(update={"responses": self.responses or sorted(names, key=natural_order)})
        if self._by_response:
            raise InputError(
                f"A formula with {ACCUMULATOR} needs columns for the response and the answer, with the same 2 to "
                f"{MOST_ACCUMULATORS} responses for everyone.",
                at=("columns",),
            )
        return self

    def model(
        self,
        summary: str,
        reference: Reference,
        kinds: tuple[Rates, Distances],
        fields: tuple[int, ...],
        parameters: tuple[Parameter, ...],
        guess: likelihood.Guess,
        scales: Callable[[float], Floats],
        kernels: Callable[[], Kernels],
        derived: tuple[Derived, ...] = (),
        trade_offs: tuple[TradeOff, ...] = (),
    ) -> Model:
        given = tuple(self.responses) if self.responses else None
        names = given or _MADE_UP
        # Unless a formula tells the wrong responses apart, all errors can share one run.
        form = Form(*kinds, (fields,) * len(names), partial(_places, names) if self._by_response else right_or_wrong)
        others = np.minimum(np.arange(len(names)), 1)
        return Model(
            name=self.name,
            summary=summary,
            references=(reference,),
            trials=responses.trial_format(given, names, MOST_ACCUMULATORS),
            parameters=parameters,
            derived=derived,
            trade_offs=trade_offs,
            kernels=kernels,
            likelihood=partial(likelihood.likelihood, form, T0.name, lambda *given: guess(*given)[:, others], scales),
            effort=partial(likelihood.effort, len(names) * (40 if form.rates >= Rates.GAMMA else 1)),
            starts=12,
            schedule=partial(_schedule, names),
            respond=partial(_respond, form, names),
            predict=partial(behaviour.predict, form),
            distribution=partial(distribution.cumulative, form),
            accumulators=len(names),
            responses=names,
        )


def _places(names: tuple[str, ...], trials: Trials) -> Ints:
    """Of each response among its cell's accumulators."""
    right, chosen = coded(trials["answer"], names), coded(trials["response"], names)
    return np.where(chosen == right, 0, chosen + (chosen < right))


def _schedule(names: tuple[str, ...], count: int, rng: np.random.Generator) -> Trials:
    return {"trial": np.arange(1, count + 1), "answer": np.resize(np.array(names, dtype=object), count)}


def _respond(
    form: Form, names: tuple[str, ...], schedule: Trials, values: Floats, own: Cells, rng: np.random.Generator
) -> Trials:
    trials, winners = behaviour.run(form, schedule, values, own, rng)
    chosen = np.where(np.isnan(trials["rt"]), -1, in_turn(coded(schedule["answer"], names), winners))
    return schedule | {"response": np.array([*names, None], dtype=object)[chosen]} | trials

"""Makes a model of two responses from a density and a sampler in plain NumPy. This is the short way to add one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import create_model

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.block import MOST_PARAMETERS, Function
from cogfit_science.likelihoods.choices import Performance
from cogfit_science.likelihoods.plain import RESPONSES, Functions, PlainProcess
from cogfit_science.models.choice import ChoiceSpec, choice_model
from cogfit_science.models.shared_parameters import LAPSE, T0
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.links import Link
from cogfit_science.reporting.references import Reference
from cogfit_science.specs.errors import InputError, listed

_STARTS = 6
_COST = 150
"""A NumPy density with its differences takes about this many times as long as the LBA's kernel."""


def plain_model(
    *,
    name: str,
    summary: str,
    parameters: Sequence[Parameter],
    density: Callable[..., Floats],
    sample: Callable[..., tuple[Floats, Ints]],
    survivor: Callable[..., Floats] | None = None,
    references: Sequence[Reference] = (),
) -> type[ChoiceSpec]:
    """Returns the class of the model's specs, for an entry point to name. It gets `t0` and `lapse` as well.

    `likelihoods.plain.Functions` says what the three functions take.
    """
    every = (*map(_with_link, parameters), T0, LAPSE)
    names = [parameter.name for parameter in every]
    if len(set(names)) < len(names) or not 0 < len(parameters) <= MOST_PARAMETERS:
        raise ValueError(f"{name} needs 1 to {MOST_PARAMETERS} distinct parameters besides t0 and lapse: {names}.")
    functions = Functions(density, sample, survivor, {parameter.name: parameter.bounds for parameter in parameters})
    # A mistake in the functions shows here with its traceback, where a kernel could only log it.
    for function in (Function.DENSITY, Function.SURVIVOR):
        functions.evaluate(function, np.array([0.3, 1]), 0, 0, np.array([[p.typical] * 2 for p in parameters], float))
    process = PlainProcess.of(functions, names, T0.name)

    class PlainSpec(ChoiceSpec):
        most_responses: ClassVar[int] = RESPONSES

        def build(self) -> Model:
            if len(self.response_names) != RESPONSES:
                message = f"{name} has {RESPONSES} responses, not {listed(self.response_names)}."
                raise InputError(message, at=("model", "responses"))
            model = choice_model(
                name=name,
                process=process,
                starts=partial(_starts, every),
                spec=self,
                summary=summary,
                references=tuple(references),
                parameters=every,
                scales=lambda typical_rt: np.array([*map(_scale, every[:-2]), typical_rt / 4, 0.05]),
                cost=_COST,
            )
            return self.with_learning(replace(model, starts=_STARTS))

    title = f"{name.title().replace('_', '')}Spec"
    fields: dict[str, Any] = {"name": (Literal[name], ...)}
    return create_model(title, __base__=PlainSpec, __doc__=summary, **fields)


def _with_link(parameter: Parameter) -> Parameter:
    """A parameter that must be positive is searched on the log scale."""
    is_positive = parameter.link == Link.IDENTITY and parameter.bounds[0] > 0
    return replace(parameter, link=Link.LOG) if is_positive else parameter


def _scale(parameter: Parameter) -> float:
    width = parameter.bounds[1] - parameter.bounds[0]
    return 0.5 if parameter.link == Link.LOG else min(max(abs(parameter.typical), 1) / 2, width / 4)


def _starts(parameters: Sequence[Parameter], performance: Performance, count: int, rng: np.random.Generator) -> Floats:
    """The first start is the typical values, and the others are scattered about them. t0 starts below a fast RT."""
    scatter, rts = rng.standard_normal((len(parameters), count)), performance.rts
    scatter[:, 0] = 0
    columns = [
        np.clip(p.link.natural(p.link.linked(np.array(p.typical)) + _scale(p) * steps), *p.bounds)
        for p, steps in zip(parameters[:-2], scatter, strict=False)
    ]
    ranks = np.arange(count) // 2 % 3 * (len(rts) // 50) * (performance.fixed.get(LAPSE.name) != 0)
    return np.column_stack([*columns, np.resize([0.6, 0.9], count) * rts[ranks], np.full(count, 0.02)])

"""How a spec sets a model's parameters: fixed or free, within what bounds, under what prior."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import model_validator

from cogfit_science.arrays import Floats
from cogfit_science.errors import InputError, choices, quoted
from cogfit_science.models.priors import Prior
from cogfit_science.models.protocol import Link, Model, Parameter, Ridge
from cogfit_science.spec import Number, Range, Spec, Switch, Text, omitted


class Setting(Spec):
    """Either `fixed`, or any of the other three, each of which frees the parameter."""

    fixed: Number | None = omitted()
    free: Switch | None = omitted()
    bounds: Range | None = omitted()
    prior: Prior | None = omitted()

    @property
    def frees(self) -> bool:
        return bool(self.free or self.bounds or self.prior)

    @model_validator(mode="after")
    def _fixed_or_free(self) -> Self:
        if self.frees and (self.fixed is not None or self.free is False):
            raise ValueError("A fixed parameter cannot also be free, or have bounds or a prior.")
        return self


Settings = dict[str, Setting]


class ModelSpec(Spec):
    """Each model extends this with its name and its options."""

    name: str
    parameters: dict[Text, Setting] = {}
    """Changes to the model's defaults, by parameter."""

    def build(self) -> Model:
        raise NotImplementedError


def check_names(model: Model, given: Iterable[str], *at: str) -> None:
    names = [parameter.name for parameter in model.parameters]
    for name in given:
        if name not in names:
            fault = "is derived, so it cannot be set" if name in model.names else f"is not a parameter of {model.name}"
            raise InputError(f"{quoted(name)} {fault}. {choices(name, names)}", at=(*at, name))


def resolve(model: Model, given: Settings, *, priors: bool, ridges: bool = False) -> Settings:
    """Every parameter's setting in full, for a method that may use `priors` and may accept open `ridges`."""
    check_names(model, given, *_at())
    settings = {p.name: _resolve(p, given.get(p.name, Setting()), priors) for p in model.parameters}
    for ridge in open_ridges(model, settings):
        held = (settings[name].prior for name in ridge.parameters)
        if not ridges and not any(prior and any(prior.coefficients) for prior in held):
            ways = " ".join(f"({i}) {anchor}" for i, anchor in enumerate(ridge.anchors, start=1))
            raise InputError(f"{ridge.cause} Anchor them in one of these ways. {ways}", at=_at())
    return settings


def open_ridges(model: Model, settings: Settings) -> list[Ridge]:
    """The ridges on which no parameter is fixed."""
    return [ridge for ridge in model.ridges if all(settings[name].free for name in ridge.parameters)]


def cautions(model: Model, settings: Settings) -> list[str]:
    """What a user should know about settings that are allowed."""
    found = []
    for ridge in model.ridges:
        fixed = [name for name in ridge.parameters if not settings[name].free]
        if not fixed:
            placers = "priors" if any(settings[name].prior for name in ridge.parameters) else "bounds and chance"
            found.append(f"{ridge.cause} The {placers} have placed them, so they have the status 'prior'.")
        elif len(fixed) == 2:
            found.append(
                f"{' and '.join(fixed)} are both fixed. One is enough to anchor {', '.join(ridge.parameters)}; "
                "a second restricts the fit. To lift that, free one."
            )
        if ridge.caution and 0 < len(fixed) < len(ridge.parameters):
            free = " and ".join(name for name in ridge.parameters if name not in fixed)
            anchor = ", ".join(f"{name} = {settings[name].fixed:g}" for name in fixed)
            found.append(f"The values of {free} depend on the anchor {anchor}. {ridge.caution}")
    return found


def anchored(model: Model, settings: Settings, values: Floats) -> Floats:
    """Rows of values, moved along each ridge to its anchor: what a fit under these settings should find."""
    values = values.copy()
    for ridge in model.ridges:
        columns = [model.names.index(name) for name in ridge.parameters]
        logs = [k for k in columns if model.parameters[k].link == Link.LOG]
        fixed = [
            (k, step) for k, step in zip(columns, ridge.direction, strict=True) if not settings[model.names[k]].free
        ]
        if len(fixed) == 1:
            ((k, step),) = fixed
            anchor = settings[model.names[k]].fixed
            assert anchor is not None
            distance = (np.log(anchor / values[:, k]) if k in logs else anchor - values[:, k]) / step
            for k, step in zip(columns, ridge.direction, strict=True):
                values[:, k] = values[:, k] * np.exp(step * distance) if k in logs else values[:, k] + step * distance
    return values


def _at(*path: str) -> tuple[str, ...]:
    return "model", "parameters", *path


def _resolve(parameter: Parameter, setting: Setting, priors: bool) -> Setting:
    name, (lowest, highest) = parameter.name, parameter.bounds
    allowed = f"{name} must lie from {lowest:g} to {highest:g}"
    if not setting.frees:
        fixed = parameter.typical if parameter.fixed and setting.fixed is None else setting.fixed
        if fixed is not None:
            if not lowest <= fixed <= highest:
                raise InputError(f"{allowed}; got {fixed:g}.", at=_at(name, "fixed"))
            return Setting(fixed=fixed)
        if setting.free is False:
            raise InputError(f'Give the value at which to fix {name}, as {{"fixed": VALUE}}.', at=_at(name))

    lower, upper = setting.bounds or parameter.bounds
    if lower < lowest or upper > highest:
        raise InputError(f"{allowed}; got {[lower, upper]}.", at=_at(name, "bounds"))
    if not priors:
        if setting.prior:
            message = "This method uses no priors. Remove the prior, or use the method 'map'."
            raise InputError(message, at=_at(name, "prior"))
        return Setting(free=True, bounds=(lower, upper))
    prior = setting.prior or parameter.prior
    first, last = prior.support
    if max(lower, first) >= min(upper, last):
        message = f"This prior covers {first:g} to {last:g}, but {name} lies from {lower:g} to {upper:g}."
        raise InputError(message, at=_at(name, "prior"))
    return Setting(free=True, bounds=(max(lower, first), min(upper, last)), prior=prior)

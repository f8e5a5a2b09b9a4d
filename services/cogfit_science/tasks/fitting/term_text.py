"""A formula's cells and terms in words, and a term's size on its parameter's own scale."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from cogfit_science.design.model import ACCUMULATOR, MATCH, Model
from cogfit_science.design.settings import Setting
from cogfit_science.numerics.links import Link
from cogfit_science.reporting.phrases import joined, with_interval
from cogfit_science.specs.formulas import INTERCEPT, Formula

KINDS = {Link.IDENTITY: "difference", Link.LOG: "ratio", Link.LOGIT: "odds ratio"}
"""What a term is, once it is taken off its link's scale."""
KIND_MEANING = "A difference is added to the value, so 0 is no effect. A ratio multiplies it, so 1 is no effect"

_MATCHES = {"true": "the right answer's accumulator", "false": "a wrong answer's accumulator"}


def link_of(model: Model, name: str) -> Link:
    return next(parameter.formula_link for parameter in model.parameters if parameter.name == name)


def natural_effect(link: Link, coefficient: float | None) -> float | None:
    return coefficient if coefficient is None or link == Link.IDENTITY else math.exp(min(coefficient, 700))


def natural_value(link: Link, coefficient: float | None) -> float | None:
    return None if coefficient is None else float(link.natural(np.array([coefficient]))[0])


def level_in_words(factor: str, level: str, is_race: bool) -> str:
    """In a race, `match` and `accumulator` pick accumulators. Anywhere else they are a user's own columns."""
    if is_race and factor == MATCH and level in _MATCHES:
        return _MATCHES[level]
    return f"the accumulator for “{level}”" if is_race and factor == ACCUMULATOR else f"{factor} = {level}"


def cell_in_words(levels: Mapping[str, str | None], is_race: bool) -> str:
    factors = _accumulators_last(levels, is_race)
    return ", ".join(level_in_words(name, level, is_race) for name in factors if (level := levels[name]) is not None)


def effect_in_words(kind: str, value: float, lower: float | None, upper: float | None, unit: str = "") -> str:
    """Takes one of `KINDS`, and numbers that are off the link's scale."""
    if kind == KINDS[Link.IDENTITY]:
        return f"a difference of {with_interval(value, lower, upper, unit)}"
    return f"{'the odds are ' * (kind == KINDS[Link.LOGIT])}multiplied by {with_interval(value, lower, upper)}"


def _accumulators_last(names: Iterable[str], is_race: bool) -> list[str]:
    return sorted(names, key=lambda name: is_race and name in (MATCH, ACCUMULATOR))


class Terms(NamedTuple):
    """What it takes to word the coefficients of one formula."""

    formula: Formula
    references: Mapping[str, str]
    """Each factor's reference level. It is empty where that is not known."""
    is_summed: bool = False
    is_race: bool = False
    by_accumulator: bool = False
    """Whether each accumulator has a value of its own."""

    @classmethod
    def of(cls, model: Model, name: str, setting: Setting) -> Terms:
        is_race = model.accumulators > 1
        by_accumulator = is_race and any(p.by_accumulator for p in model.parameters if p.name == name)
        return cls(setting.terms, setting.levels, setting.coding == "sum", is_race, by_accumulator)

    def is_level(self, term: str) -> bool:
        """Whether a coefficient is a value in some cell, and not a change between cells."""
        parts = self._parts(term)
        return parts is not None and not self._changes(parts)

    def in_words(self, term: str) -> str:
        """Says what a coefficient compares, and where: at which levels, and for whose accumulator."""
        if (parts := self._parts(term)) is None:
            return term
        changes = self._changes(parts)
        places = [f"for {self._level(name, level)}" for name, level in parts.items() if level and name not in changes]
        # A term is the effect where each variable that it interacts with is at its origin.
        wider = [set(other) - set(parts) for other in self.formula.terms if set(other) > set(parts)]
        held = dict.fromkeys(name for extra in wider if len(extra) == 1 for name in extra)
        places += map(self._origin, held)
        if changes and self.by_accumulator and not {MATCH, ACCUMULATOR} & {*parts, *held}:
            places.append("for every accumulator")
        changes = _accumulators_last(changes, self.is_race)
        first, *others = [self._change(name, parts[name]) for name in changes] or ["the value"]
        what = f"how the effect of {first} differs for {joined(others)}" if others else first
        return ", ".join([what, *places])

    def _parts(self, term: str) -> dict[str, str | None] | None:
        """Splits a coefficient's name into its variables, each with its level. A level may hold any character."""
        if term == INTERCEPT:
            return {}
        for names in sorted(self.formula.terms, key=len, reverse=True):
            if match := re.fullmatch(":".join(rf"{re.escape(name)}(?:\[(.*?)\])?" for name in names), term, re.DOTALL):
                return dict(zip(names, match.groups(), strict=True))
        return None

    def _changes(self, parts: Mapping[str, str | None]) -> list[str]:
        """Returns the covariates, and the factors that leave out their reference, as `contrasts.coefficients` does."""
        present = {frozenset(term) for term in self.formula.terms}
        spanning = next((term for term in self.formula.terms if len(term) == 1 and term[0] in self.references), None)
        if self.formula.intercept or tuple(parts) != spanning:
            present.add(frozenset())
        return [name for name, level in parts.items() if level is None or frozenset(parts) - {name} in present]

    def _level(self, factor: str, level: str) -> str:
        return level_in_words(factor, level, self.is_race)

    def _change(self, name: str, level: str | None) -> str:
        if level is None:
            return f"one unit more of {name}"
        if self.is_summed:
            return f"{self._level(name, level)} against the mean of all"
        if not (reference := self.references.get(name)):
            return f"{self._level(name, level)} against the reference level"
        other = self._level(name, reference).removeprefix(f"{name} = ").removesuffix(" accumulator" * self.is_race)
        return f"{self._level(name, level)} against {other}"

    def _origin(self, name: str) -> str:
        if name not in self.references:
            return f"where {name} is 0"
        if self.is_summed:
            return f"averaged over {'the accumulators' if self.is_race and name in (MATCH, ACCUMULATOR) else name}"
        reference = self.references[name]
        return f"for {self._level(name, reference)}" if reference else f"at the reference level of {name}"

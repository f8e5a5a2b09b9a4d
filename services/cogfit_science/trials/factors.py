"""Factors, and the rule that tells them from covariates."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cogfit_science.numerics.arrays import Ints
from cogfit_science.specs.errors import InputError, quoted

MOST_CODES = 10
"""A column with more distinct whole numbers than this is taken for a covariate."""


class Factor(NamedTuple):
    """The first level is the reference, and `codes` gives each row's index into the levels."""

    levels: list[str]
    codes: Ints


def is_factor(kind: str | None, distinct: int, *, is_text: bool, is_whole: bool) -> bool:
    """A variable is a factor if it holds text, or only a few whole numbers, unless a formula gives its `kind`."""
    if kind:
        return kind == "factor"
    return is_text or (is_whole and distinct <= MOST_CODES)


def require_codes(name: str, kept: Collection[str], unfiltered: Collection[str], at: Sequence[str]) -> None:
    """Refuses to guess that a few whole numbers are a factor, if they could as well be ages or doses.

    They are taken for codes if there are two, or if they count from 0 or 1, before or after the rows were filtered.
    """
    values = _whole_numbers(kept)
    if len(values) > 2 and not (_count_up(values) or _count_up(_whole_numbers(unfiltered))):
        written = name if name.isidentifier() else f"`{name}`"
        raise InputError(
            f"{quoted(name)} has the values {', '.join(map(str, values))}, which could be levels or amounts. "
            f"Write factor({written}) to compare each with the first, or numeric({written}) for a slope.",
            at=at,
        )


def _whole_numbers(words: Collection[str]) -> list[int]:
    return sorted({int(word) for word in words if len(word) < 20 and word.removeprefix("-").isdecimal()})


def _count_up(values: list[int]) -> bool:
    return len(values) <= MOST_CODES and values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1

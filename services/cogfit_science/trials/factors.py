"""Factors, and the rule that tells them from covariates."""

from typing import NamedTuple

from cogfit_science.numerics.arrays import Ints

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

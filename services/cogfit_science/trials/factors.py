"""A factor's levels, and each row's code."""

from typing import NamedTuple

from cogfit_science.numerics.arrays import Ints


class Factor(NamedTuple):
    """The first level is the reference."""

    levels: list[str]
    codes: Ints

"""The items, such as words or pictures, whose random intercepts are added to a design's linked values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design_matrix import DesignMatrix, item_name
from cogfit_science.numerics.arrays import Floats, Ints


class Items(NamedTuple):
    names: list[str]
    """There is one, such as `v:word[cat]`, for each item of each parameter that has random intercepts."""
    rows: list[Ints]
    """For each parameter, the indices among those names by variable and slot."""
    effects: Floats

    @classmethod
    def of(cls, matrices: Sequence[DesignMatrix]) -> Items:
        names, rows = list[str](), []
        for matrix in matrices:
            rows.append(np.zeros((len(matrix.items), len(matrix.weights)), dtype=np.int64))
            for row, (variable, (levels, codes)) in zip(rows[-1], matrix.items.items(), strict=True):
                row[:] = len(names) + codes
                names += [item_name(matrix.parameter.name, variable, level) for level in levels]
        return cls(names, rows, np.zeros(len(names)))

    def offsets(self, parameter: int) -> Floats:
        """Returns what the items add to each of a parameter's slots."""
        offsets: Floats = self.effects[self.rows[parameter]].sum(axis=0)
        return offsets

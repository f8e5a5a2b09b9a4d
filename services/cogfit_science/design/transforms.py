"""The covariates that a formula computes from its variables: `log(x)`, `scale(x)` and `poly(x, 2)`.

`scale` and `poly` are polynomials that are orthogonal over a whole study's trials. They follow the recurrence

    p_0 = 1,        p_k = ((x - c_k) p_(k-1) - s_(k-1) p_(k-2)) / s_k,        with p_-1 = 0

    c_k    the mean of x p_(k-1)^2
    s_k    the root mean square of the numerator

So c_1 and s_1 are the mean and SD of x. `scale` is p_1, with n - 1 in its SD as in R. The columns of `poly` are those
of R times sqrt(n), so that a coefficient does not depend on the number of trials. The pairs (c, s) are the *scaling*.
A resolved spec keeps it, so that every participant, and every later job, has the same columns.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cogfit_science.design.contrasts import Variables
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.specs.formulas import Formula, Transform
from cogfit_science.trials.factors import Factor

Scaling = Mapping[str, Sequence[tuple[float, float]]]


def degrees(formula: Formula) -> dict[str, int]:
    """Returns the highest degree of each `scale` and `poly`."""
    return {transform.family: transform.degree for transform in formula.transforms.values() if transform.family}


def scaling_of(formula: Formula, variables: Variables, at: Sequence[str], given: Scaling | None = None) -> Scaling:
    """Measures whatever scaling is not `given`, and refuses values that a transform cannot take."""
    scaling, highest = dict(given or {}), degrees(formula)
    for name, transform in formula.transforms.items():
        values = np.sort(np.asarray(variables[transform.variable], dtype=float))
        if transform.logged and values[0] <= 0:
            raise InputError(
                f"{name} needs positive numbers, and {quoted(transform.variable)} has {values[0]:g}.", at=at
            )
        if transform.family and transform.family not in scaling:
            if (distinct := len(np.unique(values))) <= (degree := highest[transform.family]):
                message = f"{transform.family} needs {degree + 1} different values"
                raise InputError(f"{message}, and {quoted(transform.variable)} has {distinct}.", at=at)
            lost = int(transform.family.startswith("scale"))
            scaling[transform.family] = _recurrence(np.log(values) if transform.logged else values, degree, lost)
    return scaling


def with_transforms(formula: Formula, variables: Variables, scaling: Scaling) -> dict[str, Factor | Floats]:
    computed = {name: _column(transform, variables, scaling) for name, transform in formula.transforms.items()}
    return {**variables, **computed}


def _recurrence(x: Floats, degree: int, lost_freedom: int) -> list[tuple[float, float]]:
    pairs: list[tuple[float, float]] = []
    for _ in range(degree):
        centre = float(np.mean(x * _polynomial(x, pairs) ** 2))
        numerator = _polynomial(x, [*pairs, (centre, 1)])
        pairs.append((centre, float(np.sqrt(numerator @ numerator / (len(x) - lost_freedom)))))
    return pairs


def _polynomial(x: Floats, pairs: Sequence[tuple[float, float]]) -> Floats:
    before, current, last_size = np.zeros(len(x)), np.ones(len(x)), 0.0
    for centre, size in pairs:
        before, current, last_size = current, ((x - centre) * current - last_size * before) / size, size
    return current


def _column(transform: Transform, variables: Variables, scaling: Scaling) -> Floats:
    values = np.asarray(variables[transform.variable], dtype=float)
    values = np.log(values) if transform.logged else values
    return _polynomial(values, scaling[transform.family][: transform.degree]) if transform.family else values

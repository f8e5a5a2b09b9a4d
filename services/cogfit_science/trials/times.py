"""The units of RTs and onsets."""

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.roles import ClockUnit, Unit

PLAUSIBLE_MEDIAN = (0.03, 150.0)
"""If the median RT or time between events is outside these seconds, the times must be in another unit."""

SURELY_SECONDS, _SURELY_MILLISECONDS = 30, 100
_SECONDS: dict[ClockUnit | None, float] = {"min": 60, "h": 3600, "d": 86_400}
_PER_SECOND: dict[ClockUnit | None, float] = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_MEASURES = {"rt": "RT", "onset": "time between onsets"}


def infer_unit[U: ClockUnit](times: Floats, given: U | None, role: str) -> U | Unit | None:
    if not len(times):
        return given
    median, what, at = float(np.median(times)), f"The median {_MEASURES[role]}", ("units", role)
    if given is None and SURELY_SECONDS < median < _SURELY_MILLISECONDS:
        raise InputError(f"{what} is {median:g}, which leaves its unit in doubt. Give 's' or 'ms'.", at=at)
    usual: Unit = "s" if median <= SURELY_SECONDS else "ms"
    (lowest, highest), unit = PLAUSIBLE_MEDIAN, given or usual
    if not lowest <= in_seconds(np.array(median), unit) <= highest:
        raise InputError(
            f"{what} would be {median:g} {unit}, but it must lie from {lowest:g} to {highest:g} s. "
            "Check the unit and the column.",
            at=at,
        )
    return unit


def in_seconds(times: Floats, unit: ClockUnit | None) -> Floats:
    return times * _SECONDS.get(unit, 1) / _PER_SECOND.get(unit, 1)

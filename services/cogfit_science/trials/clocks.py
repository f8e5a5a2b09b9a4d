"""Columns that say when each trial was: seconds since a start, dates, or a computer's absolute time."""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.roles import ClockUnit
from cogfit_science.trials.sheet import Sheet

_LATEST = 1e14
_UNIX = (6.3e8, 4.1e9)
_EPOCHS: list[tuple[ClockUnit, float, float]] = [
    ("d", 32_874, 73_051),  # Excel's days
    ("d", 726_834, 767_011),  # MATLAB's
    ("s", *_UNIX),
    ("s", 1.28e10, 1.64e10),  # SPSS's seconds, since 1582
    ("ms", _UNIX[0] * 1e3, _UNIX[1] * 1e3),
    ("us", _UNIX[0] * 1e6, _UNIX[1] * 1e6),
    ("ns", _UNIX[0] * 1e9, _UNIX[1] * 1e9),
]
"""Each is a unit, and its count in the years 1990 and 2100."""
_LONGEST_STEP = {"d": 0.01, "s": 300}
"""A clock that was started some time ago reaches the same counts, but takes longer steps."""


class Times(NamedTuple):
    values: Floats
    absolute_unit: ClockUnit | None
    """Absolute times have a unit of their own, and give the order of the rows."""


def read_times(sheet: Sheet, column: str, unit: ClockUnit | None) -> Times:
    """Absolute times are counted from the earliest. `unit` is the one that the spec gives."""
    if sheet.starts_with(column, r"\d{4}-\d\d-\d\d"):
        return Times(_dates(sheet, column), "s")
    times = sheet.numbers(column)
    if len(known := times[sheet.kept & ~np.isnan(times)]) > 1:
        step = np.median(np.abs(np.diff(known)))
        for epoch_unit, first, last in _EPOCHS:
            if first < known.min() and known.max() < last and unit in (None, epoch_unit):
                if unit or step < _LONGEST_STEP.get(epoch_unit, np.inf):
                    return Times(times - known.min(), epoch_unit)
                if epoch_unit == "s":
                    message = f"These times may be seconds since 1970, or ms since a start; a usual step is {step:g}"
                    raise InputError(f"{message}. Give 's' or 'ms'.", at=("units", "onset"))
    sheet.refuse(np.abs(times) > _LATEST, column, "is too large for a time, or is on another clock than the rest.")
    return Times(times, None)


def _dates(sheet: Sheet, column: str) -> Floats:
    import pandas as pd

    labels = sheet.labels(column)
    moments = pd.to_datetime(labels.levels, format="ISO8601", utc=True, errors="coerce")
    times = (moments - moments.min()).total_seconds().to_numpy()[labels.codes]
    sheet.refuse(np.isnan(times) & ~sheet.holds(column, [None]), column, "is not a time such as 2026-01-31 14:05:09.")
    return times

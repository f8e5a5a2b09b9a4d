"""Absolute times, in any usual unit and order."""

import numpy as np
import pandas as pd
import pytest

from cogfit_science.files.table import ReadOptions
from cogfit_science.models.registry import MODELS
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.uploads import read_upload

SECONDS, START = np.arange(30) * 5.0, 1_650_000_000


def read(times, spec=None):
    shuffled = pd.DataFrame({"item": np.arange(30) % 3, "onset": times, "correct": 1}).iloc[np.r_[10:30, 1, 0, 2:10]]
    dataset = read_upload(shuffled.to_csv(index=False).encode(), ReadOptions())
    return select_trials(dataset, MODELS["actr_memory"].trials, spec or TrialsSpec(), set())


@pytest.mark.parametrize(
    "times",
    [
        *((START + SECONDS) * per_second for per_second in (1, 1e3, 1e6, 1e9)),
        *(first_day + (START + SECONDS) / 86_400 for first_day in (25_569, 719_529)),
        pd.to_datetime(START + SECONDS, unit="s"),
    ],
)
def test_absolute_times_are_recognised_and_sorted(times):
    chosen = read(times)
    assert chosen.trials["onset"].to_numpy() == pytest.approx(SECONDS, abs=1e-3)
    assert read(times, chosen.resolved).trials == chosen.trials


def test_a_count_that_may_be_ms_since_a_start_needs_its_unit():
    with pytest.raises(InputError, match="seconds since 1970, or ms since a start"):
        read(START + 1000 * SECONDS)

"""A column named only `time` is read as onsets or as responses, whichever its steps show."""

import numpy as np
import pyarrow as pa
import pytest

from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.models.registry import MODELS
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.uploads import read_upload

RTS = np.random.default_rng(0).lognormal(0.7, 0.5, 100).round(3)
SELF_PACED = np.cumsum(np.append(0, RTS[:-1] + 0.6))
EVENLY_PACED = 12.0 * np.arange(100)


def read(times, name="time", **columns):
    table = {"participant": ["a"] * 100, "item": np.arange(100) % 7, "rt": RTS, "correct": np.arange(100) % 5 > 0}
    dataset = Dataset.of(pa.table(table | {name: times}))
    return select_trials(dataset, MODELS["actr_memory"].trials, TrialsSpec(columns=columns), set())


@pytest.mark.parametrize("onsets", [SELF_PACED, EVENLY_PACED], ids=["self-paced", "evenly paced"])
@pytest.mark.parametrize("role", ["onset", "responded_at"])
def test_the_true_onsets_are_found_from_either_kind_of_time(onsets, role):
    chosen = read(onsets + RTS * (role == "responded_at"))
    assert chosen.resolved.columns[role] == "time"
    assert chosen.trials["onset"].to_numpy() == pytest.approx(onsets, abs=1e-5)


@pytest.mark.parametrize(("name", "columns"), [("onset", {}), ("time", {"onset": "time"})])
def test_times_that_are_said_to_be_onsets_are_taken_so_with_a_warning(name, columns):
    chosen = read(SELF_PACED + RTS, name, **columns)
    assert chosen.resolved.columns["onset"] == name
    assert "Give that column as responded_at" in chosen.warnings[0]


def test_the_real_vocabulary_study_is_read_rightly_unasked(shared):
    dataset = read_upload((shared / "data/trials/sense2016_vocabulary_practice.csv").read_bytes(), ReadOptions())
    unasked, told = (
        select_trials(dataset, MODELS["actr_memory"].trials, TrialsSpec(columns=columns), set())
        for columns in ({}, {"responded_at": "time"})
    )
    assert unasked.trials["onset"] == told.trials["onset"]
    assert unasked.resolved == told.resolved

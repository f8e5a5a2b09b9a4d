"""A clean table of trials, and the check that a file in any form gives them."""

import io

import numpy as np
import openpyxl
import pandas as pd

from cogfit_science.files.table import ReadOptions
from cogfit_science.trials.choices import CHOICES
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.uploads import read_upload

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "participant": np.repeat(["007", "Zoë", "p3"], 20),
        "correct": RNG.integers(2, size=60),
        "rt": RNG.integers(300, 2500, 60) / 1000,
    }
)
PEOPLE = dict(list(CLEAN.groupby("participant", sort=False)))


def select(content, read=None, **spec):
    """Infers no limits, since these RTs are uniform, and so look as if they had been cut off."""
    spec["select"] = {"infer_limits": False} | spec.get("select", {})
    return select_trials(read_upload(content, ReadOptions(**read or {})), CHOICES, TrialsSpec(**spec), set())


def check(content, expected=CLEAN, read=None, **spec):
    chosen = select(content, read, **spec)
    trials = chosen.trials.select(list(expected)).to_pandas().astype({"correct": int})
    assert sorted(trials.values.tolist()) == sorted(expected.values.tolist())
    return chosen


def reasons(chosen):
    return chosen.excluded.to_pandas().reason.value_counts().to_dict()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def rows(frame):
    return [list(frame), *frame.values.tolist()]

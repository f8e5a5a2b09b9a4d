import json

import pytest

from cogfit_science.files.table import ReadOptions
from cogfit_science.models.registry import MODELS
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.trials.tables import from_table
from cogfit_science.uploads import read_upload


@pytest.fixture(scope="session")
def lisp(shared):
    """The folder of results from Lisp ACT-R."""
    return shared / "reference/actr"


@pytest.fixture(scope="session")
def lisp_settings(lisp):
    return json.loads((lisp / "settings.json").read_text())


@pytest.fixture(scope="session")
def schedule(lisp):
    """The schedule that Lisp ran, read from its file as it is."""
    dataset = read_upload((lisp / "schedule.csv").read_bytes(), ReadOptions())
    return from_table(select_trials(dataset, MODELS["actr_zero_back"].trials.schedule, TrialsSpec(), set()).trials)

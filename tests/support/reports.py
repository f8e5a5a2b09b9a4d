"""Small jobs whose reports the tests read."""

import csv
import io
from functools import cache

from cogfit_jobs.in_process import run_job
from cogfit_jobs.submit import parse
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.registry import TASKS

MODEL = {"name": "lba", "parameters": {"B": {"formula": "~ emphasis"}, "v": {"formula": "~ match * emphasis"}}}
QUICK = {"name": "map", "starts": 1, "intervals": False}


def text_of(job):
    lookup = Lookup(job.spec, job.tables.__getitem__, job.files.__getitem__)
    return TASKS[job.spec["task"]].report_text(parse(job.spec), lookup)


@cache
def simulation():
    factors, values = {"emphasis": ["accuracy", "speed"]}, {"B:emphasis[speed]": -0.7}
    return run_job("simulate", model=MODEL, participants=5, trials=200, factors=factors, values=values)


def trials(kept):
    """Writes the simulated trials as a file, with only so many for some participants."""
    rows = [row for row in simulation().rows("trials") if row["trial"] <= kept.get(row["participant"], 200)]
    writer = csv.DictWriter(sink := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return sink.getvalue().encode()


@cache
def fit():
    """Participant 4 is under the minimum, and 5 has too few trials to be fitted."""
    return run_job("fit", data=trials({"4": 2, "5": 4}), model=MODEL, method=QUICK, select={"min_trials": 3})

"""A dry run's estimate of time covers all of a job's rounds, and not only the first."""

from dataclasses import replace

import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.tasks.registry import TASKS
from tests.support import differing


@pytest.fixture(scope="module")
def fit():
    return differing.fit("lnr", differing.study("lnr", ["m", "s", "t0"], 1, 8)[0], method={"intervals": False})


@pytest.mark.parametrize(
    ("name", "fields"),
    [("importance", {}), ("importance", {"procedure": "decremental", "runs": 5}), ("reliability", {"splits": 1})],
)
def test_the_plan_foresees_the_work_of_the_later_rounds(monkeypatch, fit, name, fields):
    task, steps = TASKS[name], []

    def plan(*arguments):
        spec, step = task.plan(*arguments)
        steps.append(step)
        return spec, step

    def combine(*arguments):
        steps.append(task.combine(*arguments))
        return steps[-1]

    monkeypatch.setitem(TASKS, name, replace(task, plan=plan, combine=combine))
    run_job(name, job=fit, **fields)
    first, *later = steps
    assert 0.5 < first.later / sum(sum(step.seconds) for step in later) < 3

"""Every model, method and task together, with every figure and report."""

from functools import cache

import pytest

from cogfit_jobs.conformance.every_task import Reached, codings, run_every_task
from cogfit_science.inference.registry import METHODS
from cogfit_science.models.registry import MODELS
from cogfit_science.tasks.registry import TASKS
from tests.science.tasks.cases import slow_except

# The coding is settled before a method starts, so `map` takes both codings and each other method takes one.
COMBINATIONS = [
    (model, method, coding)
    for model in MODELS
    for method in METHODS
    for coding in codings({"name": model})[{"map": slice(None), "bayes": slice(-1, None)}.get(method, slice(1))]
]
QUICK = ("lnr", "map", "response_and_answer")


@cache
def reached_by(model, method, coding):
    # st0 makes ddm seven times as dear, and no task or method can tell it from another parameter, so once is enough.
    is_spared = model == "ddm" and (method, coding) != ("map", "correct")
    return run_every_task({"name": model, "parameters": {"st0": {"fixed": 0}} if is_spared else {}}, method, coding)


@pytest.mark.parametrize(("model", "method", "coding"), slow_except(COMBINATIONS, QUICK))
def test_every_task_runs_and_draws_or_is_refused_by_design(model, method, coding):
    reached = reached_by(model, method, coding)
    if METHODS[method].suits(MODELS[model]):
        assert TASKS.keys() - reached.tasks <= {"compare", "contrast", "reliability"}
        assert {("fit", name) for name in MODELS[model].figures} <= reached.figures
    else:
        assert reached == Reached()


@pytest.mark.slow
def test_no_task_and_no_figure_is_missed():
    reached = Reached()
    for combination in set(COMBINATIONS) - {QUICK}:
        reached.add(reached_by(*combination))
    assert reached.tasks == TASKS.keys()
    assert reached.figures == {(task.name, name) for task in TASKS.values() for name in task.figures}

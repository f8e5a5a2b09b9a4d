"""Takes one model through every method and task, and draws every figure and report.

The studies are tiny, so this shows that each combination runs, or is refused as designed, and not that it is accurate.
"""

import io
import zipfile
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from cogfit_jobs.in_process import Job, run_job
from cogfit_science.design.model import Model
from cogfit_science.inference.registry import METHODS, AnyMethod
from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.presets import Json
from cogfit_science.tasks.registry import TASKS, JobSpec

PEOPLE, TRIALS = 12, 80
"""A Lasso takes ten people, and a fit without priors may leave one or two without an estimate."""

_SPECS = {get_args(spec.model_fields["task"].annotation)[0]: spec for spec in get_args(get_args(JobSpec)[0])}
_BRIEF_METHOD = {"chains": 2, "draws": 50, "retries": 0, "starts": 2}
_WITHOUT_LIKELIHOOD = {"rmse_powell"}
_FACTOR = "load"


@dataclass
class Reached:
    tasks: set[str] = field(default_factory=set)
    figures: set[tuple[str, str]] = field(default_factory=set)
    """Each figure that was drawn, by its task and its name."""

    def add(self, other: Reached) -> None:
        self.tasks |= other.tasks
        self.figures |= other.figures


def codings(model: Json) -> list[str]:
    """Lists the ways in which the model's trials can say how someone responded."""
    roles = {role.name for role in _build(model).trials.roles}
    return ["correct", "response_and_answer"] if {"response", "answer"} <= roles else ["correct"]


def every_task_runs_and_draws(model: Json) -> None:
    for method in METHODS:
        for coding in codings(model):
            run_every_task(model, method, coding)


def run_every_task(model: Json, method: str, coding: str) -> Reached:
    """Fits a simulated study with and without a formula, and runs all the other tasks on those fits."""
    reached, built, brief = Reached(), _build(model), _brief(method)
    simulated = run_job("simulate", model=model, participants=PEOPLE, trials=TRIALS, factors={_FACTOR: ["low", "high"]})
    trials = _recoded(simulated.tables["trials"], coding)
    # These fields go to every task that has them, so a new task that needs no others is run as well.
    fields: Json = {"model": model, "method": brief, "data": trials, "runs": 2, "folds": 2}
    fields |= {"select": {"above_chance": False}, "splits": 1, "remedies": False}
    fields |= {"schedule": trials} if built.trials.schedule else {"trials": TRIALS}

    if not METHODS[method].suits(built):
        for task, spec in _SPECS.items():
            if "method" in spec.model_fields and "job" not in spec.model_fields:
                _refused(task, fields, f"{method} does not suit {built.name}. Choose from 'map'")
        return reached

    plain = _run(reached, "fit", **_fields_of("fit", fields))
    assert all(row["fitted"] for row in plain.rows("fits")), plain.warnings
    assert ("answer" in plain.spec["columns"]) == (coding == "response_and_answer")
    free = {name: setting for name, setting in plain.spec["model"]["parameters"].items() if "bounds" in setting}
    varied = next(name for name, setting in free.items() if "formula" not in setting)
    with_formula = model | {"parameters": model.get("parameters", {}) | {varied: {"formula": f"~ {_FACTOR}"}}}
    fit = _run(reached, "fit", **_fields_of("fit", fields | {"model": with_formula}))

    refusals = {}
    if method in _WITHOUT_LIKELIHOOD:
        refusals["compare"] = f"A fit by {method} has no likelihood to compare"
        refusals["reliability"] = f"A fit by {method} cannot be made on half the trials"
    if len(free) < 2:
        refusals["importance"] = "There is nothing to rank"
    if not METHODS[method].joint:
        refusals["contrast"] = f"A fit by {method} has no population"
    fields |= {"contrasts": {"effect": f"{varied}[{_FACTOR}=high] - {varied}[{_FACTOR}=low]"}}
    fields |= {"job": fit, "jobs": [plain, fit], "values": (simulated, "values")}
    for task in (name for name, task in TASKS.items() if task.takes_model and name != "fit"):
        if task in refusals:
            _refused(task, fields, refusals[task])
        elif task == "power":  # Its people and its method are the pilot's.
            _run(reached, task, job=fit, test=f"{varied}:{_FACTOR}[low]", participants=[4, 8], trials=TRIALS, studies=1)
        else:
            _run(reached, task, **_fields_of(task, fields))
    _run(reached, "simulate", **_fields_of("simulate", fields | {"values": (plain, "estimates")}))

    _run(reached, "effects", data=(fit, "estimates"), outcomes=[varied], formula=f"~ {_FACTOR}")
    connectome, of_connectome = _connectome()
    reached.add(of_connectome)
    features, outcome = {"data": (connectome, "edges")}, {"data": (plain, "estimates"), "parameter": varied}
    brief = {"lambdas": {"count": 5}, "outer_folds": 2, "inner_folds": 2, "repeats": 1, "permutations": 0}
    # Brain maps are slow to draw, and look the same whichever method and coding gave the estimates.
    run = partial(_run, reached, draws=(method, coding) == ("map", "correct"), features=features)
    run("regress", outcome=outcome, **brief)
    run("predict", job=run("lasso", outcome=outcome, **brief))
    return reached


def _refused(task: str, fields: Json, start: str) -> None:
    try:
        run_job(task, **_fields_of(task, fields))
    except InputError as error:
        if str(error).startswith(start):
            return
        raise
    raise AssertionError(f"{task} should have been refused with {start!r}.")


def _build(model: Json) -> Model:
    return TypeAdapter[AnyModel](AnyModel).validate_python(model).build()


def _brief(method: str) -> Json:
    options = type(TypeAdapter[AnyMethod](AnyMethod).validate_python({"name": method})).model_fields
    return {"name": method} | {name: value for name, value in _BRIEF_METHOD.items() if name in options}


def _fields_of(task: str, fields: Json) -> Json:
    """Picks the fields that the task has. One that takes a job takes its model from there."""
    names = _SPECS[task].model_fields.keys() - ({"model"} if "job" in _SPECS[task].model_fields else set())
    return {name: value for name, value in fields.items() if name in names}


def _recoded(trials: pa.Table, coding: str) -> pa.Table:
    if coding == "correct":
        return trials.drop_columns([name for name in ("response", "answer") if name in trials.column_names])
    if "answer" not in trials.column_names:
        answer, other = (np.resize(keys, len(trials)) for keys in (["left", "right"], ["right", "left"]))
        trials = _recoded(trials, "correct").append_column("answer", pa.array(answer))
        trials = trials.append_column("response", pc.if_else(trials["correct"], answer, other))
    return trials.drop_columns("correct")


def _run(reached: Reached, task: str, *, draws: bool = True, **fields: Any) -> Job:
    job = run_job(task, **fields)
    assert len(next(iter(job.tables.values()))), f"The main table of {task} is empty: {job.warnings}"
    reached.tasks.add(task)
    if draws:
        _draw(job)
        reached.figures |= {(task, name) for name in job.figures}
    return job


def _draw(job: Job) -> None:
    page = job.report().decode()
    if page.count("<img ") != len(job.figures):
        # The report hides the error of a figure that fails, and this raises it.
        for name in job.figures:
            job.figure(name)
    assert page.count("<img ") == len(job.figures)
    assert "<h2>Methods</h2>" in page


@cache
def _connectome() -> tuple[Job, Reached]:
    """Returns a connectome job on scans of four regions, of people with the labels that `simulate` gives."""
    rng, regions, reached = np.random.default_rng(0), ["a", "b", "c", "d"], Reached()
    with zipfile.ZipFile(scans := io.BytesIO(), "w") as archive:
        for number in range(1, PEOPLE + 1):
            with archive.open(f"sub-{number}_timeseries.tsv", "w") as file:
                np.savetxt(file, rng.standard_normal((40, 4)), delimiter="\t", header="\t".join(regions), comments="")
    places = dict(zip("xyz", rng.uniform(-40, 40, (3, 4)), strict=True))
    atlas = pa.table({"region": regions, "network": ["front", "back"] * 2} | places)
    return _run(reached, "connectome", data=scans.getvalue(), atlas=atlas), reached

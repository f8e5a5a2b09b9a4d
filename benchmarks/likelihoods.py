"""What formulas, covariates and plain NumPy add to a likelihood's cost. Needs an idle machine.

python -m benchmarks.likelihoods
"""

import ctypes
import time
import timeit
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from benchmarks.harness import benchmark, report
from cogfit_jobs.in_process import run_job
from cogfit_science.design import resolution
from cogfit_science.design.design import Designer
from cogfit_science.design.settings import ModelSpec, resolve_settings
from cogfit_science.models.registry import AnyModel
from cogfit_science.trials.tables import from_table
from examples.wald.cogfit_wald import Wald

TRIALS = 1000
SHARED = {"A": 0.5, "B": 0.75, "t0": 0.2}
NORMAL = SHARED | {"v": 1, "v:match[true]": 1.5, "sv": 1}
ACTR = {"mu_c": -0.5, "mu_f": -1.5, "sigma_c": 1, "sigma_f": 1.5, "F": 1, "t_er": 0.05}


def lba(rates: str) -> dict[str, str]:
    return {"name": "lba", "rates": rates}


RACES: dict[str, tuple[dict[str, Any], dict[str, float]]] = {
    "actr_lba": ({"name": "actr_lba"}, ACTR | {"start_range": 0.4}),
    "lba, truncated normal": (lba("truncated_normal"), NORMAL),
    "lba, normal": (lba("normal"), NORMAL),
    "lba, gamma": (lba("gamma"), SHARED | {"v": 2, "v:match[true]": np.log(2), "sv": 1}),
    "lba, Frechet": (lba("frechet"), SHARED | {"v": 1, "v:match[true]": np.log(2), "sv": 0.4}),
    "lnr": ({"name": "lnr"}, {"m": 0, "m:match[true]": -0.7, "s": 0.5, "t0": 0.2}),
    "rdm": ({"name": "rdm"}, SHARED | {"v": 1, "v:match[true]": np.log(2.5), "s": 1}),
}
"""Each race's model and values."""


def timed(model: dict[str, Any] | ModelSpec, values: dict[str, float], table: pa.Table) -> tuple[float, float]:
    """Trials a second, of the value and the gradient as a fit asks for them; and the log-likelihood."""
    spec: AnyModel = model if isinstance(model, ModelSpec) else TypeAdapter(AnyModel).validate_python(model)
    spec = spec.model_copy(update={"parameters": resolve_settings(spec.build(), spec.parameters, priors=True)})
    spec, _ = resolution.resolve_design(spec, trials := from_table(table))
    design, trials = Designer(spec)(trials)
    data, point = design.likelihood(trials).data, design.values_at(values | {"lapse": 0})
    kernel, gradient = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)(design.kernels.loglik), point.copy()
    pointers = point.ctypes.data, data.ctypes.data, gradient.ctypes.data
    calls, _ = (timer := timeit.Timer(lambda: kernel(*pointers), timer=time.process_time)).autorange()
    return len(table) * calls / min(timer.repeat(7, calls)), kernel(*pointers)  # as many rounds as rtdists has


def simulated(model: dict[str, Any], values: dict[str, float], **fields: Any) -> pa.Table:
    job = run_job("simulate", model=model, values=values | {"lapse": 0}, participants=1, trials=TRIALS, **fields)
    return job.tables["trials"]


def racing() -> None:
    cases = RACES["lba, truncated normal"], RACES["rdm"]
    of_lba, of_rdm = (timed(model, values, simulated(model, values))[0] for model, values in cases)
    report("rdm's cost over lba's", of_lba / of_rdm, "x", most=1.5)


def formulas() -> None:
    model, values = RACES["lba, truncated normal"]
    factors = {"emphasis": ["accuracy", "neutral", "speed"], "difficulty": ["easy", "hard"]}
    table = simulated(model, values, factors=factors)
    without = timed(model | {"parameters": {"v": {"formula": "~ 1"}, "sv": {"fixed": 1}}}, values, table)[0]
    report("lba without any formula", 1e9 / without, "ns a trial")
    for given, most in (
        ({"B": "~ emphasis"}, 2),
        ({"B": "~ emphasis + accumulator", "v": "~ match * difficulty", "t0": "~ emphasis"}, 2),
    ):
        parameters = {name: {"formula": formula} for name, formula in given.items()}
        ratio = without / timed(model | {"parameters": parameters}, values, table)[0]
        report("  " + ", ".join(f"{name} {formula}" for name, formula in given.items()), ratio, "x that", most=most)


def covariates() -> None:
    """Each race's first parameter follows a covariate that has a new value on every trial."""
    for label, (model, values) in RACES.items():
        table = simulated(model, values).append_column("x", pa.array(np.random.default_rng(0).normal(size=TRIALS)))
        name, rts = next(name for name in ("mu_c", "v", "m") if name in values), table["rt"].to_numpy()
        varied = model | {"parameters": {name: {"formula": "~ x" if name == "mu_c" else "~ match * x"}}}
        deadline = np.quantile(rts, 0.95)
        timed_out = table.drop_columns("rt").append_column("rt", pa.array(rts, mask=rts >= deadline))
        observed = {
            "": table,
            ", with a deadline": with_columns(timed_out, deadline=deadline),
            ", with a cut": with_columns(table, rt_min=0, rt_max=rts.max()),
            ", with a window": with_columns(table, rt_min=rts.min(), rt_max=rts.max()),
        }
        for how, trials in observed.items():
            ratio = timed(model, values, trials)[0] / timed(varied, values | {f"{name}:x": 0.1}, trials)[0]
            report(f"{label}: a covariate{how}", ratio, "x a plain trial", most=None if how else 2.5)


def with_columns(table: pa.Table, **constants: float) -> pa.Table:
    for name, value in constants.items():
        table = table.append_column(name, pa.array(np.full(len(table), value)))
    return table


def plain_numpy() -> None:
    model, values = RACES["lnr"]
    wald = timed(Wald(name="wald"), {"v": 3, "a": 1, "p": 0.9, "t0": 0.2}, simulated(model, values))[0]
    report("the shifted Wald, in plain NumPy", 1e9 / wald, "ns a trial")


if __name__ == "__main__":
    with benchmark():
        racing()
        formulas()
        covariates()
        plain_numpy()

"""Studies of each model whose people differ in some parameters alone, from generators that are not the product's."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_jobs.in_process import Job, run_job
from tests.support.independent import diffusion, memory, races, zero_back

Draw = Callable[[np.random.Generator, int], Any]
Values = dict[str, Any]


def _normal(mean: float, sd: float, lowest: float = -np.inf, highest: float = np.inf) -> tuple[float, Draw]:
    return mean, lambda rng, people: rng.normal(mean, sd, people).clip(lowest, highest)


def _lognormal(median: float) -> tuple[float, Draw]:
    return median, lambda rng, people: median * rng.lognormal(0, 0.2, people)


# Each parameter's value where people are alike, and its spread as on the model's page. A pair is wrong, then right.
POPULATIONS: dict[str, dict[str, tuple[Any, Draw]]] = {
    "actr_lba": {
        "mu_c": _normal(-0.5, 0.5, highest=-0.1),
        "mu_f": _normal(-1.5, 0.5, highest=-0.1),
        "sigma_f": _normal(1.5, 0.5, 0.1),
        "t_er": _normal(0.75, 0.5, 0.1),
    },
    "actr_memory": {
        "d": _normal(0.5, 0.1, 0.1, 0.9),
        "tau": _normal(-1.2, 0.3),
        "s": _lognormal(0.3),
        "F": _lognormal(1),
        "f": _lognormal(0.7),
        "s_rt": _lognormal(0.35),
        "t_er": _normal(0.5, 0.1, 0.2, 1),
    },
    "actr_zero_back": {
        "c": _normal(-0.43, 0.22, -1, 1),
        "Wg": _normal(0.93, 0.33, 0, 2),
        "Wi": _normal(0.68, 0.34, 0, 2),
        "d": _normal(0.53, 0.1, 0.2, 0.8),
    },
    "ddm": {
        "v": _normal(2, 0.5, 0.5),
        "a": _lognormal(1.5),
        "t0": _normal(0.25, 0.06, 0.1),
    },
    "lba": {
        "v": ((1, 2.8), lambda rng, people: rng.normal((1, 1.8), (0.4, 0.45), (people, 2)).cumsum(axis=1)),
        "A": _normal(0.7, 0.14, 0.1),
        "B": _normal(1, 0.2, 0.1),
        "t0": _normal(0.25, 0.06, 0.1),
    },
    "lnr": {
        "m": ((-0.4, -1.1), lambda rng, people: rng.normal((-0.4, -0.7), (0.25, 0.2), (people, 2)).cumsum(axis=1)),
        "s": _lognormal(0.5),
        "t0": _normal(0.25, 0.06, 0.1),
    },
    "rdm": {
        "v": ((1, 2.7), lambda rng, people: rng.normal((1, 1.7), (0.3, 0.4), (people, 2)).clip(0.2).cumsum(axis=1)),
        "B": _normal(1, 0.2, 0.3),
        "t0": _normal(0.25, 0.06, 0.1),
    },
}
TRIALS = dict.fromkeys(POPULATIONS, 200) | {"actr_memory": 220, "actr_zero_back": 80}


def _person(model: str, rng: np.random.Generator, trials: int, values: Values) -> races.Columns:
    if model == "actr_memory":
        return memory.learner(rng, items=trials // 11, **values)
    if model == "actr_lba":
        return races.actr_lba(rng, trials, start_range=0.5, **values)
    if model == "ddm":
        return diffusion.ddm(rng, trials, sv=0.8, st0=0.1, **values)
    if model in ("lba", "rdm"):
        wrong, right = values.pop("v")
        return (races.lba if model == "lba" else diffusion.rdm)(rng, trials, v_wrong=wrong, v_right=right, **values)
    (wrong, right), s = values.pop("m"), values.pop("s")
    return races.lnr(rng, trials, m_wrong=wrong, m_right=right, s_wrong=s, s_right=s, **values)


def study(
    model: str, differing: Collection[str], seed: int, people: int = 50, trials: int | None = None
) -> tuple[pa.Table, Values]:
    """Returns the trials of people labelled 0, 1 and so on, and each parameter's values."""
    rng, trials = np.random.default_rng(seed), trials or TRIALS[model]
    values = {
        name: draw(rng, people) if name in differing else np.array([usual] * people)
        for name, (usual, draw) in POPULATIONS[model].items()
    }
    if model == "actr_zero_back":
        return zero_back.study(rng, people, trials // 10, exact=False, **values), values
    each = [_person(model, rng, trials, {name: column[k] for name, column in values.items()}) for k in range(people)]
    return races.study(each), values


def fit(model: str, trials: pa.Table, parameters: Values | None = None, **fields: Any) -> Job:
    everyone: Values = {"select": {"above_chance": False}} if model == "actr_zero_back" else {}
    return run_job("fit", data=trials, model={"name": model, "parameters": parameters or {}}, **everyone, **fields)


def ranked(model: str, differing: Collection[str], seed: int, people: int = 50, **fields: Any) -> list[str]:
    """Lists the parameters that `importance` ranks, in order."""
    fitted = fit(model, study(model, differing, seed, people)[0], method={"intervals": False, "starts": 1}, runs=0)
    ranking = run_job("importance", seed, job=fitted, **fields).tables["ranking"]
    return list(ranking.filter(pc.field("rank").is_valid())["parameter"].to_pylist())

"""Coverage of the diffusion models' default intervals, for people who differ, and 2% of whose trials are guesses."""

from functools import partial

import numpy as np

from benchmarks.defaults.rows import Figure, Row
from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.arrays import Floats
from tests.support import flawed_studies as flawed
from tests.support.independent import diffusion, races
from tests.support.independent.races import Columns

_GUESSES, _ST0 = 0.02, 0.15


def _coverage(model: str, people: list[Columns], truth: dict[str, Floats]) -> list[Figure]:
    job = run_job("fit", data=races.study(people).drop_columns("is_guess"), model={"name": model})
    shares = zip(truth, flawed.intervals(job, truth).coverage, strict=True)
    return [Figure(f"coverage of {name}", 100 * share, least=90) for name, share in shares]


def _named(person: Columns, is_upper: Floats) -> Columns:
    """Takes trials on which `correct` marks the upper bound, and whether each one's answer is there."""
    named = {"response": np.where(person["correct"], "right", "left"), "answer": np.where(is_upper, "right", "left")}
    return {"rt": person["rt"], "is_guess": person["is_guess"]} | named


def _ddm(trials: int, is_biased: bool, sw: float, count: int, seed: int) -> list[Figure]:
    rng, people = np.random.default_rng(seed), []
    v, a, t0 = rng.uniform(0.8, 3.2, count), rng.uniform(0.9, 2.2, count), rng.uniform(0.2, 0.4, count)
    w, is_upper = 0.5 + is_biased * rng.uniform(-0.1, 0.1, count), np.resize([True, not is_biased], trials)
    for k in range(count):
        drifts = np.where(is_upper, v[k], -v[k])
        person = diffusion.ddm(rng, trials, v=drifts, a=a[k], w=w[k], t0=t0[k], sv=1, sw=sw, st0=_ST0)
        person = flawed.contaminated(person, rng, _GUESSES)
        people.append(_named(person, is_upper) if is_biased else person)
    return _coverage("ddm", people, {"v": v, "a": a, "t0_mean": t0 + _ST0 / 2} | ({"w": w} if is_biased else {}))


def _rdm(trials: int, count: int, seed: int) -> list[Figure]:
    rng = np.random.default_rng(seed)
    wrong, right, B, t0 = rng.uniform((0.5, 2, 0.7, 0.2), (1.5, 3.5, 1.5, 0.4), (count, 4)).T
    each = (diffusion.rdm(rng, trials, v_right=right[k], v_wrong=wrong[k], B=B[k], t0=t0[k]) for k in range(count))
    people = [flawed.contaminated(person, rng, _GUESSES) for person in each]
    return _coverage("rdm", people, {"v false": wrong, "v true": right, "B": B, "t0": t0})


ROWS = [
    *(Row(f"ddm, {n} trials: sv 1, st0 0.15 s, by accuracy", partial(_ddm, n, False, 0)) for n in (100, 400)),
    *(Row(f"ddm, {n} trials: the same, by answer, with a bias", partial(_ddm, n, True, 0)) for n in (100, 400)),
    Row("ddm, 400 trials: by accuracy, with an sw of 0.2 that the fit lacks", partial(_ddm, 400, False, 0.2)),
    *(Row(f"rdm, {n} trials: A 0.5", partial(_rdm, n)) for n in (100, 400)),
]

"""The hierarchical Forstmann LBA in PyMC, with cogfit's priors, sampled by nutpie.

It runs in an environment of its own: python benchmarks/pymc_lba.py FILE DRAWS. It prints the CPU seconds, and the least
effective sizes of a population mean and of a participant's term.
"""

import sys
import time
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt


def _phi(z: Any) -> tuple[Any, Any]:
    return 0.5 * pt.erfc(-z / np.sqrt(2)), pt.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _accumulator(t: Any, v: Any, A: Any, B: Any) -> tuple[Any, Any]:
    """Returns the density and the survivor, for truncated normal rates with an SD of 1."""
    near, far = B / t - v, (A + B) / t - v
    (below_near, at_near), (below_far, at_far), positive = _phi(near), _phi(far), _phi(v)[0]
    density = (v * (below_far - below_near) + at_near - at_far) / A
    finished = 1 + t / A * (near * below_near - far * below_far + at_near - at_far)
    return density / positive, 1 - finished / positive


def main(path: str, draws: int) -> None:
    trials = pd.read_csv(path)
    who, rt, correct = pd.factorize(trials.subjects)[0], trials.rt.to_numpy(), (trials.R == trials.S).to_numpy()
    neutral, speed = (trials.E.eq(name).to_numpy(float) for name in ("neutral", "speed"))
    start = np.array([1.5, 1.7, -0.4, -0.4, -0.1, -0.8, -2])  # near the mode, which spares it a long warm-up
    with pm.Model() as model:
        A, B, t0 = pm.LogNormal("A", -0.36, 0.5), pm.LogNormal("B", 0, 0.7), pm.LogNormal("t0", -1.3, 0.5)
        effects = pm.Normal("effects", [2, 0, 0, 0], [3, 3, 0.97, 0.97])
        mean = pm.Deterministic(
            "mean", pt.stack([effects[0], effects[1], pt.log(A), pt.log(B), effects[2], effects[3], pt.log(t0)])
        )
        scales = pm.HalfNormal.dist([1.5, 1.5, 0.48, 0.48, 0.48, 0.48, 0.4])
        root, *_ = pm.LKJCholeskyCov("root", n=7, eta=2, sd_dist=scales)
        person = pm.MvNormal("person", mean, chol=root, shape=(who.max() + 1, 7))  # centred, which suits so many trials
        t = pt.maximum(rt - pt.exp(person[:, 6])[who], 1e-3)
        range_, gap = (
            pt.exp(person[:, 2])[who],
            pt.exp(person[who, 3] + person[who, 4] * neutral + person[who, 5] * speed),
        )
        won = _accumulator(t, person[who, 0] + person[who, 1] * correct, range_, gap)[0]
        lost = _accumulator(t, person[who, 0] + person[who, 1] * ~correct, range_, gap)[1]
        pm.Potential("trials", pt.log(pt.maximum(won * lost, 1e-30)).sum())
    points = {
        "person": np.random.default_rng(0).normal(start, 0.05, (who.max() + 1, 7)),
        "effects": start[[0, 1, 4, 5]],
        "A": 0.7,
        "B": 0.7,
        "t0": 0.14,
    }
    compiled = nutpie.compile_pymc_model(model, initial_points=points, jitter_rvs=set())
    began = time.process_time()
    trace = nutpie.sample(compiled, draws=draws, tune=300, chains=2, seed=1, progress_bar=False)
    seconds, ess = time.process_time() - began, az.ess(trace, var_names=["mean", "person"])
    print(seconds, float(ess["mean"].min()), float(ess["person"].min()))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

"""A few weighted times against the whole sum of a participant's log densities."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_science.design.design import Designer
from cogfit_science.inference.bayes.fidelity import TOLERANCE
from cogfit_science.inference.optimise.fitter import Optimiser
from cogfit_science.likelihoods.condensing import condense
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(1, 2000), st.integers(1, 4), st.sampled_from([2, 3, 12]))
def test_each_runs_nodes_have_its_count_and_its_sum_of_a_smooth_function(seed, count, cells, decimals):
    rng = np.random.default_rng(seed)
    cell, times = rng.integers(cells, size=count), (0.3 + rng.lognormal(-1, 0.6, count)).round(decimals)
    runs = 2 * cell + (rng.random(count) < 0.2)
    sources, nodes, weights = condense(cell, runs, times)
    assert np.bincount(runs[sources], weights) == pytest.approx(np.bincount(runs))
    sums = np.bincount(runs[sources], weights * np.log(nodes - 0.25) ** 2)
    assert sums == pytest.approx(np.bincount(runs, np.log(times - 0.25) ** 2), rel=1e-6)
    assert times.min() <= nodes.min() <= nodes.max() <= times.max()
    assert len(nodes) <= min(count, 0.15 * count + 70 * cells)


@pytest.mark.parametrize("name", ["lba", "lnr", "actr_lba", "ddm", "rdm"])
@pytest.mark.parametrize("fields", [{"select": {"renormalize": False}}, {"select": {"rt": [0.2, 5]}, "deadline": 4}])
def test_the_likelihood_and_its_gradient_are_kept(name, fields):
    data, method = (run_job("simulate", model={"name": name}, participants=1, trials=600), "trials"), {"starts": 1}
    job = run_job("fit", data=data, model={"name": name}, method=method, checks={"skip": True}, **fields)
    (trials,) = batching.unpack(finished.batch(job.tables["trials"], job.tables["fits"].select(["participant"])))
    design, trials = Designer(FitSpec.model_validate(job.spec).model)(trials)
    fit = Optimiser(design, starts=2, intervals=True)(trials, np.random.default_rng(0))
    values, ses = fit.values, fit.summary.se[: len(fit.values)]
    whole, condensed = design.likelihood(trials), design.likelihood(trials, condensed=True)
    assert (whole.is_condensed, condensed.is_condensed) == (False, True)
    (total, gradient), (near, near_gradient) = (
        evaluate(design.kernels.loglik, values, each.data) for each in (whole, condensed)
    )
    assert near == pytest.approx(total, abs=0.01)
    assert np.abs((near_gradient - gradient) * ses)[design.free].max() < TOLERANCE

"""rdm, on people from a generator that is not the product's."""

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job
from tests.support.independent import diffusion, races


def fit(parameters):
    table = races.study([diffusion.rdm(np.random.default_rng(0), 5000)])
    model = {"name": "rdm", "parameters": parameters | {"lapse": {"fixed": 0}}}
    job = run_job("fit", data=table, model=model, method={"name": "ml", "intervals": False})
    return job.rows("fits")[0]["loglik"], {(row["parameter"], row["match"]): row for row in job.rows("estimates")}


def test_the_truth_is_recovered_and_another_anchor_only_rescales_it():
    (loglik, rows), (rescaled_loglik, rescaled) = fit({}), fit({"s": {"formula": "~ match", "fixed": 0.1}})
    assert rescaled_loglik == pytest.approx(loglik, abs=1e-4)
    for key, truth in {("v", "true"): 2.7, ("v", "false"): 1, ("B", None): 1, ("b", None): 1.5}.items():
        assert rows[key]["estimate"] == pytest.approx(truth, abs=3 * rows[key]["se"])
        assert rescaled[key]["estimate"] == pytest.approx(rows[key]["estimate"] / 10, rel=1e-2)


def test_noisier_errors_do_not_inflate_an_effect_on_the_threshold():
    rng, count = np.random.default_rng(0), 20_000
    is_hurried = np.arange(count) % 2 == 1
    distances = np.where(is_hurried, 0.6, 1.1) + 0.4 * rng.random((2, count))
    right, wrong = (rng.wald(k / v, (k / s) ** 2) for k, v, s in zip(distances, (4.2, 0.4), (1, 1.3), strict=True))
    trials = {"rt": 0.23 + np.minimum(right, wrong), "correct": right < wrong}
    table = races.study([trials | {"emphasis": np.where(is_hurried, "speed", "accuracy")}])

    def misses(noise):
        model = {"name": "rdm", "parameters": {"B": {"formula": "~ emphasis"}, **noise}}
        job = run_job("fit", data=table, model=model, method={"intervals": False}, checks={"skip": True})
        (row,) = (row for row in job.rows("coefficients") if row["term"] == "emphasis[speed]")
        return abs(row["estimate"] - np.log(0.6 / 1.1)) > 3 * row["se"]

    assert not misses({})
    assert misses({"s": {"fixed": 1}})

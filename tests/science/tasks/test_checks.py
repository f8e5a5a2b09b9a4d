"""The checks of a fit: its test, the table `checks`, and the columns that it leaves out."""

import numpy as np

from cogfit_jobs.in_process import run_job
from tests.support.independent import races


def fit(data, name="lnr", parameters=None, **fields):
    model = {"name": name, "parameters": parameters or {}}
    return run_job("fit", **{"data": data, "model": model, "method": {"intervals": False}} | fields)


def test_a_bad_fit_stands_out():
    rng = np.random.default_rng(0)
    people = [races.actr_lba(rng, 300, sigma_c=0.4) for _ in range(6)]
    people[0]["rt"][::2] += 6
    job = fit(races.study(people), "actr_lba")
    assert [row["p_adjusted"] < 0.01 for row in job.rows("goodness")] == [True] + [False] * 5
    (warning,) = (warning for warning in job.warnings if "poorly in 1 of 6 fits ('0')" in warning)
    assert f"by {100 * job.rows('goodness')[0]['ks']:.0f}% of the responses" in warning

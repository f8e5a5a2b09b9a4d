"""A hierarchical fit says what it is doing, and what it has found outlasts a cancel."""

import pytest

from cogfit_science.inference.bayes import draws
from tests.stack import eventually
from tests.support.cohorts import study

pytestmark = pytest.mark.slow


def submit(api, **method):
    return api.submit(api.dataset(study(12, 60, seed=1)), wait=0, method={"name": "bayes", "draws": 50} | method).json()


def drawn(api, job):
    """Returns the length of the chains, by the table and by the file."""
    (chain, *_), content = api.rows(job, "sampler"), api.get(job["links"]["files/draws.nc"]).content
    return chain["draws"], draws.read(content).sizes["draw"]


def test_a_cancelled_fit_keeps_the_rounds_that_had_finished(api):
    job = submit(api, chains=2, retries=5)
    assert job["progress"]["stage"] == "Round 1: warming up."
    eventually(lambda: "R-hat" in api.job(job)["progress"]["stage"], 300)
    job = api.post(job["links"]["self"] + "/cancel").json()
    assert job["state"] == "cancelled"
    assert {row["status"] for row in api.rows(job, "population")} == {"unconverged"}
    assert len(set(drawn(api, job))) == 1


def test_a_finished_fit_replaces_what_its_earlier_rounds_had_found(api):
    job = api.succeeded(submit(api, chains=2, retries=1))
    assert (job["state"], job["tables"][0], job["progress"]) == ("succeeded", "estimates", {"done": 5, "total": 5})
    assert len(job["tables"]) == len(set(job["tables"]))
    assert "bayes_factor" in api.rows(job, "population")[0]
    assert len(set(drawn(api, job))) == 1

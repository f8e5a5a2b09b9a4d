"""Jobs that read other jobs, and their figures."""

import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import pytest

from cogfit_jobs.in_process import run_job
from tests.hcp_files import tab_files, zipped
from tests.stack import accepted

MODEL = {"name": "actr_zero_back"}
SLOW = {"task": "recover", "model": MODEL, "participants": 50_000}


def post(api, **spec):
    return api.post_job(spec)


def submit(api, **spec):
    return accepted(api.post_job(spec))


def table(job, name):
    return {"job": job["id"], "table": name}


RANKING = {"procedure": "decremental", "runs": 5}


def test_a_whole_chain_can_be_submitted_at_once(api, server):
    with server.holding_jobs():
        people = submit(api, task="simulate", model=MODEL, participants=30, seed=1)
        fit = submit(api, task="fit", model=MODEL, data=table(people, "trials"), seed=1, method={"intervals": False})
        ranked = submit(api, task="importance", job=fit["id"], seed=1, **RANKING)
        again = submit(api, task="simulate", model=MODEL, values=table(fit, "estimates"), schedule=table(fit, "trials"))
    assert (ranked["state"], again["state"]) == ("waiting", "waiting")
    ranked, again = api.succeeded(ranked), api.succeeded(again)

    trials = run_job("simulate", model=MODEL, participants=30).tables["trials"]
    here = run_job("importance", job=run_job("fit", data=trials, model=MODEL, method={"intervals": False}), **RANKING)
    assert (ranked["tables"], api.rows(ranked, "ranking")) == (["ranking", "importance"], here.rows("ranking"))
    assert ranked["progress"] == {"done": here.units, "total": here.units}

    provenance = api.get(ranked["links"]["provenance"]).json()
    assert provenance["inputs"] == [{"field": "job", "job": fit["id"]}]
    assert provenance["submitted_spec"] == {"task": "importance", "job": fit["id"], "seed": 1} | RANKING
    assert [parent["job"] for parent in provenance["parents"]] == [people["id"], fit["id"]]
    assert provenance["parents"][1]["inputs"] == [{"field": "data", **table(people, "trials")}]
    assert provenance["parents"][1]["spec"]["units"] == {"rt": "s", "onset": "s"}
    assert [api.delete(job["links"]["self"]).status_code for job in (fit, ranked, again, fit)] == [409, 204, 204, 204]


def test_a_cancelled_parent_fails_all_that_wait_on_it_with_the_cause(api):
    parent = submit(api, **SLOW)
    child = submit(api, task="fit", model=MODEL, data=table(parent, "fits"))
    grandchild, spared = (submit(api, task="importance", job=child["id"]) for _ in range(2))
    assert api.post(f"{spared['links']['self']}/cancel").json()["state"] == "cancelled"
    wrong = post(api, task="fit", model=MODEL | {"parameters": {"x": {"fixed": 1}}}, data=table(parent, "fits"))
    assert (wrong.status_code, wrong.json()["pointer"]) == (422, "/model/parameters/x")

    api.post(f"{parent['links']['self']}/cancel")
    error = api.ended(grandchild)["error"]
    assert all(words in error["detail"] for words in (child["id"], parent["id"], "was cancelled"))
    assert (api.job(child)["error"]["pointer"], api.job(spared)["state"]) == ("/data/job", "cancelled")
    assert post(api, task="importance", job=child["id"]).json()["detail"] == error["detail"]


def test_a_fault_found_after_waiting_is_the_problem_that_submitting_would_have_given(api):
    steps = {
        "parent": {"task": "recover", "model": MODEL, "participants": 3},  # without a formula, it has no coefficients
        "child": {"task": "fit", "model": MODEL, "data": {"step": "parent", "table": "coefficients"}},
    }
    jobs = api.pipeline(steps)
    refusal = post(api, task="fit", model=MODEL, data=table(jobs["parent"], "coefficients")).json()
    assert (jobs["child"]["error"], refusal["pointer"]) == (refusal, "/data/table")
    assert "has no table 'coefficients'" in refusal["detail"]
    mistyped = post(api, task="fit", model=MODEL, data=table(jobs["parent"], "recovry")).json()
    assert "Did you mean 'recovery'" in mistyped["detail"]


def test_a_mistyped_table_is_refused_while_its_job_goes_on(api):
    parent = submit(api, **SLOW)
    refusal = post(api, task="fit", model=MODEL, data=table(parent, "fit")).json()
    assert api.post(f"{parent['links']['self']}/cancel").json()["state"] == "cancelled"
    assert (refusal["status"], refusal["pointer"]) == (422, "/data/table")
    assert "Did you mean 'fits'" in refusal["detail"]


def test_another_projects_job_is_no_input(api, server):
    theirs = api.run(task="simulate", model=MODEL, participants=1)
    with server.new_project() as other:
        refusal = post(other, task="fit", model=MODEL, data=table(theirs, "trials")).json()
        assert (refusal["pointer"], refusal["detail"][:15]) == ("/data/job", "There is no job")
        assert other.get(f"{theirs['links']['self']}/figures/any").status_code == 404


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        ({"task": "simulte"}, "/task", "Did you mean 'simulate'"),
        ({"task": "simulate", "model": {}}, "/model/name", "required"),
        ({"task": "simulate", "model": MODEL | {"base_level": "hybrid"}}, "/model/base_level", "'exact'"),
        (
            {"task": "simulate", "model": {"name": "actr_lba", "base_level": "exact"}},
            "/model/base_level",
            "Unknown key",
        ),
        ({"task": "simulate", "model": MODEL, "values": {"d": "0.5"}}, "/values/d", "number"),
        ({"task": "simulate", "model": MODEL, "values": {"d": {"normal": [0.5]}}}, "/values/d/normal", "too short"),
        ({"task": "simulate", "model": MODEL, "values": {"job": "x"}}, "/values/table", "required"),
        ({"task": "simulate", "preset": "rice"}, "/preset", "rice_stocco_2021"),
        ({"task": "recover", "model": {"name": "actr_lba"}, "method": {"name": "rmse_powell"}}, "/method/name", "suit"),
        ({"task": "recover", "preset": "rice_stocco_2021", "method": {"starts": 3}}, "/method/starts", "Unknown key"),
        ({"task": "connectome", "data": "ds_0", "atlas": "power"}, "/atlas", "Give 'power2011'"),
        ({"task": "connectome", "data": "ds_0", "shrinkage": "lw"}, "/shrinkage", "'ledoit_wolf'"),
        ({"task": "importance", "job": "job_0"}, "/job", "There is no job"),
    ],
)
def test_a_wrong_field_is_pointed_at(api, spec, pointer, words):
    problem = post(api, **spec).json()
    assert (problem["status"], problem["pointer"]) == (422, pointer), problem
    assert words in problem["detail"]


@pytest.mark.slow
def test_an_hcp_archive_goes_from_upload_to_every_figure(api):
    archive = zipped(tab_files(run_job("simulate", model=MODEL, participants=10).tables["trials"]))
    fit = api.run(task="fit", preset="rice_stocco_2021", data=api.dataset(archive))
    ranked = api.run(task="importance", job=fit["id"], runs=5)
    recovery = api.run(task="recover", model={"name": "actr_lba"}, participants=3)
    assert (fit["figures"], ranked["figures"]) == (
        ["performance", "predictions", "estimates", "checks"],
        ["importance"],
    )
    assert len(api.rows(ranked, "importance")) == 5 + 4 + 3 + 2

    before = api.get(fit["links"]["provenance"]).json()
    links = [job["links"][f"figures/{name}"] for job in (fit, ranked, recovery) for name in job["figures"]]
    with ThreadPoolExecutor(8) as pool:
        first = list(pool.map(api.get, links * 2))
    for response in first:
        assert response.headers["content-type"] == "image/svg+xml", response.text
        assert "sandbox" in response.headers["content-security-policy"]
        assert ET.fromstring(response.content).tag.endswith("svg")
    assert f"r = {api.rows(fit, 'correlations')[0]['r']:.2f}" in first[1].text
    assert api.get(links[0]).content == first[0].content
    assert api.get(links[0], params={"format": "png"}).content.startswith(b"\x89PNG")
    assert (api.job(fit), api.get(fit["links"]["provenance"]).json()) == (fit, before)
    assert "Did you mean 'predictions'" in api.get(links[1].partition("?")[0][:-1]).json()["detail"]

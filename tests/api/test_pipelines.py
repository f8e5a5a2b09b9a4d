"""Scans to predictions, through the service."""

import csv
import io
import json
import xml.etree.ElementTree as ET
from functools import partial

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from examples import simulate_cohort
from tests.hcp_files import tarred
from tests.stack import cogfit

MODEL = {"name": "actr_zero_back"}
PEOPLE = {"task": "simulate", "model": MODEL}


def pipeline(api, wait=0, **steps):
    return api.post("/v1/pipelines", json={"steps": steps}, headers={"Prefer": f"wait={wait}"})


def succeeded(response):
    assert response.status_code == 202, response.text
    jobs = response.json()["steps"]
    assert {job["state"] for job in jobs.values()} == {"succeeded"}, [job["error"] for job in jobs.values()]
    return jobs


def of(step, table):
    return {"step": step, "table": table}


@pytest.mark.slow
def test_abide_goes_from_upload_to_a_prediction_of_age(api, shared):
    scans, people = (
        api.dataset(shared / "data/brain/abide" / name) for name in ("nyu_rois_ho.zip", "nyu_phenotypes.csv")
    )
    features = {"data": of("brains", "edges")}
    age = {
        "task": "lasso",
        "features": features,
        "outcome": {"data": people, "column": "AGE_AT_SCAN"},
        "permutations": 0,
        "repeats": 1,
    }
    jobs = succeeded(
        pipeline(
            api,
            120,
            guess={"task": "predict", "job": {"step": "age"}, "features": features},
            age=age | {"seed": 1},
            brains={"task": "connectome", "data": scans},
        )
    )
    flat = {
        row["participant"]: row["unusable_regions"]
        for row in api.rows(jobs["brains"], "quality")
        if not row["included"]
    }
    assert (len(flat), flat["0050958"], set(flat.values())) == (8, "3455", {"3455", "3701"})
    assert "'0050958': Flat, incomplete or absent: '3455'" in jobs["brains"]["warnings"][0]
    (summary,) = api.rows(jobs["age"], "summary")
    assert summary["n"] == 164
    assert 0.2 < summary["r_out_of_sample"] < summary["r_in_sample"]
    fitted = [row["in_sample"] for row in api.rows(jobs["age"], "predictions")]
    assert [row["AGE_AT_SCAN"] for row in api.rows(jobs["guess"], "predictions")] == pytest.approx(fitted)
    parents = api.get(jobs["guess"]["links"]["provenance"]).json()["parents"]
    assert [source["name"] for parent in parents for source in parent["inputs"] if "name" in source] == [
        "trials.csv"
    ] * 2
    assert [parent["job"] for parent in parents] == [jobs["brains"]["id"], jobs["age"]["id"]]


@pytest.mark.slow
def test_edges_are_served_with_a_column_each(api):
    scans = np.random.default_rng(0).standard_normal((30, 50, 200)).round(2)
    archive = tarred(
        {
            f"={k:02}.txt": "\n".join(" ".join(map(str, row)) for row in scan.tolist()).encode()
            for k, scan in enumerate(scans)
        }
    )
    dataset = api.upload(archive, "scans.tar.gz").json()
    assert (dataset["kind"], dataset["shape"]["rows"]) == ("archive", 30)
    assert api.get(f"/v1/datasets/{dataset['id']}/content").content == archive
    (job,) = succeeded(
        pipeline(
            api, 60, only={"task": "connectome", "data": dataset["id"], "kind": "pearson", "regions_in": "columns"}
        )
    ).values()
    expected = [np.corrcoef(scan.T)[np.triu_indices(200, 1)] for scan in scans]

    pages = list(api.pages(job["links"]["edges"]))
    assert [len(page) for page in pages] == [25, 5]
    assert list(pages[1][0].items())[:2] == [("participant", "=25"), ("1-2", pytest.approx(expected[25][0]))]
    read_csv = partial(pyarrow.csv.read_csv, read_options=pyarrow.csv.ReadOptions(block_size=1 << 25))
    for format, read, first in (("csv", read_csv, "'=00"), ("parquet", pq.read_table, "=00")):
        table = read(io.BytesIO(api.get(job["links"]["edges"], params={"format": format}).content))
        assert (table.column_names[-1], table["participant"][0].as_py()) == ("199-200", first)
        np.testing.assert_allclose(
            np.transpose([column.to_numpy() for column in table.columns[1:]]), expected, atol=1e-12
        )


@pytest.mark.parametrize(
    ("steps", "pointer", "words"),
    [
        ({"b": {"task": "importance", "job": {"step": "peple"}}}, "/steps/b/job/step", "Did you mean 'people'"),
        ({"b": {"task": "importance", "job": {"step": "b"}}}, "/steps", "wait for each other"),
        ({"b": {"task": "fit", "model": MODEL, "data": {"step": "people"}}}, "/steps/b/data/table", "required"),
        ({"b": PEOPLE | {"schedule": of("people", "trial")}}, "/steps/b/schedule/table", "Did you mean 'trials'"),
        ({"b": PEOPLE | {"values": of("people", "estimates")}}, "/steps/b/values/table", "simulate makes no table"),
        ({"b": {"task": "fit", "model": MODEL, "data": "ds_0"}}, "/steps/b/data", "no dataset"),
        ({"b": PEOPLE | {"values": {"d": 2}, "schedule": of("people", "trials")}}, "/steps/b/values/d", "from 0 to"),
        ({"../b": PEOPLE}, "/steps/..~1b", "letters, digits"),
    ],
)
def test_a_pipeline_is_accepted_whole_or_not_at_all(api, steps, pointer, words):
    problem = pipeline(api, people=PEOPLE, **steps).json()
    assert (problem["status"], problem["pointer"]) == (422, pointer), problem
    assert words in problem["detail"]
    assert api.get("/v1/jobs").json()["items"] == []


def test_a_lone_job_cannot_name_a_step(api):
    problem = api.post("/v1/jobs", json={"task": "importance", "job": {"step": "fit"}}).json()
    assert (problem["pointer"], "pipeline" in problem["detail"]) == ("/job", True)


@pytest.mark.slow
def test_one_command_goes_from_trials_and_scans_to_edges_and_back_to_behaviour(server, tmp_path):
    """The tutorial's test shows, in a whole cohort, that the edges are the planted ones."""
    simulate_cohort.write(tmp_path, people=16, volumes=300)
    spec = (tmp_path / "pipeline.yaml").read_text() + "    permutations: 0\n    repeats: 1\n    lambdas: [0.02]\n"
    spec += "  guess: {task: predict, job: {step: lasso}, features: {data: {step: connectome, table: edges}}}\n"
    spec += "  again: {task: simulate, model: {name: actr_zero_back}, values: {step: guess, table: predictions}}\n"
    (tmp_path / "pipeline.yaml").write_text(spec)
    result = cogfit(server.home, "run", tmp_path / "pipeline.yaml", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr

    def column(path, name):
        return [row[name] for row in csv.DictReader(io.StringIO((tmp_path / path).read_text()))]

    assert column("out/again/values.csv", "Wg") == column("out/guess/predictions.csv", "Wg")
    assert len(result.stdout.splitlines()) == 1 + 16 * 88
    assert result.stderr.count("depend on the anchor") == 4
    for figure in ("connectome/connectome", "lasso/brain", "lasso/cv", "lasso/predictions"):
        assert ET.parse(tmp_path / f"out/{figure}.svg").getroot().tag.endswith("svg")


def test_a_step_that_fails_is_named_and_spares_the_others(command, tmp_path):
    steps = {"people": PEOPLE, "bad": {"task": "fit", "model": MODEL, "data": of("people", "values")}, "more": PEOPLE}
    (tmp_path / "spec.json").write_text(json.dumps({"steps": steps}))
    result = command("run", tmp_path / "spec.json", "--out", tmp_path)
    assert (result.returncode, (tmp_path / "more/trials.csv").exists()) == (2, True)
    assert "Error: In the step bad: /columns/kind: No column was found for kind" in result.stderr

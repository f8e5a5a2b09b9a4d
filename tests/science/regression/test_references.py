"""Whole jobs on real data, against LARS and glmnet."""

import json

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job


def lasso(features, outcome, column, **fields):
    return run_job(
        "lasso", features={"data": features}, outcome={"data": outcome, "column": column}, outer_folds=0, **fields
    )


@pytest.mark.slow
@pytest.mark.parametrize("standardize", [True, False])
def test_riboflavin_matches_the_exact_path_and_glmnet(shared, standardize):
    content = (shared / "data/riboflavin.csv").read_bytes()
    job, names = lasso(content, content, "y", standardize=standardize), content.decode().splitlines()[0].split(",")[2:]
    cv = {name: job.tables["cv"][name].to_numpy() for name in job.tables["cv"].column_names}
    steps = dict(zip(cv["lambda"], range(100), strict=True))
    places = dict(zip(names, range(4088), strict=True))
    ours = np.zeros((100, 4088))
    for row in job.rows("path"):
        ours[steps[row["lambda"]], places[row["feature"]]] = row["weight"]
    one_se = lasso(content, content, "y", standardize=standardize, rule="1se")

    for source, tolerance in (("exact", 1e-8), ("glmnet", 2e-4)):
        reference = json.loads(
            (shared / f"reference/lasso/riboflavin_{source}_standardize_{str(standardize).lower()}.json").read_text()
        )
        reference, theirs = reference.get("fixed_grid", reference), np.zeros((100, 4088))
        for step, weights in enumerate(reference["coef"]):
            theirs[step, weights["column_0based"]] = weights["value"]
        assert np.abs(ours - theirs).max() < tolerance
        for name, key in (("lambda", "lambda"), ("mse", "cvm"), ("se", "cvsd")):
            assert cv[name] == pytest.approx(reference[key], abs=tolerance)
        if source == "exact":  # glmnet's intercept has its weights' errors, times means of about 10
            assert cv["intercept"] == pytest.approx(reference["intercept"], abs=tolerance)
        chosen = [steps[each.rows("summary")[0]["lambda"]] + 1 for each in (job, one_se)]
        assert chosen == [reference["index_min_1based"], reference["index_1se_1based"]]


def test_age_from_real_edges_matches_glmnet(shared):
    folder = shared / "data/brain/development"
    reference = json.loads((shared / "reference/lasso/development_age_glmnet.json").read_text())
    job = lasso((folder / "edges_basc64.csv").read_bytes(), (folder / "participants.tsv").read_bytes(), "Age")
    (summary,), weights = job.rows("summary"), {row["feature"]: row["weight"] for row in job.rows("weights")}
    assert (summary["n"], summary["n_selected"], summary["lambda"]) == (155, 52, pytest.approx(reference["lambda"][43]))
    assert job.tables["cv"]["mse"].to_pylist() == pytest.approx(reference["cvm"], rel=5e-4)  # glmnet's own accuracy
    assert weights | {"(Intercept)": summary["intercept"]} == pytest.approx(reference["coef_at_min"], abs=1e-3)

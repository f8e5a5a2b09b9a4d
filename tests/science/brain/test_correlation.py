"""Correlations and their shrinkage, against R's and scikit-learn's."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import ledoit_wolf

from cogfit_jobs.in_process import run_job
from tests.hcp_files import zipped
from tests.science.brain.scans import UPPER, binary, connectome, edge_values, partial, series


def test_the_real_scan_matches_its_reference(shared):
    reference = json.loads((shared / "reference/lasso/abide_partial_correlation.json").read_text())
    content = zipfile.ZipFile(shared / "data/brain/abide/nyu_rois_ho.zip").read(reference["file"])
    for fields, key in (
        ({"kind": "pearson"}, "pearson"),
        ({"shrinkage": "none"}, "partial_exact"),
        ({"shrinkage": reference["corpcor_lambda"]}, "partial_corpcor_shrink"),
    ):
        assert edge_values(run_job("connectome", data=content, **fields))[0] == pytest.approx(reference[key], abs=1e-8)


@given(st.lists(st.integers(4, 30), min_size=1, max_size=3), st.integers(0, 1000))
def test_runs_are_standardised_pooled_and_shrunk_as_scikit_learn_does(lengths, seed):
    runs = [series(seed + k, length) * (k + 1) for k, length in enumerate(lengths)]
    files = {f"sub-1_run-{k}.npy": binary(np.save, run) for k, run in enumerate(runs)}
    job = run_job("connectome", data=zipped(files), shrinkage="ledoit_wolf", regions_in="columns", kind="partial")
    covariance, shrinkage = ledoit_wolf(np.vstack([(run - run.mean(axis=0)) / run.std(axis=0) for run in runs]))
    assert edge_values(job)[0] == pytest.approx(partial(covariance)[UPPER], abs=1e-9)
    assert (job.rows("quality")[0]["shrinkage"], job.rows("quality")[0]["n_volumes"]) == (
        pytest.approx(shrinkage),
        sum(lengths),
    )


def test_an_asymmetric_matrix_is_averaged_and_reported():
    matrix = np.where(np.eye(6), np.nan, np.corrcoef(series(0).T))
    matrix[0, 1] += 0.2
    job = connectome({"1.npy": binary(np.save, matrix)})
    assert edge_values(job)[0, 0] == pytest.approx(matrix[1, 0] + 0.1)
    assert "asymmetric, by up to 0.2" in job.warnings[0]

"""The out-of-sample figures, and the permutation test of whole jobs."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression, lars_path
from sklearn.metrics import r2_score

from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.streams import stream
from cogfit_science.regression import folds
from tests.support.confounded import regress, study


def lasso(features, outcome, others=None, **fields):
    ids = {"id": [f"p{k:03}" for k in range(len(outcome))]}
    table = pa.table(ids | {"y": outcome} | (others or {}) | {f"x{j}": column for j, column in enumerate(features.T)})
    return run_job("lasso", features={"data": table}, outcome={"data": table, "column": "y"}, **fields)


def by_scikit_learn(x, y, z, train, lambdas=None):
    """From the training rows alone: the lambdas, what the confounds predict, and the prediction at each lambda."""
    of_x, of_y = (LinearRegression().fit(z[train], values[train]).predict(z) for values in (x, y))
    x, y = (x - of_x) / (x - of_x)[train].std(axis=0), y - of_y
    knots, _, weights = lars_path(x[train], y[train], method="lasso")
    lambdas = knots[0] * np.geomspace(1, 0.05, 12) if lambdas is None else lambdas
    return lambdas, of_y, of_y[:, None] + x @ np.array([np.interp(-lambdas, -knots, row) for row in weights])


@pytest.mark.parametrize("confounded", [False, True])
def test_nested_predictions_use_nothing_of_the_held_out_people(confounded):
    rng = np.random.default_rng(0)
    z = rng.choice([-1.0, 1.0], (60, 1)) * confounded  # Two values leave no room for a curve.
    x = rng.standard_normal((60, 25)) + z
    y = x[:, 0] - x[:, 1] + 2 * z[:, 0] + rng.standard_normal(60)
    covariates = {"covariates": {"confounds": ["age"]}, "others": {"age": z[:, 0]}} if confounded else {}
    small = {"outer_folds": 4, "inner_folds": 3, "repeats": 1, "permutations": 0}
    job = lasso(x, y, lambdas={"count": 12, "ratio": 0.05}, **small, **covariates)
    predictions = job.tables["predictions"]
    outer, errors, targets = predictions["outer_fold"].to_numpy() - 1, np.empty(60), np.empty(60)
    expected, scaled = np.empty((2, 60))
    for fold in range(4):
        train, inner = outer != fold, np.full(60, -1)
        inner[train] = folds.assign(np.arange(60)[train], 3, stream(1, "inner", str(fold)))
        lambdas, confounds, predicted = by_scikit_learn(x, y, z, train)
        squares = sum(
            ((y[:, None] - by_scikit_learn(x, y, z, train & (inner != k), lambdas)[2])[inner == k] ** 2).sum(axis=0)
            for k in range(3)
        )
        errors[~train] = (y - predicted[:, squares.argmin()])[~train]
        observed = predictions["adjusted" if confounded else "observed"].to_numpy()
        targets[~train] = (y - confounds + observed[train].mean())[~train]
        expected[~train] = (y - errors - confounds + y[train].mean())[~train]
        signal = predicted[:, squares.argmin()] - confounds
        scaled[~train] = signal[~train] / signal[train].std()
    assert predictions["out_of_sample_scaled"].to_numpy() == pytest.approx(scaled, abs=1e-8)
    assert predictions["out_of_sample"].to_numpy() == pytest.approx(expected, abs=1e-8)
    (summary,) = job.rows("summary")
    assert summary["r2_out_of_sample"] == pytest.approx(r2_score(targets, targets - errors))
    assert summary["r_out_of_sample"] == pytest.approx(np.corrcoef(targets, scaled)[0, 1])
    assert summary["r_in_sample"] == pytest.approx(np.corrcoef(observed, predictions["in_sample"])[0, 1])


@pytest.mark.slow
def test_on_noise_p_is_rarely_small_and_r_squared_is_not_above_zero():
    small = {"lambdas": {"count": 8, "ratio": 0.1}, "outer_folds": 3, "inner_folds": 3, "repeats": 1}
    jobs = [regress(study("none", seed, 0, people=30)[0], seed, estimator="lasso", **small) for seed in range(200)]
    names = "p_permutation", "r2_out_of_sample", "n_permutations"
    p, r2, used = (np.array([job.rows("summary")[0][name] for job in jobs]) for name in names)
    assert 0.015 <= (p < 0.05).mean() <= 0.085
    assert r2.mean() < 0
    assert np.median(used) < 30


@pytest.mark.slow
def test_a_real_effect_takes_every_permutation():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((50, 100))
    job = lasso(x, 2 * x[:, 7] + rng.standard_normal(50), lambdas={"count": 10, "ratio": 0.03})
    (summary,), best = job.rows("summary"), job.rows("weights")[0]
    assert (summary["p_permutation"], summary["n_permutations"], job.warnings) == (1 / 200, 199, [])
    assert (best["feature"], best["cv_share"], best["outer_share"]) == ("x7", 1, 1)
    assert best["weight_per_sd"] == pytest.approx(best["weight"] * x[:, 7].std())
    assert len(set(job.tables["permutations"]["r2"].to_pylist())) == 199


@pytest.mark.slow
def test_a_confound_or_a_twin_passes_for_prediction_until_it_is_named():
    rng, quick = np.random.default_rng(0), {"lambdas": {"count": 10, "ratio": 0.05}, "permutations": 39, "repeats": 1}
    age = rng.standard_normal(80)
    twins = rng.standard_normal((40, 300)).repeat(2, axis=0)
    cases = [
        (rng.standard_normal((80, 50)) + age[:, None], age, {"age": age}, {"confounds": ["age"]}),
        (
            twins + 0.2 * rng.standard_normal((80, 300)),
            3 * age[:40].repeat(2),
            {"home": np.arange(80) // 2},
            {"family": "home"},
        ),
    ]
    for x, y, others, covariates in cases:
        y = y + rng.standard_normal(80)
        assert lasso(x, y, **quick).rows("summary")[0]["p_permutation"] < 0.05
        assert lasso(x, y, others, covariates=covariates, **quick).rows("summary")[0]["p_permutation"] > 0.05


def test_an_empty_model_is_a_result():
    job = lasso(np.ones((20, 3)), np.arange(20.0), permutations=0)
    (summary,) = job.rows("summary")
    assert (summary["n_selected"], summary["intercept"], summary["r_in_sample"]) == (0, 9.5, None)
    assert "empty model" in job.warnings[0]
    assert summary["r_lower"] < -0.5 < summary["r_out_of_sample"] == 0


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_a_vanishing_lambda_gives_least_squares_on_any_scale(scale, standardize):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((30, 5)), rng.standard_normal(30)
    job = lasso(x * scale, y, lambdas=[1e-100], standardize=standardize, outer_folds=0)
    weights = job.tables["weights"].sort_by("feature")["weight"].to_numpy()
    assert weights * scale == pytest.approx(LinearRegression().fit(x, y).coef_, abs=1e-9)
    assert job.rows("summary")[0]["lambda"] == 1e-100

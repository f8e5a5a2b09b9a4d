"""Ridge, the elastic net and CPM, against other programs and plain statements of them."""

import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge

from cogfit_science.regression import patterns
from cogfit_science.regression.estimator import Settings, make
from tests.support.r import skip_without


def sample(seed, people, count, confounds):
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((people, confounds))
    x = (rng.standard_normal((people, count)) + z.sum(axis=1, keepdims=True)) * rng.uniform(0.2, 5, count) + 3
    return x, 10 + x[:, :3] @ (1 / x[:, :3].std(axis=0)) + rng.standard_normal(people), z


def less_confounds(values, z, train):
    free = np.column_stack([np.ones(len(z)), z])
    return values - free @ np.linalg.lstsq(free[train], values[train])[0]


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.sampled_from([1, 5, 28, 200]),
    st.integers(0, 2),
    st.booleans(),
    st.sampled_from([4, 17, 30]),
)
def test_ridge_matches_scikit_learn_in_every_fold(seed, count, confounds, standardize, inner_folds):
    (x, y, z), lambdas = sample(seed, 36, count, confounds), np.geomspace(100, 0.01, 5)
    train, inner = np.arange(36) < 30, np.append(np.arange(30) % inner_folds, [-1] * 6)
    scales = less_confounds(x, z, train)[train].std(axis=0) if standardize else np.ones(count)

    def fit(rows, level):
        """The inner folds keep their training set's scaling and alpha."""
        scaled, target = less_confounds(x, z, rows) / scales, less_confounds(y, z, rows)
        model = Ridge(30 * level, fit_intercept=False, solver="svd").fit(scaled[rows], target[rows])
        return target - model.predict(scaled), model.coef_ / scales

    mse = [
        sum(np.square(fit(train & (inner != k), level)[0][inner == k]).sum() for k in range(inner_folds)) / 30
        for level in lambdas
    ]
    errors, weights = fit(train, lambdas[np.argmin(mse)])
    setting = Settings(standardize, lambdas)
    assert make("ridge", x.T, z, setting).hold_out(y[None], inner).errors[0] == pytest.approx(errors, abs=1e-8)
    model = make("ridge", x[:30].T, z[:30], setting).final(y[:30], inner[:30])
    assert model.curve.mse == pytest.approx(mse, abs=1e-8)
    assert model.weights == pytest.approx(weights, abs=1e-8)


GLMNET = """
suppressMessages(library(glmnet)); a <- commandArgs(TRUE); v <- matrix(readBin(a[1], "double", 1e6), 50)
fit <- glmnet(v[, -1], v[, 1], alpha = as.numeric(a[2]), standardize = as.logical(a[3]), thresh = 1e-18, maxit = 1e7,
              nlambda = 20, lambda.min.ratio = 0.01)
cat(sprintf("%.15g", rbind(fit$lambda, as.matrix(fit$beta))))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("l1_ratio", "standardize"), [(0.5, True), (0.1, True), (0.5, False)])
def test_the_elastic_net_matches_glmnet(tmp_path, l1_ratio, standardize):
    skip_without("glmnet")
    x, y, z = sample(0, 50, 300, 0)
    np.vstack([y, x.T]).tofile(tmp_path / "values")
    (tmp_path / "glmnet.R").write_text(GLMNET)
    arguments = ["Rscript", tmp_path / "glmnet.R", tmp_path / "values", str(l1_ratio), str(standardize)]
    theirs = np.array(subprocess.check_output(arguments).split(), dtype=float).reshape(-1, 301)
    model = make("elastic_net", x.T, z, Settings(standardize, steps=20, l1_ratio=l1_ratio)).final(y, np.arange(50) % 5)
    ours = np.zeros((20, 300))
    ours[model.path.steps, model.path.features] = model.path.weights
    assert model.curve.lambdas[: len(theirs)] == pytest.approx(theirs[:, 0], rel=1e-6)
    assert np.abs(ours[: len(theirs)] - theirs[:, 1:]).max() < 1e-6
    assert np.count_nonzero(ours[-1]) > 50


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(0, 2), st.sampled_from([1e-9, 0.01, 0.2]))
def test_cpm_matches_a_plain_statement_of_it(seed, confounds, threshold):
    (x, y, z), train = sample(seed, 50, 80, confounds), np.arange(50) < 40
    edges, target = less_confounds(x, z, train), less_confounds(y, z, train)
    r = np.array([stats.pearsonr(edge, target[train]).statistic for edge in edges[train].T])
    freedom = 40 - 2 - confounds
    passes = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom) < threshold
    strengths = np.column_stack([edges[:, passes & (r > 0)].sum(axis=1), edges[:, passes & (r < 0)].sum(axis=1)])
    predicted = LinearRegression().fit(strengths[train], target[train]).predict(strengths)

    errors, (chosen,) = make("cpm", x.T, z, Settings(threshold=threshold)).hold_out(y[None], np.where(train, 0, -1))
    assert errors[0] == pytest.approx(target - predicted, abs=1e-9)
    assert sorted(chosen) == np.flatnonzero(passes).tolist()


def test_a_feature_that_only_cancels_noise_has_a_weight_but_no_pattern():
    rng = np.random.default_rng(0)
    (signal, noise), none = rng.standard_normal((2, 4000)), np.empty((4000, 0))
    features = np.array([signal + noise, noise])
    weights = make("ridge", features, none, Settings(ratio=1e-6)).final(signal, np.arange(4000)).weights
    predicted = weights @ (features - features.mean(axis=1, keepdims=True))
    pattern = patterns.pattern(features, none, predicted)
    assert weights == pytest.approx([1, -1], abs=0.01)
    assert pattern.covariances == pytest.approx(np.cov(features) @ weights / predicted.var(ddof=1))
    assert pattern.correlations == pytest.approx([0.71, 0], abs=0.03)

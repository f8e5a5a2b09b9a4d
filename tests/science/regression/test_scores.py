"""Scores, their intervals, and p values that allow for their number."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cogfit_science.regression import scores
from cogfit_science.regression.multiplicity import by_largest_z, holm


def test_the_auc_counts_a_tie_as_half():
    rng = np.random.default_rng(0)
    is_second = rng.random(80) < 0.3
    predictions = (is_second + rng.standard_normal((3, 80))).round()
    assert scores.auc(is_second, predictions).values == pytest.approx(
        [roc_auc_score(is_second, p) for p in predictions]
    )


@pytest.mark.parametrize("size", [1, 2])
def test_standard_errors_match_the_spread_over_samples_of_families(size):
    rng, families, results = np.random.default_rng(0), np.arange(120) // size, []
    for _ in range(600):
        y, noise = rng.standard_normal((2, 120))[:, families]
        both = scores.correlation(y[None], (y + noise)[None]), scores.auc(y > 0, (y + noise)[None])
        results.append([scores.of_new_people(score, families)[:2] for score in both])
    estimates, errors = np.transpose(results)
    assert errors.mean(axis=1) == pytest.approx(estimates.std(axis=1), rel=0.1)


def test_holm_steps_down_and_passes_over_what_is_missing():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_the_largest_z_holds_the_chance_of_any_false_positive():
    draws = np.random.default_rng(0).standard_normal((2000, 40, 6)) * np.geomspace(0.01, 10, 6)
    alone, adjusted = np.transpose([by_largest_z(statistics) for statistics in draws], (1, 0, 2))
    assert (alone <= 0.05).mean() == pytest.approx(0.05, abs=0.01)
    assert (adjusted <= 0.05).any(axis=1).mean() == pytest.approx(0.05, abs=0.015)

"""The solver, against the conditions that define its solution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_science.regression.lasso.paths import Design
from tests.science.tasks.cases import slow

ODDITIES = ("duplicate", "negated", "constant", "sum", "near", "spike", "binary", "huge", "offset", "factor")


def features_of(rng, count, people, oddities):
    features = rng.standard_normal((count, people))
    if "factor" in oddities:
        features += 3 * rng.standard_normal((count, 2)) @ rng.standard_normal((2, people))
    for oddity in oddities:
        for j in rng.choice(count, max(count // 8, 1)):
            a, b = features[rng.choice(min(count, 6), 2)]
            features[j] = {
                "duplicate": a,
                "negated": 7 - 3 * a,
                "constant": 0.1,
                "sum": a + b,
                "near": a + 10.0 ** rng.integers(-9, -2) * a.std() * rng.standard_normal(people),
                "spike": np.eye(people)[rng.integers(people)],
                "binary": rng.random(people) < 0.3,
                "huge": features[j] * 10.0 ** rng.integers(-3, 4),
                "offset": features[j] + 1000,
                "factor": features[j],
            }[oddity]
    return features


def check(features, outcome, confounds, trains, standardize, ratio, l1_ratio, steps=25):
    design = Design(features, confounds, standardize=standardize, l1_ratio=l1_ratio)
    outcomes = np.tile(outcome, (len(trains), 1))
    largest = design.largest_lambdas(trains, outcomes)
    lambdas = np.maximum(largest, 1e-6)[:, None] * np.geomspace(1, ratio, steps)
    free = np.column_stack([np.ones(len(outcome)), confounds])
    for path, train, grid, top in zip(design.paths(trains, outcomes, lambdas), trains, lambdas, largest, strict=True):

        def adjusted(values, train=train):
            values = values - values[train][0]
            return values - free @ np.linalg.lstsq(free[train], values[train], rcond=None)[0]

        x, y = adjusted(features.T), adjusted(outcome)
        sds = x[train].std(axis=0)
        varies = sds > 1e-10 * np.abs(features).max(axis=1)
        penalties = (sds if standardize else np.ones(len(sds)))[varies]
        assert top * l1_ratio == pytest.approx(
            (np.abs(y[train] @ x[train])[varies] / penalties).max(initial=0) / train.sum(), rel=1e-7, abs=1e-9
        )
        for errors, chosen, of_chosen, level in zip(*path, grid, strict=True):
            weights = np.zeros(len(features) + 1)
            weights[chosen] = of_chosen
            weights = weights[:-1]
            assert not weights[~varies].any()
            assert errors == pytest.approx(y - x @ weights, abs=1e-7 * max(1, np.abs(errors).max()))
            quadratic = (1 - l1_ratio) * penalties * weights[varies] / (y[train].std() or 1)
            duals = ((errors[train] @ x[train])[varies] / (train.sum() * level * penalties) - quadratic) / l1_ratio
            assert np.abs(duals).max(initial=0) < 1 + 1e-6
            assert duals[weights[varies] != 0] == pytest.approx(
                np.sign(weights[varies][weights[varies] != 0]), abs=1e-6
            )


PROBLEMS = given(
    people=st.integers(10, 40),
    count=st.sampled_from([1, 2, 5, 15, 30, 120]),
    oddities=st.lists(st.sampled_from(ODDITIES), max_size=3),
    confounds=st.integers(0, 2),
    standardize=st.booleans(),
    ratio=st.sampled_from([0.1, 0.01, 1e-4]),
    l1_ratio=st.sampled_from([1, 1, 0.5, 0.05]),
    noise=st.sampled_from([0, 1]),
    seed=st.integers(0, 10_000),
)


@pytest.mark.parametrize("examples", [40, *slow(300)])
def test_every_solution_is_optimal(examples):
    settings(max_examples=examples)(PROBLEMS(check_problem))()


def check_problem(people, count, oddities, confounds, standardize, ratio, l1_ratio, noise, seed):
    rng = np.random.default_rng(seed)
    features = features_of(rng, count, people, oddities)
    outcome = (
        sum(row / (row.std() + 0.1) for row in features[:3]) + noise * rng.standard_normal(people) + np.eye(people)[0]
    )
    trains = np.arange(people) % 4 != np.array([[-1], [0], [1]])
    check(features, outcome, rng.standard_normal((people, confounds)), trains, standardize, ratio, l1_ratio)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(st.sampled_from(ODDITIES), max_size=2), st.booleans(), st.sampled_from([2, 60]), st.integers(0, 10_000))
def test_screening_misses_no_feature(oddities, standardize, steps, seed):
    rng = np.random.default_rng(seed)
    features, trains = features_of(rng, 5000, 50, oddities), rng.random((2, 50)) < 0.85
    outcome, confounds = rng.standard_normal(50), rng.standard_normal((50, seed % 2))
    check(features, outcome, confounds, trains, standardize, 0.01, 0.5 if seed % 3 == 1 else 1, steps)

"""The unit that fits one model to everyone, and describes it."""

import numpy as np
import pyarrow as pa

from cogfit_science.brain import networks
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression import patterns, terms
from cogfit_science.regression.confounds import basis_of, free_weights, regress_out
from cogfit_science.regression.estimator import Estimator, FinalModel, Name, make
from cogfit_science.regression.multiplicity import by_largest_z
from cogfit_science.tasks.fitting.predictions import pearson
from cogfit_science.tasks.protocol import Tables, costing
from cogfit_science.tasks.regress import costs, learning
from cogfit_science.tasks.regress.spec import PredictionSpec
from cogfit_science.tasks.regress.study import Study
from cogfit_science.tasks.tabular import columns, nullable

TERMS = pa.schema({name: pa.string() if name in ("confound", "level") else pa.float64() for name in terms.Term._fields})
_MOST_PERMUTATIONS = 999
"""The test of networks refits the model in one unit, and so takes no more than these."""


def plan(spec: PredictionSpec, study: Study) -> list[Tables]:
    return [
        {"model": pa.table({"target": [target], "estimator": [name]})}
        | costing(costs.of_final_model(spec, study, name))
        for target in range(len(study.asked))
        for name in spec.estimators
    ]


def run(spec: PredictionSpec, study: Study, features: Floats, target: int, name: Name) -> Tables:
    tables, everyone = Tables(), np.ones(len(study.ids), dtype=bool)
    if study.is_tangent:
        features, reference = learning.embedded(features, everyone)
        ends = {key: column for key, column in _regions(study, np.arange(len(reference))).items() if "region" in key}
        tables["reference"] = pa.table({"feature": study.names, **ends, "correlation": reference})
    learned = terms.learn(study.confounds, len(everyone))
    confounds, outcome = terms.columns(learned, study.confounds, len(everyone)), study.outcomes[target]
    estimator = make(name, features, confounds, learning.settings(spec, name))
    model = estimator.final(outcome, learning.final_folds(spec, study))

    selected, weighted = np.flatnonzero(model.weights), model.weights @ features
    (free,), signal = free_weights((outcome - weighted)[None], confounds), regress_out(weighted, basis_of(confounds))
    pattern = patterns.pattern(features, confounds, signal)
    per_sd = (model.weights * features.std(axis=1))[selected]
    order = np.argsort(-np.abs(pattern.correlations[selected] if name == "ridge" else per_sd), kind="stable")
    selected = selected[order]
    weights = {"index": selected, "feature": study.names.take(selected), "weight": model.weights[selected]}
    weights |= {"weight_per_sd": per_sd[order], "pattern": pattern.covariances[selected]}
    weights |= {"pattern_r": pattern.correlations[selected], "cv_share": nullable(_cv_shares(model)[selected])}
    tables["weights"] = pa.table(weights | _regions(study, selected))
    tables["fitted"] = pa.table({"signal": signal})
    tables["model"] = pa.table(
        {
            "r_in_sample": nullable(np.array([pearson(study.adjusted[target], signal)])),
            "n_selected": [len(selected)],
            "lambda": nullable(np.array([model.curve.lambdas[model.step] if model.curve else np.nan])),
            "intercept": free[:1],
        }
    )
    if learned:
        rows = pa.Table.from_pylist([term._asdict() for term in learned], TERMS)
        tables["confounds"] = rows.add_column(2, "weight", pa.array(free[1:]))
    tables |= _along_the_grid(study, model, features, confounds, outcome)
    if study.regions is not None and study.regions["network"].null_count < len(study.regions):
        assert study.ends is not None
        sets = networks.regions_by_network(study.regions, study.ends, spec.network_test)
        counts = (
            networks.uncounted(sets)
            if name == "ridge"
            else networks.count(sets, study.ends, selected, bool(spec.network_test), spec.network_share)
        )
        signals = np.vstack([signal, _null_signals(spec, study, estimator, model, target, confounds)])
        tests = _pattern_tests(patterns.shares(features, confounds, signals, networks.touching(sets, study.ends)))
        tables["networks"] = pa.table(columns(counts) | tests)
        tables["network_pairs"] = networks.mean_by_pair(study.regions, study.ends, pattern.correlations)
    return tables


def _cv_shares(model: FinalModel) -> Floats:
    shares = np.full(len(model.weights), np.nan)
    if model.path:
        at_best = model.path.steps == model.step
        shares[model.path.features[at_best]] = model.path.shares[at_best]
    return shares


def _along_the_grid(study: Study, model: FinalModel, features: Floats, confounds: Floats, outcome: Floats) -> Tables:
    if model.curve is None:
        return {}
    (lambdas, mse, se), tables = model.curve, Tables()
    sizes, intercepts = np.full(len(lambdas), np.count_nonzero(model.weights)), np.full(len(lambdas), np.nan)
    if model.path:
        steps, chosen, weights, _ = model.path
        used, places = np.unique(chosen, return_inverse=True)
        dense = np.zeros((len(lambdas), len(used)))
        dense[steps, places] = weights
        sizes = np.bincount(steps, minlength=len(lambdas))
        intercepts = free_weights(outcome - dense @ features[used], confounds)[:, 0]
        tables["path"] = pa.table({"lambda": lambdas[steps], "feature": study.names.take(chosen), "weight": weights})
    curve = {"lambda": lambdas, "mse": mse, "se": se, "n_selected": sizes, "intercept": nullable(intercepts)}
    return {"cv": pa.table(curve)} | tables


def _null_signals(
    spec: PredictionSpec, study: Study, estimator: Estimator, model: FinalModel, target: int, confounds: Floats
) -> Floats:
    """Return what the model predicts of each permuted outcome, when fitted to it, unless that is nothing."""
    count = min(spec.permutations or 0, _MOST_PERMUTATIONS) * model.weights.any()
    if not count:
        return np.empty((0, len(study.ids)))
    permuted = study.adjusted[target][[learning.shuffle(spec, study, k + 1) for k in range(count)]]
    residuals = regress_out(permuted, basis_of(confounds))
    signals = residuals - estimator.residuals(permuted, model.step)
    kept: Floats = signals[signals.std(axis=1) > 1e-9 * residuals.std(axis=1)]
    return kept


def _pattern_tests(shares: Floats) -> dict[str, pa.Array]:
    """The first row of `shares` is the real outcome's, and each network has a column."""
    tests = np.full((3, shares.shape[1]), np.nan)
    if len(shares) > 1:
        tests[:] = shares[1:].mean(axis=0), *by_largest_z(shares)
    names = ("pattern_share", "expected_share", "p_pattern", "p_pattern_adjusted")
    return dict(zip(names, map(nullable, [shares[0], *tests]), strict=True))


def _regions(study: Study, selected: Ints) -> dict[str, pa.ChunkedArray]:
    """Return what is known of the regions at each selected edge's two ends, as columns."""
    if study.regions is None or study.ends is None:
        return {}
    known = {name: column for name, column in columns(study.regions).items() if column.null_count < len(column)}
    return {
        f"{name}_{number}": column.take(end[selected])
        for number, end in enumerate(study.ends, start=1)
        for name, column in known.items()
    }

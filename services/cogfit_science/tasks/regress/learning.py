"""What a spec's seed and settings come to: the folds, the permutations, and a training set's view of the sample."""

import numpy as np

from cogfit_science.brain import tangent
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.regression import folds
from cogfit_science.regression.estimator import CLOSED_FORM, Name, Settings
from cogfit_science.regression.permutation import permute
from cogfit_science.tasks.regress.spec import Grid, PredictionSpec, RegressSpec
from cogfit_science.tasks.regress.study import Study

INNER_FOLDS = 5


def default_ratio(name: Name) -> float:
    return 1e-6 if name == "ridge" else 0.01


def settings(spec: PredictionSpec, name: Name) -> Settings:
    chosen = Settings(spec.standardize, rule=spec.rule)
    if isinstance(spec, RegressSpec):
        chosen = chosen._replace(l1_ratio=spec.l1_ratio, threshold=spec.threshold)
    if isinstance(spec.lambdas, Grid):
        return chosen._replace(steps=spec.lambdas.count, ratio=spec.lambdas.ratio or default_ratio(name))
    return chosen._replace(lambdas=np.array(spec.lambdas))


def _stream(spec: PredictionSpec, *key: str, repeat: int = 0) -> np.random.Generator:
    assert spec.seed is not None
    return stream(spec.seed, *key, *[f"repeat {repeat}"] * bool(repeat))


def final_folds(spec: PredictionSpec, study: Study) -> Ints:
    if isinstance(spec.folds, int):
        return folds.assign(study.families, spec.folds, _stream(spec, "folds"))
    return study.families


def outer_folds(spec: PredictionSpec, study: Study, repeat: int) -> Ints:
    """The folds never depend on an outcome, so that all outcomes and their permutations can share them."""
    assert spec.outer_folds
    blocks = study.families if study.sites is None else study.sites
    return folds.assign(blocks, spec.outer_folds, _stream(spec, "outer", repeat=repeat))


def inner_folds(spec: PredictionSpec, name: Name, families: Ints, repeat: int, fold: int) -> Ints:
    """Return the folds of a training set. Ridge can leave out each family in turn at no cost."""
    if spec.inner_folds is None and name in CLOSED_FORM:
        return np.unique(families, return_inverse=True)[1]
    return folds.assign(families, spec.inner_folds or INNER_FOLDS, _stream(spec, "inner", str(fold), repeat=repeat))


def shuffle(spec: PredictionSpec, study: Study, permutation: int) -> Ints:
    """Return whose residuals each person gets in a permutation, which counts from 1."""
    return permute(study.families, _stream(spec, "permutation", str(permutation)), study.sites)


def embedded(features: Floats, train: Flags) -> tuple[Floats, Floats]:
    """Return everyone's edges in the tangent space of a training set, and its reference."""
    reference = features.mean(axis=1, where=train)
    return np.ascontiguousarray(tangent.embed(np.ascontiguousarray(features.T), reference).T), reference

"""Estimates of how long a job's parts keep a core. The constants are a rough fit to measurements."""

import math
from typing import NamedTuple

from cogfit_science.regression.estimator import Name
from cogfit_science.tasks.regress.learning import INNER_FOLDS
from cogfit_science.tasks.regress.spec import PredictionSpec
from cogfit_science.tasks.regress.study import Study


class Cost(NamedTuple):
    fixed: float
    """A training set takes these seconds, however many outcomes it has."""
    outcome: float


def _of_fit(name: Name, people: int, features: int, folds: int) -> Cost:
    """Estimate one estimator's fit, with the cross-validation that chooses its lambda."""
    values, rank = people * features, min(people, features)
    if name == "ridge":
        return Cost(6e-9 * values + 4e-11 * values * rank + 3e-10 * rank**3 + 5e-3, 1e-8 * people * rank + 1e-4)
    if name == "cpm":
        return Cost(5e-9 * values + 1e-3, 1e-10 * values + 5e-9 * features + 3e-5)
    path = 5e-10 * values * (1 + people / 150) + 3e-10 * rank**2 * people + 3e-4
    return Cost(1e-8 * values + 2e-3, (folds + 1) * path * (2 if name == "elastic_net" else 1))


def _of_embedding(study: Study) -> float:
    return study.is_tangent * len(study.ids) * (6e-10 * math.pow(2 * len(study.names), 1.5) + 5e-4)


def of_fold(spec: PredictionSpec, study: Study) -> tuple[float, dict[Name, float]]:
    """Return the seconds that an outer fold takes to set up, and those of an outcome for each estimator."""
    folds = spec.inner_folds or INNER_FOLDS
    fits = {name: _of_fit(name, len(study.ids) * 9 // 10, len(study.names), folds) for name in spec.estimators}
    return _of_embedding(study) + sum(fit.fixed for fit in fits.values()), {name: fits[name].outcome for name in fits}


def of_final_model(spec: PredictionSpec, study: Study, name: Name) -> float:
    folds = spec.folds if isinstance(spec.folds, int) else len(study.ids)
    return _of_embedding(study) + sum(_of_fit(name, len(study.ids), len(study.names), folds))

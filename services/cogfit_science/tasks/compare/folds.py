"""K-fold cross-validation of separate fits, in folds of each participant's trials.

    cv_loglik = sum_{k = 1 … K} sum_{j in fold k} ln p(y_j | theta_(-k))

y_j is one of the participant's trials, and theta_(-k) the estimate that the fit's own method gives when fold k is not
scored. In a model with a history, a trial that is held out still bears on the trials after it.

Source: Stone (1974), Cross-validatory choice and assessment of statistical predictions, Journal of the Royal
Statistical Society B 36.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.inference.registry import METHODS
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.numerics.arrays import Ints, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.attempts import Attempts
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.tables import from_table

_HELD_OUT = pa.schema(
    {"index": pa.int64(), "participant": pa.string(), "cv_loglik": pa.float64(), "message": pa.string()}
)


class _HeldOut(NamedTuple):
    cv_loglik: float
    message: str | None = None
    """Says why `cv_loglik` is NaN, if it is."""


def assign(spec: CompareSpec, ordered: pa.Table) -> Ints:
    """Gives each trial its fold. A participant's trials take turns through the folds, in random order."""
    assert spec.seed is not None
    people = ordered["participant"].combine_chunks().dictionary_encode().indices.to_numpy()
    shuffled = np.lexsort((stream(spec.seed, "folds").random(len(people)), people))
    return np.argsort(shuffled) % spec.folds


def units(spec: CompareSpec, fit: FitSpec, trials: pa.Table, summary: pa.Table) -> list[Tables]:
    """Makes units of the fits that succeeded, by the job's table `fits`. `trials` has a column `fold`."""
    keys = summary.filter(summary["fitted"]).select(["participant", *fit.by])
    if not len(keys):
        return []
    fits = finished.batch(trials, keys)
    _, design = resolution.resolve_design(fit.model, from_table(fits["trials"]))
    evaluations = METHODS[fit.method.name].evaluations(fit.method) * spec.folds
    return finished.units(fits, resolution.effort(design, finished.sizes(fits)) * evaluations)


def run(spec: CompareSpec, fit: FitSpec, index: int, unit: Tables) -> Tables:
    assert spec.seed is not None
    attempts = Attempts(fit.model, fit.method)
    rows = [
        {"index": index, "participant": person.key[0], **_cross_validate(attempts, person, spec.seed)._asdict()}
        for person in finished.participants(fit.model, unit)
    ]
    return {"held_out": pa.Table.from_pylist(rows, _HELD_OUT)}


def _cross_validate(attempts: Attempts, person: finished.Participant, seed: int) -> _HeldOut:
    design, trials, counted, total = person.design, person.trials, scored(person.trials), 0.0
    for fold in np.unique(trials["fold"][counted]):
        held = trials["fold"] == fold
        refit = attempts.within(design, trials | {"scored": counted & ~held}, stream(seed, *person.key, str(fold)))
        if isinstance(refit, str):
            return _HeldOut(np.nan, f"Without one fold: {refit}")
        data = design.likelihood(trials | {"scored": counted & held}).data
        total += evaluate(design.kernels.loglik, refit.fit.values, data)[0]
        if not np.isfinite(total):
            message = "A held-out trial is impossible under the fit to the rest, as can happen with lapse 0."
            return _HeldOut(np.nan, message)
    return _HeldOut(total)

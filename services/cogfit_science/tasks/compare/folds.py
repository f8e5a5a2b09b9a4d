"""K-fold cross-validation of separate fits, in folds of each participant's trials.

    cv_loglik = sum_{k = 1 … K} sum_{j in fold k} ln p(y_j | theta_(-k))

y_j is one of the participant's trials, and theta_(-k) the estimate that the fit's own method gives when fold k is not
scored. In a model with a history, a trial that is held out still bears on the trials after it. Shared
and pooled parameters are learned anew without each fold, from everyone.

Source: Stone (1974), Cross-validatory choice and assessment of statistical predictions, Journal of the Royal
Statistical Society B 36.
"""

from collections.abc import Sequence
from typing import Any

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
from cogfit_science.tasks.fitting import batching, fit_tables, lessons
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Tables, costing
from cogfit_science.trials.tables import from_table

NO_FOLD = -1
"""A refit without this fold is one to all the trials."""

_HELD_OUT = pa.schema(
    {"index": pa.int64(), "participant": pa.string(), "cv_loglik": pa.float64(), "message": pa.string()}
)
_IMPOSSIBLE = "A held-out trial is impossible under the fit to the rest, as can happen with lapse 0."


def assign(spec: CompareSpec, ordered: pa.Table) -> Ints:
    """Gives each trial its fold. A participant's trials take turns through the folds, in random order."""
    assert spec.seed is not None
    people = ordered["participant"].combine_chunks().dictionary_encode().indices.to_numpy()
    shuffled = np.lexsort((stream(spec.seed, "folds").random(len(people)), people))
    return np.argsort(shuffled) % max(spec.folds, 1)


def units(fit: FitSpec, trials: pa.Table, summary: pa.Table, folds: Sequence[int]) -> list[Tables]:
    """Makes units of the fits that succeeded, by the job's table `fits`. `trials` has a column `fold`.

    A unit has some fits and all the `folds` or, if the fits depend on each other, all the fits and some folds.
    """
    keys = summary.filter(summary["fitted"]).select(["participant", *fit.by])
    if not (len(keys) and folds):
        return []
    fits = finished.batch(trials, keys)
    _, design = resolution.resolve_design(fit.model, from_table(fits["trials"]))
    effort = resolution.effort(design, finished.sizes(fits), trials=fits["trials"])
    work = effort * METHODS[fit.method.name].evaluations(fit.method)
    if not (study := lessons.first_state(fit.method, design, len(keys))):
        return [unit | {"folds": pa.table({"fold": folds})} for unit in finished.units(fits, work * len(folds))]
    each = np.full(len(folds), 2 * work.sum())
    return [
        fits
        | study
        | {"folds": pa.table({"fold": folds[first:end]})}
        | costing(each[first:end].sum() / batching.WORK_A_SECOND)
        for first, end in batching.batches(each)
    ]


def run(spec: CompareSpec, fit: FitSpec, index: int, unit: Tables) -> Tables:
    """Returns each fit's `held_out` sum over the unit's folds and, for `NO_FOLD`, its row of a table of `fits`."""
    assert spec.seed is not None
    people, results = list(finished.participants(fit.model, unit)), Tables()
    rows: list[dict[str, Any]] = [
        {"index": index, "participant": person.key[0], "cv_loglik": 0.0, "message": None} for person in people
    ]
    for fold in unit["folds"]["fold"].to_pylist():
        refits = _refits(fit, unit, people, fold, spec.seed)
        if fold == NO_FOLD:
            sizes = np.array([scored(person.trials).sum() for person in people])
            summary = fit_tables.summary(METHODS[fit.method.name], unit["keys"], sizes, refits)
            results["fits"] = summary.append_column("index", pa.repeat(index, len(summary)))
            continue
        for row, person, refit in zip(rows, people, refits, strict=True):
            loglik, message = _held_out(person, refit, fold)
            row |= {"cv_loglik": row["cv_loglik"] + loglik, "message": row["message"] or message}
    return results | {"held_out": pa.Table.from_pylist(rows, _HELD_OUT)} if spec.folds else results


def _refits(
    fit: FitSpec, unit: Tables, people: Sequence[finished.Participant], fold: int, seed: int
) -> list[Fitted | str]:
    each = [
        (design, trials | {"scored": scored(trials) & (trials["fold"] != fold)}, stream(seed, *key, str(fold)))
        for key, design, trials in people
    ]
    return lessons.fit_each(Attempts(fit.model, fit.method), unit, each)


def _held_out(person: finished.Participant, refit: Fitted | str, fold: int) -> tuple[float, str | None]:
    """Returns the log-likelihood of a fold, or NaN and the reason."""
    _, design, trials = person
    if not (held := scored(trials) & (trials["fold"] == fold)).any():
        return 0.0, None
    if isinstance(refit, str):
        return np.nan, f"Without one fold: {refit}"
    loglik, _ = evaluate(design.kernels.loglik, refit.fit.values, design.likelihood(trials | {"scored": held}).data)
    return (loglik, None) if np.isfinite(loglik) else (np.nan, _IMPOSSIBLE)

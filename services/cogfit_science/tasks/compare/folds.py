"""Cross-validation of separate fits, in folds of each person's trials."""

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.inference.registry import METHODS
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.numerics.arrays import Ints, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.fitting.attempts import Attempts
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.tables import from_table, grouped_trials

_HELD_OUT = pa.schema(
    {"index": pa.int64(), "participant": pa.string(), "cv_loglik": pa.float64(), "message": pa.string()}
)


def assign(spec: CompareSpec, ordered: pa.Table) -> Ints:
    """Each person's trials take turns through the folds, in random order."""
    assert spec.seed is not None
    people = ordered["participant"].combine_chunks().dictionary_encode().indices.to_numpy()
    shuffled = np.lexsort((stream(spec.seed, "folds").random(len(people)), people))
    return np.argsort(shuffled) % spec.folds


def units(spec: CompareSpec, fit: FitSpec, trials: pa.Table, fits: pa.Table) -> list[Tables]:
    keys = fits.filter(fits["fitted"]).select(["participant", *fit.by])
    if not len(keys):
        return []
    rows, sizes = grouped_trials(trials, keys)
    work = (
        resolution.effort(resolution.resolve_design(fit.model, from_table(rows))[1], sizes)
        * METHODS[fit.method.name].evaluations(fit.method)
        * spec.folds
    )
    return batching.split(rows, sizes, work, keys=keys)


def run(spec: CompareSpec, fit: FitSpec, index: int, unit: Tables) -> Tables:
    assert spec.seed is not None
    fitter, rows = Attempts(fit.model, fit.method), []
    for key, trials in zip(batching.labels(unit["keys"]), batching.unpack(unit), strict=True):
        total, message, counted, (design, trials) = 0.0, None, scored(trials), fitter.designer(trials)
        for fold in np.unique(trials["fold"][counted]):
            held = trials["fold"] == fold
            found = fitter.within(design, trials | {"scored": counted & ~held}, stream(spec.seed, *key, str(fold)))
            if isinstance(found, str):
                message = f"Without one fold: {found}"
                break
            data = design.likelihood(trials | {"scored": counted & held}).data
            total += evaluate(design.kernels.loglik, found.fit.values, data)[0]
            if not np.isfinite(total):
                message = "A held-out trial is impossible under the fit to the rest, as can happen with lapse 0."
                break
        rows.append(
            {
                "index": index,
                "participant": key[0],
                "cv_loglik": np.nan if message else total,
                "message": message,
            }
        )
    return {"held_out": pa.Table.from_pylist(rows, _HELD_OUT)}

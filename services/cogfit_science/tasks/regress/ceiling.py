"""The most that any model can be expected to predict of a fitted parameter, whose estimates have errors of their own.

    r_ceiling = √reliability

The reliability is that of random halves of the trials, as the task `reliability` refits them. It is taken over the
people of the sample and after their confounds, since that is what the models are scored on.

Source: Spearman (1904), American Journal of Psychology 15, 72-101.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.design.design_matrix import labelled
from cogfit_science.numerics.arrays import Ints
from cogfit_science.regression import terms
from cogfit_science.regression.confounds import adjusted
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import fit_tables
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Tables
from cogfit_science.tasks.regress.outcomes import Measured
from cogfit_science.tasks.regress.study import Study
from cogfit_science.tasks.reliability import agreement
from cogfit_science.tasks.reliability.spec import ReliabilitySpec
from cogfit_science.tasks.reliability.task import TASK as RELIABILITY

SPLITS = 2
SOUGHT = "sought"
"""This table marks the units that refit halves. It says which fit and measure is each person's value of each target."""


def _refitting(seed: int | None) -> ReliabilitySpec:
    return ReliabilitySpec(task="reliability", job="job_given", seed=seed, splits=SPLITS, remedies=False)


def plan(seed: int | None, fit: Result, estimates: Sequence[Measured], rows: Ints) -> list[Tables]:
    """Plan the refits. This raises InputError for a fit that cannot be made on half the trials."""
    _, step = RELIABILITY.plan(_refitting(seed), Inputs(jobs={"job": fit}))
    keys, factors = step.carried["keys"], fit_tables.factors(FitSpec.model_validate(fit.spec).model.parameters)
    place_of, sought = {key: place for place, key in enumerate(tabular.labels(keys))}, []
    for target, outcome in enumerate(estimates):
        picked = outcome.table.sheet.dataset.cells.filter(outcome.table.sheet.kept).take(outcome.places[rows])
        for person, row in enumerate(picked.to_pylist()):
            measure = labelled(outcome.name, {name: row[name] for name in factors if row.get(name)})
            place = place_of.get(tuple(map(row.get, keys.column_names)), -1)
            sought.append({"target": target, "person": person, "fit": place, "measure": measure})
    table = pa.Table.from_pylist(sought)
    # The other units serve only the advice on trials.
    return [unit | {SOUGHT: table} for unit in step.units if "splits" in unit]


def run(seed: int | None, unit: Tables, reach: Reach) -> Tables:
    refits = RELIABILITY.run(_refitting(seed), unit, reach)["halves"]
    return {"halves": refits.join(unit[SOUGHT], ["fit", "measure"], join_type="inner", use_threads=False)}


def by_target(study: Study, results: Sequence[Tables]) -> list[dict[str, float]]:
    """Return the summary's columns for each outcome that was asked for. Without refits, there are none."""
    if not (parts := [result["halves"] for result in results if "halves" in result]):
        return [{}] * len(study.asked)
    refits, halves = pa.concat_tables(parts), np.full((len(study.asked), SPLITS, 2, len(study.ids)), np.nan)
    # Those of the trials that `reliability` simulates have a negative split.
    refits = refits.filter(refits["split"].to_numpy() >= 0)
    halves[*(refits[name].to_numpy() for name in ("target", "split", "half", "person"))] = refits["estimate"]
    confounds = terms.coded(study.confounds, len(study.ids))
    for estimates in halves.reshape(-1, len(study.ids)):
        if (is_known := np.isfinite(estimates)).any():
            estimates[is_known] = adjusted(estimates[is_known], confounds[is_known])
    reliabilities = np.array([agreement.split_half(of_target[:, :, None]).estimate for of_target in halves])
    return [{"reliability": value, "r_ceiling": np.sqrt(np.maximum(value, 0))} for value in reliabilities]

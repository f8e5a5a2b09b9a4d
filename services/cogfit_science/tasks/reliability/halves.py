"""Refits to random halves of each fit's trials.

The halves are fitted apart, and whatever a study shares or pools is learned anew in each, so that nothing draws a
person's two estimates together. A trial of the other half stays in place, unscored, so a history of practice is whole.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import CELL
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Flags, Trials, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.refits import simulated, subset
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, lessons, predictions
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Tables, costing
from cogfit_science.trials.tables import from_table

BEHAVIOUR = ("mean_rt", "accuracy")
ALIKE, WHOLE = -1, 2
"""The split `ALIKE` is of trials that one typical person gives on everyone's schedules. It has the half `WHOLE` too."""
SCHEMA = pa.schema(
    {"shared": pa.string()}
    | dict.fromkeys(("fit", "split", "half"), pa.int64())
    | {"measure": pa.string(), "estimate": pa.float64()}
)


class _Part(NamedTuple):
    person: finished.Participant
    rng: np.random.Generator


def units(fit: FitSpec, fits: Tables, splits: Sequence[int], shared: str = "") -> list[Tables]:
    """A unit has some fits and all the splits or, if the fits depend on each other, all the fits and one split.

    Besides a batch's tables, `fits` has the `typical` values, and the `places` of its fits among the job's.
    """
    if shared:
        setting = fit.model.parameters[shared].model_copy(update={"shared": True, "pooled": None, "central": None})
        model = fit.model.model_copy(update={"parameters": fit.model.parameters | {shared: setting}})
        fit = fit.model_copy(update={"model": model})
    _, design = resolution.resolve_design(fit.model, from_table(fits["trials"]))
    effort = resolution.effort(design, finished.sizes(fits), trials=fits["trials"])
    work = 2 * effort * METHODS[fit.method.name].evaluations(fit.method)
    common = {"parent": pa.table({"spec": [fit.model_dump_json()], "shared": [shared]}), "typical": fits["typical"]}
    if not (study := lessons.first_state(fit.method, design, len(work))):
        batches = finished.units(fits, work * len(splits), places=fits["places"])
        return [batch | common | {"splits": pa.table({"split": splits})} for batch in batches]
    whole = fits | common | study | costing(2 * work.sum() / batching.WORK_A_SECOND)
    return [whole | {"splits": pa.table({"split": [split]})} for split in splits]


def run(seed: int, unit: Tables) -> Tables:
    (parent,), rows = unit["parent"].to_pylist(), list[dict[str, Any]]()
    fit = FitSpec.model_validate_json(parent["spec"])
    attempts, people = Attempts(fit.model, fit.method), list(finished.participants(fit.model, unit))
    for split in unit["splits"]["split"].to_pylist():
        by_person = [list(_parts(fit, person, unit, split, seed)) for person in people]
        for half, parts in enumerate(zip(*by_person, strict=True)):
            refits = lessons.fit_each(attempts, unit, [(person.design, person.trials, rng) for person, rng in parts])
            for place, (person, _), refit in zip(unit["places"]["fit"].to_pylist(), parts, refits, strict=True):
                labels = {"shared": parent["shared"], "fit": place, "split": split, "half": half}
                rows += [labels | {"measure": name, "estimate": value} for name, value in _measures(person, refit)]
    return {"halves": pa.Table.from_pylist(rows, SCHEMA)}


def _parts(fit: FitSpec, person: finished.Participant, unit: Tables, split: int, seed: int) -> Iterator[_Part]:
    (key, design, real), rng = person, stream(seed, *person.key, str(split))
    trials = real
    if split == ALIKE:
        trials = simulated(design, real, design.values_at(unit["typical"].to_pylist()[0]), rng)
    first = first_half(trials, ["answer", *(fit.checks.by or ())], rng)
    for half, kept in enumerate([first, scored(trials) & ~first, *[scored(trials)] * (split == ALIKE)]):
        yield _Part(person._replace(trials=subset(trials, kept, real)), stream(seed, *key, str(split), str(half)))


def first_half(trials: Trials, conditions: Sequence[str], rng: np.random.Generator) -> Flags:
    """Sorts the scored trials by cell and condition, and gives one of each two neighbours to each half."""
    rows = np.flatnonzero(scored(trials))
    columns = [trials[name][rows].astype(str) for name in conditions if name in trials]
    cells = trials[CELL][rows]
    order = np.lexsort([rng.random(len(rows)), *columns, cells])
    # Trials of one cell alternate. Where a covariate gives each trial its own cell, a coin is tossed for every pair.
    is_tossed = (np.bincount(cells)[cells[order]] == 1) & (np.arange(len(rows)) % 2 == 0)
    flips = np.cumsum(rng.integers(2, size=len(rows)) * is_tossed) + rng.integers(2)
    first = np.zeros(len(trials[CELL]), dtype=bool)
    first[rows[order]] = (np.arange(len(rows)) + flips) % 2 == 0
    return first


def _measures(person: finished.Participant, refit: Fitted | str) -> Iterator[tuple[str, float]]:
    yield from zip(BEHAVIOUR, predictions.observe(person.design.model, person.trials), strict=True)
    if isinstance(refit, Fitted):
        yield from estimated(refit)


def estimated(refit: Fitted) -> Iterator[tuple[str, float]]:
    """Yields the name and the estimate of each of a fit's measures in which people may differ."""
    for quantity, row in zip(refit.design.quantities, refit.design.rows, strict=True):
        if row >= 0 and quantity.term != INTERCEPT and refit.fit.statuses[row] not in ("fixed", "shared"):
            yield quantity.name, refit.fit.summary.estimate[row]

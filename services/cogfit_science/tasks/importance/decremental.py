"""The steps of the procedure `decremental`, which ranking.py describes: a round of units for each parameter dropped."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import predictions
from cogfit_science.tasks.importance import ranking
from cogfit_science.tasks.importance.spec import LEAST_PEOPLE, ImportanceSpec
from cogfit_science.tasks.protocol import Result, Step, Tables, concatenated


def plan(spec: ImportanceSpec, fit: FitSpec, result: Result) -> Step:
    keys, values, incomplete = finished.estimates(fit, result.table)
    if len(keys) < LEAST_PEOPLE:
        message = f"This needs {LEAST_PEOPLE} people with an estimate of every parameter; the fit has {len(keys)}."
        raise InputError(message, at=("job",))
    warnings = []
    if len(incomplete):
        tally = f"{len(incomplete):,} of {len(keys) + len(incomplete):,} fits"
        names = listed(incomplete["participant"].to_pylist(), 5)
        warnings.append(f"{tally} lack an estimate, and are left out ({names}).")
    warnings.append(
        "The procedure 'decremental' scores estimates on the trials that they were fitted to, so it ranks parameters "
        "even among identical people. 'held_out' does not."
    )
    carried = finished.batch(result.table("trials"), keys) | {"values": values, "rounds": ranking.ROUNDS.empty_table()}
    step, free = Step(warnings=warnings, units=_units(spec, carried), carried=carried), len(spec.rankable)
    # This round tries free + 1 candidates, and the later ones from free - 1 down to 2.
    return replace(step, later=sum(step.seconds) * sum(range(2, free)) / (free + 1))


def _units(spec: ImportanceSpec, carried: Tables) -> list[Tables]:
    assert spec.model
    assert spec.runs
    held = ranking.held_values(ranking.next_round(spec.rankable, carried["rounds"]), carried["values"])
    work = spec.model.build().effort(finished.sizes(carried)) * spec.runs * len(held) / 2
    return [unit | {"held": held} for unit in finished.units(carried, work, values=carried["values"])]


def run(spec: ImportanceSpec, unit: Tables) -> Tables:
    """Gives each participant a row of observed means, followed by a row of predicted means for each candidate."""
    assert spec.seed is not None
    assert spec.model
    assert spec.runs
    names, held, means = unit["values"].column_names, tabular.matrix(unit["held"]), []
    for (key, design, trials), estimates in zip(
        finished.participants(spec.model, unit), tabular.matrix(unit["values"]), strict=True
    ):
        candidates = np.where(np.isnan(held), estimates, held)
        values = np.array([design.values_at(dict(zip(names, row, strict=True))) for row in candidates])
        # Every candidate of every round meets the same noise, so that chance has little say in the ranking.
        predicted = design.predict(trials, values, spec.runs, stream(spec.seed, *key, "predictions"))
        means.append(np.vstack([predictions.observe(design.model, trials), predicted]))
    return {"means": pa.table(dict(zip(predictions.MEASURES, np.concatenate(means).T, strict=True)))}


def combine(spec: ImportanceSpec, results: Sequence[Tables], carried: Tables) -> Step:
    free, means = spec.rankable, tabular.matrix(concatenated(results)["means"])
    observed, *predicted = means.reshape(len(carried["keys"]), -1, len(predictions.MEASURES)).swapaxes(0, 1)
    scores = ranking.score(ranking.next_round(free, carried["rounds"]), observed, predicted)
    rounds = pa.concat_tables([carried["rounds"], scores])
    if len(ranking.next_round(free, rounds).candidates) > 1:
        carried = carried | {"rounds": rounds}
        return Step(units=_units(spec, carried), carried=carried)
    tables = {"ranking": ranking.rank(free, rounds), "importance": rounds.filter(rounds["left_out"].is_valid())}
    return Step(tables)

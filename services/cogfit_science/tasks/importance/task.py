"""The `importance` task: ranks a fit's parameters as ranking.py describes, with a round of units for each it drops."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.design.settings import anchor_cautions
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, predictions
from cogfit_science.tasks.importance import figures, ranking
from cogfit_science.tasks.importance.report import report_text
from cogfit_science.tasks.importance.spec import ImportanceSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated

_LEAST_PEOPLE = 3


def plan(spec: ImportanceSpec, inputs: Inputs) -> tuple[ImportanceSpec, Step]:
    result = inputs.job("job", "fit")
    fit = FitSpec.model_validate(result.spec)
    if spec.model not in (None, fit.model):
        raise InputError("The model is that of the fit. Leave it out.", at=("model",))
    spec = spec.model_copy(update={"model": fit.model})
    if len(_free(spec)) < 2:
        raise InputError("There is nothing to rank: the fit has fewer than two free parameters.", at=("job",))

    keys, values, incomplete = finished.estimates(fit, result.table)
    if len(keys) < _LEAST_PEOPLE:
        message = f"This needs {_LEAST_PEOPLE} people with an estimate of every parameter; the fit has {len(keys)}."
        raise InputError(message, at=("job",))
    warnings = anchor_cautions(fit.model.build(), fit.model.parameters)
    if len(incomplete):
        tally = f"{len(incomplete):,} of {len(keys) + len(incomplete):,} fits"
        names = listed(incomplete["participant"].to_pylist(), 5)
        warnings.insert(0, f"{tally} lack an estimate, and are left out ({names}).")
    carried = finished.batch(result.table("trials"), keys) | {"values": values, "rounds": ranking.ROUNDS.empty_table()}
    return spec, Step(warnings=warnings, units=_units(spec, carried), carried=carried)


def _free(spec: ImportanceSpec) -> list[str]:
    assert spec.model
    return [name for name, setting in spec.model.parameters.items() if setting.bounds]


def _units(spec: ImportanceSpec, carried: Tables) -> list[Tables]:
    assert spec.model
    held = ranking.held_values(ranking.next_round(_free(spec), carried["rounds"]), carried["values"])
    work = spec.model.build().effort(finished.sizes(carried)) * spec.runs * len(held) / 2
    return [unit | {"held": held} for unit in finished.units(carried, work, values=carried["values"])]


def run(spec: ImportanceSpec, unit: Tables, reach: Reach) -> Tables:
    """Gives each participant a row of observed means, followed by a row of predicted means for each candidate."""
    assert spec.seed is not None
    assert spec.model
    names, held, means = unit["values"].column_names, batching.matrix(unit["held"]), []
    for (key, design, trials), estimates in zip(
        finished.participants(spec.model, unit), batching.matrix(unit["values"]), strict=True
    ):
        candidates = np.where(np.isnan(held), estimates, held)
        values = np.array([design.values_at(dict(zip(names, row, strict=True))) for row in candidates])
        # Every candidate of every round meets the same noise, so that chance has little say in the ranking.
        predicted = design.predict(trials, values, spec.runs, stream(spec.seed, *key, "predictions"))
        means.append(np.vstack([predictions.observe(design.model, trials), predicted]))
    return {"means": pa.table(dict(zip(predictions.MEASURES, np.concatenate(means).T, strict=True)))}


def combine(spec: ImportanceSpec, results: Sequence[Tables], carried: Tables) -> Step:
    free, means = _free(spec), batching.matrix(concatenated(results)["means"])
    observed, *predicted = means.reshape(len(carried["keys"]), -1, len(predictions.MEASURES)).swapaxes(0, 1)
    scores = ranking.score(ranking.next_round(free, carried["rounds"]), observed, predicted)
    rounds = pa.concat_tables([carried["rounds"], scores])
    if len(ranking.next_round(free, rounds).candidates) > 1:
        carried = carried | {"rounds": rounds}
        return Step(units=_units(spec, carried), carried=carried)
    tables = {"ranking": ranking.rank(free, rounds), "importance": rounds.filter(rounds["left_out"].is_valid())}
    return Step(tables, figures=list(TASK.figures))


TASK = Task(
    "importance",
    "Ranks a fit's parameters by how much of the differences between people they explain.",
    plan,
    report_text,
    run,
    combine,
    figures={"importance": figures.importance},
    tables=("ranking", "importance"),
)

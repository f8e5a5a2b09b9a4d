"""The `importance` task: the decremental leave-one-out procedure of Rice & Stocco (2021).

In each round, every parameter still in play is set in turn to its mean over the people. The one
whose loss leaves the predictions closest to the observed differences between people is dropped,
and stays at its mean. Each round is one round of units.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Designer
from cogfit_science.design.fitted import fitted_values
from cogfit_science.design.settings import anchor_cautions
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, predictions
from cogfit_science.tasks.importance import figures
from cogfit_science.tasks.importance.report import report_text
from cogfit_science.tasks.importance.spec import ImportanceSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables, Task, concatenated
from cogfit_science.trials.tables import grouped_trials

_LEAST_PEOPLE = 3
_SCORES = [(f"r2_{measure}", pa.float64()) for measure in (*predictions.MEASURES, "mean")]
_ROUNDS = pa.schema([("round", pa.int64()), ("left_out", pa.string()), *_SCORES, ("dropped", pa.bool_())])
_AT = ("job",)


def plan(spec: ImportanceSpec, inputs: Inputs) -> tuple[ImportanceSpec, Step]:
    result = inputs.job("job", "fit")
    fit = FitSpec.model_validate(result.spec)
    if spec.model not in (None, fit.model):
        raise InputError("The model is that of the fit. Leave it out.", at=("model",))
    spec, model = spec.model_copy(update={"model": fit.model}), fit.model.build()
    if len(_free(spec)) < 2:
        raise InputError("There is nothing to rank: the fit has fewer than two free parameters.", at=_AT)

    carried, warnings = _people(result, fit)
    carried["rounds"] = _ROUNDS.empty_table()
    warnings += anchor_cautions(model, fit.model.parameters)
    return spec, Step(warnings=warnings, units=_units(spec, carried), carried=carried)


def _people(result: Result, fit: FitSpec) -> tuple[Tables, list[str]]:
    """The keys, trials and estimates of those who have an estimate of every parameter."""
    everyone, values = fitted_values(fit.model, fit.by, result.table)
    complete = np.flatnonzero(~np.isnan(batching.matrix(values)).any(axis=1))
    if len(complete) < _LEAST_PEOPLE:
        message = f"This needs {_LEAST_PEOPLE} people with an estimate of every parameter; the fit has {len(complete)}."
        raise InputError(message, at=_AT)
    keys, warnings = everyone.take(complete), []
    if len(complete) < len(values):
        lacking = np.setdiff1d(np.arange(len(values)), complete)
        names = listed(everyone["participant"].take(lacking).to_pylist(), 5)
        warnings.append(f"{len(lacking):,} of {len(values):,} fits lack an estimate, and are left out ({names}).")

    rows, sizes = grouped_trials(result.table("trials"), keys)
    return {
        "keys": keys,
        "values": values.take(complete),
        "sizes": pa.table({"rows": sizes}),
        "trials": rows,
    }, warnings


def _free(spec: ImportanceSpec) -> list[str]:
    assert spec.model
    return [name for name, setting in spec.model.parameters.items() if setting.bounds]


def _candidates(spec: ImportanceSpec, rounds: pa.Table) -> tuple[list[str], list[str | None]]:
    """The parameters dropped so far, and those to leave out next. The first round also tries none."""
    dropped = rounds["left_out"].filter(rounds["dropped"]).to_pylist()
    return dropped, [*([] if dropped else [None]), *(name for name in _free(spec) if name not in dropped)]


def _units(spec: ImportanceSpec, carried: Tables) -> list[Tables]:
    assert spec.model
    (dropped, candidates), values = _candidates(spec, carried["rounds"]), carried["values"]
    # A row for each candidate, with the mean of each parameter that is held there, and NaN for the rest.
    held = pa.table(
        {
            name: [
                column.to_numpy().mean() if name.partition(":")[0] in (*dropped, left_out) else np.nan
                for left_out in candidates
            ]
            for name, column in batching.columns(values).items()
        }
    )
    sizes = carried["sizes"]["rows"].to_numpy()
    work = spec.model.build().effort(sizes) * spec.runs * len(candidates) / 2
    return [
        unit | {"held": held}
        for unit in batching.split(carried["trials"], sizes, work, keys=carried["keys"], values=values)
    ]


def run(spec: ImportanceSpec, unit: Tables, reach: Reach) -> Tables:
    """Every candidate of every round meets the same noise, so that chance has little say in the ranking."""
    assert spec.seed is not None
    assert spec.model
    designer, held, found = Designer(spec.model), batching.matrix(unit["held"]), []
    for key, own, trials in zip(
        batching.labels(unit["keys"]), batching.matrix(unit["values"]), batching.unpack(unit), strict=True
    ):
        (design, trials), rng = designer(trials), stream(spec.seed, *key, "predictions")
        rows = (dict(zip(unit["values"].column_names, row, strict=True)) for row in np.where(np.isnan(held), own, held))
        values = np.array(list(map(design.values_at, rows)))
        found.append(
            np.vstack([predictions.observe(design.model, trials), design.predict(trials, values, spec.runs, rng)])
        )
    return {"means": pa.table(dict(zip(predictions.MEASURES, np.concatenate(found).T, strict=True)))}


def combine(spec: ImportanceSpec, results: Sequence[Tables], carried: Tables) -> Step:
    dropped, candidates = _candidates(spec, carried["rounds"])
    observed, *predicted = (
        batching.matrix(concatenated(results)["means"]).reshape(-1, 1 + len(candidates), 2).T.swapaxes(0, 1)
    )
    rows: list[dict[str, Any]] = []
    for left_out, means in zip(candidates, predicted, strict=True):
        # Where either side is the same for everyone, nothing is explained.
        r2 = np.nan_to_num([predictions.pearson(x, y) ** 2 for x, y in zip(observed, means, strict=True)])
        scores = dict(zip(dict(_SCORES), [*r2, r2.mean()], strict=True))
        rows.append({"round": len(dropped) + 1, "left_out": left_out, **scores, "dropped": False})
    max((row for row in rows if row["left_out"]), key=lambda row: row["r2_mean"])["dropped"] = True
    rounds = pa.concat_tables([carried["rounds"], pa.Table.from_pylist(rows, _ROUNDS)])
    if len(dropped) + 2 < len(_free(spec)):
        carried = carried | {"rounds": rounds}
        return Step(units=_units(spec, carried), carried=carried)

    # Each rank has the scores of the model in which it and all above it differ between people.
    dropped, (last,) = _candidates(spec, rounds)
    best_models = [row for row in rounds.to_pylist() if row["dropped"] or not row["left_out"]]
    ranking = pa.Table.from_pylist(best_models[::-1], pa.schema(_SCORES))
    ranking = pa.table(
        {"rank": range(1, len(ranking) + 1), "parameter": [last, *dropped[::-1]]} | batching.columns(ranking)
    )
    return Step({"ranking": ranking, "importance": rounds[1:]}, figures=list(TASK.figures))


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

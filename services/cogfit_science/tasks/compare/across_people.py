"""The table `across_people`: t tests with a value from each participant.

A total asks whether a term is worth estimating for each person. One that is small but that everyone has fails by that
standard, so each term that another fit of the same model lacks is also tested against 0, by the task `effects`.

Each fit's criterion is also set against the best fit's, by a paired t test, since a few people can decide a total.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.design_matrix import term_name
from cogfit_science.files.table import Dataset
from cogfit_science.tasks.compare.criteria import Contest, main_criterion
from cogfit_science.tasks.effects import task as effects
from cogfit_science.tasks.effects.adjustments import is_hierarchical
from cogfit_science.tasks.effects.leakage import variables_of
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables

_OF_JOB = "effects of"
"""This table marks a unit or a result as part of the tests of one job's terms, and has that job's place."""
_AGAINST_ZERO = EffectsSpec(
    task="effects", data="coefficients", formula="~ 1", columns={"participant": "participant", "study": None}
)
_ALIKE = 1e-7
"""A term with a smaller SD than this is one that everyone shares, and has no test across people."""
_NUMBERS = ("estimate", "se", "df", "statistic", "p")
_SCHEMA = pa.schema(
    dict.fromkeys(("job", "label", "measure"), pa.string())
    | {"n_participants": pa.int64()}
    | dict.fromkeys(_NUMBERS, pa.float64())
)


def plan(results: Sequence[Result]) -> Step:
    """Returns the units that test the terms, and what `tabulate` needs besides their results."""
    fits, units, carried = [FitSpec.model_validate(result.spec) for result in results], list[Tables](), Tables()
    for index, (fit, result) in enumerate(zip(fits, results, strict=True)):
        if not (terms := _contested(fit, fits, result)):
            continue
        inputs = Inputs({"data": Dataset.of(result.table("coefficients"))}, {"data": result})
        _, step = effects.plan(_AGAINST_ZERO.model_copy(update={"outcomes": terms}), inputs)
        units += [unit | {_OF_JOB: pa.table({"index": [index]})} for unit in step.units]
        carried |= {f"{_OF_JOB} {index}/{name}": table for name, table in step.carried.items()}
    return Step(units=units, carried=carried)


def _contested(fit: FitSpec, fits: Sequence[FitSpec], result: Result) -> list[str]:
    """Names the coefficients of the terms that some other fit of the same model lacks."""
    rivals = [other.model.parameters for other in fits if other.model.name == fit.model.name]
    lacked = {
        (name, frozenset(term))
        for name, setting in fit.model.parameters.items()
        for term in setting.terms.terms
        if any(name not in rival or set(term) not in map(set, rival[name].terms.terms) for rival in rivals)
    }
    if not lacked:
        return []
    estimated = result.table("coefficients").filter(pc.field("estimate").is_valid() & (pc.field("status") != "fixed"))
    by_term = estimated.group_by(["parameter", "term"], use_threads=False)
    coefficients = by_term.aggregate([("participant", "count_distinct"), ("estimate", "stddev")])
    variables = {name for setting in fit.model.parameters.values() for term in setting.terms.terms for name in term}
    return [
        term_name(row["parameter"], row["term"])
        for row in coefficients.to_pylist()
        if (row["parameter"], variables_of(f":{row['term']}", variables)) in lacked
        and row["participant_count_distinct"] > 2
        and (row["estimate_stddev"] > _ALIKE or is_hierarchical(fit))
    ]


def is_part(tables: Tables) -> bool:
    return _OF_JOB in tables


def run(unit: Tables, reach: Reach) -> Tables:
    return effects.run(_AGAINST_ZERO, unit, reach) | {_OF_JOB: unit[_OF_JOB]}


def tabulate(totals: Contest, people: Sequence[Contest], results: Sequence[Tables], carried: Tables) -> pa.Table:
    rows = []
    for index, total in enumerate(totals):
        labels, prefix = {"job": total.job, "label": total.label}, f"{_OF_JOB} {index}/"
        if parts := [result for result in results if result[_OF_JOB]["index"][0].as_py() == index]:
            kept = {name.removeprefix(prefix): table for name, table in carried.items() if name.startswith(prefix)}
            tables = effects.combine(_AGAINST_ZERO, parts, kept).tables
            for test, model in zip(tables["effects"].to_pylist(), tables["models"].to_pylist(), strict=True):
                rows.append(test | labels | {"measure": test["outcome"], "n_participants": model["n_participants"]})
    return pa.Table.from_pylist(rows + _against_the_best(totals, people), _SCHEMA)


def _against_the_best(totals: Contest, people: Sequence[Contest]) -> list[Mapping[str, Any]]:
    from scipy.special import stdtr

    criterion = main_criterion(totals)
    values = np.array([[scores.criteria[criterion] for scores in contest] for contest in people])
    values, rows = values[np.isfinite(values).all(axis=1)], list[Mapping[str, Any]]()
    best = int(np.argmin([abs(total.deltas[criterion]) for total in totals]))
    for total, differences in zip(totals, (values - values[:, [best]]).T, strict=True):
        if len(differences) > 1 and (se := differences.std(ddof=1) / math.sqrt(len(differences))):
            mean, df = differences.mean(), len(differences) - 1
            numbers = zip(_NUMBERS, (mean, se, df, mean / se, 2 * stdtr(df, -abs(mean / se))), strict=True)
            labels = {"job": total.job, "label": total.label, "measure": f"delta_{criterion.name}"}
            rows.append(labels | {"n_participants": df + 1} | dict(numbers))
    return rows

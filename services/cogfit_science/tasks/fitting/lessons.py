"""The rounds in which a job learns its shared and pooled parameters, before its fits are made.

A *cohort* is the fits of one study, as a list of *batches*: the units that will make those fits, each with their
`keys`. A round's unit has some of one cohort's batches. A small cohort is one such unit, which runs all the rounds.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design
from cogfit_science.design.sharing import needs_study
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.protocol import Participant
from cogfit_science.inference.registry import METHODS, AnyMethod
from cogfit_science.inference.study import rounds
from cogfit_science.inference.study.layout import Layout, layout_of
from cogfit_science.inference.study.records import RECORDS, Lesson, Sites, Study
from cogfit_science.numerics.arrays import Trials
from cogfit_science.numerics.links import Link
from cogfit_science.tasks.fitting import batching, records
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Step, Tables, costing

if TYPE_CHECKING:
    from cogfit_science.inference.study.assembly import Assembly

_STATE, _ROUND = "study", "round of the study"
_EVALUATIONS_A_ROUND, _SECONDS_A_MEMBER, _USUAL_ROUNDS = 50, 4e-4, 4
_UNITS_A_ROUND = 8  # A round is short, so the storing of each unit counts. A long one still gets more units.
_LONGEST_ROUND_ALONE = 0.15  # In seconds. Spreading a shorter round over the workers would cost more than it saves.


class Entrant(NamedTuple):
    person: Participant | str
    """The person, or why they cannot be fitted."""
    rng: np.random.Generator


def first_state(method: AnyMethod, design: Design, fits: int) -> Tables:
    """Returns what a batch needs to be fitted as a whole study. That is nothing if each fit can be made alone."""
    settings = {matrix.parameter.name: matrix.setting for matrix in design.matrices}
    if fits < 2 or not needs_study(settings) or not isinstance(method, OptimiseSpec):
        return {}
    shared = [name for name, setting in settings.items() if setting.shared]
    layout = layout_of(design, shared, [name for name, setting in settings.items() if setting.pooled])
    # The bias is small beside a pooled parameter's spread.
    return {_STATE: records.to_table(rounds.first(layout, fits, measures_bias=bool(shared and method.intervals)))}


def plan(method: AnyMethod, design: Design, cohorts: Sequence[list[Tables]]) -> Step:
    """Returns the first round or, if none is needed, the batches."""
    firsts = [first_state(method, design, sum(map(_size, batches))) for batches in cohorts]
    if not all(firsts) or all(len(batches) == 1 for batches in cohorts):
        return Step(units=[batch | first for first, batches in zip(firsts, cohorts, strict=True) for batch in batches])
    return _step(method, cohorts, [_record(first[_STATE]) for first in firsts])


def is_round(tables: Tables) -> bool:
    """Says whether a unit, or what its step carried, belongs to a round."""
    return _ROUND in tables


def run(method: AnyMethod, unit: Tables, entrants: Callable[[Tables], Sequence[Entrant]]) -> Tables:
    """Runs a round's unit. `entrants` gives the people of a batch."""
    study = _record(unit[_STATE])
    assembly = _assembly(method, study.layout, list(chain.from_iterable(map(entrants, batching.parted(unit)))))
    is_whole = unit[_ROUND]["is_whole"][0].as_py()
    result = assembly.learn(study) if is_whole else assembly.report(study)
    return {_ROUND: unit[_ROUND], "result": records.to_table(result)}


def combine(method: AnyMethod, results: Sequence[Tables], carried: Tables) -> Step:
    """Returns the next round, or else the batches with their lessons."""
    cohorts, by_cohort = _unnested(carried), dict[int, list[Any]]()
    for result in results:
        by_cohort.setdefault(result[_ROUND]["cohort"][0].as_py(), []).append(_record(result["result"]))
    states = [_record(cohort[_STATE]) for cohort in cohorts]
    for k, parts in by_cohort.items():
        if isinstance(parts[0], Lesson):
            states[k] = parts[0]
        else:
            states[k] = rounds.review(states[k], Sites(*map(np.concatenate, zip(*parts, strict=True))))
    return _step(method, [batching.parted(cohort) for cohort in cohorts], states)


def has_study(batch: Tables) -> bool:
    return _STATE in batch


def fit(method: AnyMethod, batch: Tables, entrants: Sequence[Entrant]) -> tuple[list[Fitted | str], Tables]:
    """Fits a batch by its lesson, which it learns first if it is the whole study. Also returns the lesson's table."""
    state = _record(batch[_STATE])
    assembly = _assembly(method, state.layout, entrants)
    lesson = assembly.learn(state) if isinstance(state, Study) else state
    attempts = [
        person if isinstance(person, str) else made if isinstance(made, str) else Fitted(*person, made)
        for (person, _), made in zip(entrants, assembly.fits(lesson), strict=True)
    ]
    return attempts, {"pooled": _pooled_table(lesson)} if lesson.layout.is_pooled.any() else {}


def fit_each(
    attempts: Attempts, batch: Tables, people: Sequence[tuple[Design, Trials, np.random.Generator]]
) -> list[Fitted | str]:
    """Fits people as one study if their batch has one, and otherwise each alone."""
    if not has_study(batch):
        return [attempts.within(*person) for person in people]
    entrants = [Entrant(attempts.checked(design, trials), rng) for design, trials, rng in people]
    return fit(attempts.method, batch, entrants)[0]


def _pooled_table(lesson: Lesson) -> pa.Table:
    layout, (centre, spreads) = lesson.layout, lesson.guess
    rows = [
        {
            "parameter": layout.coordinate_names[k],
            "centre": float(Link(layout.links[k]).natural(centre[k])),
            "sd": spreads[layout.groups[k]],
            "scale": Link(layout.links[k]).name.lower(),
        }
        for k in np.flatnonzero(layout.is_pooled)
    ]
    return pa.Table.from_pylist(rows)


def _step(method: AnyMethod, cohorts: Sequence[list[Tables]], states: Sequence[Study | Lesson]) -> Step:
    is_learning, units = any(isinstance(state, Study) for state in states), []
    for k, (batches, state) in enumerate(zip(cohorts, states, strict=True)):
        if not is_learning:
            units += [batch | _state_of(state, batches, j, j + 1) for j, batch in enumerate(batches)]
        elif isinstance(state, Study):
            units += _round_units(method, k, batches, state)
    if not is_learning:
        return Step(units=units)
    each = [
        batching.joined(batches) | {_STATE: records.to_table(state)}
        for batches, state in zip(cohorts, states, strict=True)
    ]
    later = sum(Step(units=list(chain.from_iterable(cohorts))).seconds)
    return Step(units=units, carried=_nested(each) | {_ROUND: pa.table({})}, later=later)


def _round_units(method: AnyMethod, cohort: int, batches: list[Tables], study: Study) -> list[Tables]:
    seconds = np.array(Step(units=batches).seconds) * _EVALUATIONS_A_ROUND / METHODS[method.name].evaluations(method)
    seconds += _SECONDS_A_MEMBER * np.array(list(map(_size, batches)))
    is_whole = bool(seconds.sum() < _LONGEST_ROUND_ALONE)
    ranges = [(0, len(batches))] if is_whole else batching.batches(seconds * batching.WORK_A_SECOND, _UNITS_A_ROUND)
    return [
        batching.joined(batches[first:end])
        | _state_of(study, batches, first, end)
        | {_ROUND: pa.table({"cohort": [cohort], "is_whole": [is_whole]})}
        | costing(seconds[first:end].sum() * (_USUAL_ROUNDS if is_whole else 1))
        for first, end in ranges
    ]


def _state_of(state: Study | Lesson, batches: list[Tables], first: int, end: int) -> Tables:
    """Keeps the values of the fits in a range of the batches."""
    start = sum(map(_size, batches[:first]))
    return {
        _STATE: records.to_table(state._replace(values=state.values[start:][: sum(map(_size, batches[first:end]))]))
    }


def _assembly(method: AnyMethod, layout: Layout, entrants: Sequence[Entrant]) -> Assembly:
    from cogfit_science.inference.study.assembly import Assembly

    assert isinstance(method, OptimiseSpec)
    assert method.starts
    people, rngs = zip(*entrants, strict=True)
    assembly = Assembly(people, rngs, starts=method.starts, intervals=method.intervals)
    assembly.seat(layout)
    return assembly


def _size(batch: Tables) -> int:
    return len(batch["keys"])


def _record(table: pa.Table) -> Any:
    return records.from_table(table, RECORDS)


def _nested(parts: Sequence[Tables]) -> Tables:
    return {f"{k}/{name}": table for k, part in enumerate(parts) for name, table in part.items()}


def _unnested(tables: Tables) -> list[Tables]:
    parts: dict[str, Tables] = {}
    for path, table in tables.items():
        place, _, name = path.partition("/")
        if name:
            parts.setdefault(place, {})[name] = table
    return list(parts.values())

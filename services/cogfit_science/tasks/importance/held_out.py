"""The steps of the procedure `held_out`, which gains.py describes. A unit tries some of a round's candidates.

With `by`, each combination of its levels is a *stratum* with a study of its own, so that a difference between
conditions is not taken for one between people.
"""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import Design, Designer
from cogfit_science.inference.protocol import Participant
from cogfit_science.inference.study import rounds
from cogfit_science.inference.study.layout import Layout, layout_of
from cogfit_science.inference.study.records import RECORDS
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, records
from cogfit_science.tasks.importance import gains
from cogfit_science.tasks.importance.spec import LEAST_PEOPLE, ImportanceSpec
from cogfit_science.tasks.protocol import Reach, Result, Step, Tables, costing
from cogfit_science.trials.tables import from_table

_EVALUATIONS, _SECONDS_A_FIT = 150, 3.5e-3  # These are for each candidate.
_LEAST_SECONDS = 1.3
_NONE = ""
"""The one candidate of round 0, in which everything is shared."""


def plan(spec: ImportanceSpec, fit: FitSpec, result: Result) -> Step:
    assert spec.model
    summary = result.table("fits")
    keys = summary.filter(summary["fitted"]).select(["participant", *fit.by])
    if len(keys) < LEAST_PEOPLE:
        raise InputError(f"This needs {LEAST_PEOPLE} people who have a fit; the fit has {len(keys)}.", at=("job",))
    fits = finished.batch(result.table("trials"), keys) | {"strata": pa.table({"stratum": _strata(keys)})}
    effort = resolution.effort(_design(spec, fits), finished.sizes(fits), 1, fits["trials"]).sum()
    cost = costing(effort * _EVALUATIONS / batching.WORK_A_SECOND + _SECONDS_A_FIT * len(keys))
    carried = cost | {"rounds": gains.ROUNDS.empty_table()}
    units, candidates = _units(carried, [_NONE]), len(spec.rankable)
    # Each later round tries one candidate fewer, until none adds anything.
    later = sum(Step(units=units).seconds) * candidates * (candidates + 1) / 2
    return Step(units=units, carried=carried, shared=fits, later=later)


def _strata(keys: pa.Table) -> Ints:
    """Those that are too small to show differences are put together."""
    levels = [key[1:] for key in tabular.labels(keys)]
    codes = {level: code for code, level in enumerate(dict.fromkeys(levels))}
    strata = np.array([codes[level] for level in levels])
    return np.where(np.bincount(strata)[strata] < LEAST_PEOPLE, -1, strata)


def _design(spec: ImportanceSpec, fits: Tables) -> Design:
    assert spec.model
    return Designer(spec.model)(from_table(fits["trials"]))[0]


def _units(carried: Tables, candidates: Sequence[str]) -> list[Tables]:
    """The candidates in one unit have their packed folds in common, so a round has only as many units as it needs."""
    (seconds,) = Step(units=[carried]).seconds
    count = min(math.ceil(math.sqrt(seconds * len(candidates) / _LEAST_SECONDS)), len(candidates))
    state = {name: table for name, table in carried.items() if name != "logliks"}
    return [
        state | {"candidates": pa.table({"parameter": part})} | costing(seconds * len(part))
        for part in np.array_split(candidates, count)
    ]


def run(spec: ImportanceSpec, unit: Tables, reach: Reach) -> Tables:
    """Returns, under each candidate's name, the held-out `logliks` of the trials and each stratum's lesson."""
    from cogfit_science.inference.study.assembly import Assembly
    from cogfit_science.inference.study.held_out import Folded

    assert spec.seed is not None
    assert spec.model
    fits, results = reach.shared(), Tables()
    everyone, strata = list(finished.participants(spec.model, fits)), fits["strata"]["stratum"].to_numpy()
    layouts = _layouts(spec, _design(spec, fits), unit)
    logliks: dict[str, list[Floats]] = {candidate: [] for candidate in layouts}
    for stratum in np.unique(strata):
        name, chosen = f"lesson {stratum}", [everyone[k] for k in np.flatnonzero(strata == stratum)]
        people, rngs = [Participant(p.design, p.trials) for p in chosen], [stream(spec.seed, *p.key) for p in chosen]
        each = [Folded(person, gains.FOLDS, rng) for person, rng in zip(people, rngs, strict=True)]
        assembly = Assembly(people, rngs, starts=1, intervals=False)
        for candidate, layout in layouts.items():
            assembly.seat(layout)
            if candidate == _NONE:
                lesson = assembly.learn(rounds.first(layout, len(people), measures_bias=False))
            else:
                lesson = assembly.learn(rounds.resumed(layout, records.from_table(unit[name], RECORDS)))
            results[f"{candidate}/{name}"] = records.to_table(lesson)
            logliks[candidate] += [folded.logliks(assembly.members[k], lesson, k) for k, folded in enumerate(each)]
    return results | {f"{name}/logliks": pa.table({"loglik": np.concatenate(parts)}) for name, parts in logliks.items()}


def _layouts(spec: ImportanceSpec, design: Design, unit: Tables) -> dict[str, Layout]:
    assert spec.model
    free, layouts = {name for name, setting in spec.model.parameters.items() if setting.bounds}, {}
    for candidate in unit["candidates"]["parameter"].to_pylist():
        pooled = {*gains.added(unit["rounds"]), candidate}
        layouts[candidate] = layout_of(design, free - pooled, pooled)
    return layouts


def combine(spec: ImportanceSpec, results: Sequence[Tables], carried: Tables) -> Step:
    tried: dict[str, Tables] = {}
    for result in results:
        for path, table in result.items():
            candidate, _, name = path.rpartition("/")
            tried.setdefault(candidate, {})[name] = table
    history, best = carried["rounds"], [_NONE]
    if _NONE not in tried:
        after = {candidate: _logliks(tables) for candidate, tables in tried.items()}
        scores = gains.score(len(gains.added(history)) + 1, _logliks(carried), after)
        history, best = pa.concat_tables([history, scores]), gains.added(scores)
    remaining = [name for name in spec.rankable if name not in gains.added(history)]
    if not (best and remaining):
        return Step({"ranking": gains.rank(history), "importance": history})
    carried = carried | tried[best[0]] | {"rounds": history}
    return Step(units=_units(carried, remaining), carried=carried)


def _logliks(tables: Tables) -> Floats:
    return np.asarray(tables["logliks"]["loglik"].to_numpy())

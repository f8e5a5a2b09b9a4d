"""How each measure's reliability grows with the number of trials, from fits to simulated people like the study's.

The Spearman-Brown formula takes the odds r / (1 - r) to grow as the number of trials n. That holds for a mean, but not
for a parameter whose prior and bounds hold its errors in while n is small. So with R^2(n) for the share of the variance
of simulated estimates that the true values explain, and f = ln(R^2 / (1 - R^2)), the trials needed solve

    f(needed) - f(n / 2) = ln(needed by Spearman-Brown) - ln(n / 2)

The real halves thus set the level, and the simulations only the growth. f is linear in ln n between the simulated
sizes, and follows Spearman-Brown beyond them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts import person
from cogfit_science.tasks.fit import finished, refits
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Tables, costing
from cogfit_science.tasks.reliability.halves import BEHAVIOUR, estimated
from cogfit_science.trials.tables import from_table, to_table

GROWTH = "growth"

_SCHEMA = pa.schema(
    {"trials": pa.int64(), "person": pa.int64(), "measure": pa.string()}
    | dict.fromkeys(("truth", "estimate"), pa.float64())
)
_STEP, _FEWEST_TRIALS, _MOST_TRIALS = 4, 20, 3200
_PEOPLE_A_FIT, _MOST_PEOPLE = 4, 900
"""The simulations need only be more precise than the real halves."""
_SHARE_AT_LENGTH = 0.4
"""With more trials R^2 is higher, and so takes fewer people to measure."""
_USUAL_NEED = 16
"""The weakest measure usually needs about this many times the trials of a half."""
_SCHEDULES, _LEAST_EXPLAINED = 10, 0.02


class Curve(NamedTuple):
    log_trials: Floats
    log_odds: Floats

    def needed(self, trials: float, by_spearman_brown: float) -> float:
        """Takes the trials at which reliability was measured."""
        start = _extended(math.log(trials), self.log_trials, self.log_odds)
        return math.exp(_extended(start + math.log(by_spearman_brown / trials), self.log_odds, self.log_trials))


def _extended(at: float, x: Floats, y: Floats) -> float:
    """Interpolates, with a derivative of 1 beyond the ends."""
    return float(np.interp(at, x, y) + at - np.clip(at, x[0], x[-1]))


def shuffled(people: pa.Table, fits: int, seed: int) -> pa.Table:
    """Draws each value by itself. A study knows their correlations so roughly that these would mostly add noise."""
    count, rng = _people_for(fits) if len(people) else 0, stream(seed, GROWTH)
    return pa.table({name: rng.choice(people[name].to_numpy(), count) for name in people.column_names})


def units(fit: FitSpec, fits: Tables, people: pa.Table, reliability: pa.Table) -> list[Tables]:
    """Simulates sizes that span the advice in a table which was made without these curves."""
    advised = reliability.filter(pc.field("trials_needed").is_valid() & ~pc.field("measure").isin(BEHAVIOUR))
    if not (len(advised) and len(people)):
        return []
    half, needed = float(np.median(advised["trials"])) / 2, advised["trials_needed"].to_numpy()
    common, made = _conditions(fit, fits) | {"people": people}, []
    for size, work in _work_by_size(fit, fits, len(people), half, needed).items():
        for first, end in batching.batches(work):
            wanted = {"spec": fit.model_dump_json(), "trials": size, "first": first, "end": end}
            cost = costing(work[first:end].sum() / batching.WORK_A_SECOND)
            made.append(common | cost | {GROWTH: pa.Table.from_pylist([wanted])})
    return made


def usual_seconds(fit: FitSpec, fits: Tables) -> float:
    """Estimates the simulations' time before there is any advice to span."""
    half, people = float(np.median(finished.sizes(fits))) / 2, _people_for(len(fits["keys"]))
    by_size = _work_by_size(fit, fits, people, half, np.array([_USUAL_NEED * half]))
    return float(sum(work.sum() for work in by_size.values())) / batching.WORK_A_SECOND


def _people_for(fits: int) -> int:
    return min(_PEOPLE_A_FIT * fits, _MOST_PEOPLE)


def _work_by_size(fit: FitSpec, fits: Tables, people: int, half: float, needed: Floats) -> dict[int, Floats]:
    """Returns each simulated person's work, for numbers of trials that lead from a `half` to those `needed`."""
    most = min(max(_MOST_TRIALS, _STEP * half), fit.model.build().trials.most_trials)
    sizes = [half / _STEP] * bool(needed.min() < half / 2 and half / _STEP >= _FEWEST_TRIALS) + [half]
    while sizes[-1] < needed.max() and _STEP * sizes[-1] <= most:
        sizes.append(_STEP * sizes[-1])
    _, design = resolution.resolve_design(fit.model, from_table(fits["trials"]))
    evaluations, by_size = METHODS[fit.method.name].evaluations(fit.method), {}
    for size in sizes if len(sizes) > 1 else ():
        trials = np.full(round(people * (_SHARE_AT_LENGTH if size > half else 1)), round(size))
        by_size[round(size)] = resolution.effort(design, trials) * evaluations + batching.WORK_A_SIMULATED_FIT
    return by_size


def _conditions(fit: FitSpec, fits: Tables) -> Tables:
    """Returns the formulas' variables and the deadlines in the scored trials of a few fits."""
    names = {"rt", "deadline", *(mark + name for name in resolution.formula_variables(fit.model) for mark in ("", "~"))}
    each = list(batching.unpack(fits))[:: math.ceil(len(finished.sizes(fits)) / _SCHEDULES)]
    kept = [{name: values[scored(trials)] for name, values in trials.items() if name in names} for trials in each]
    rows = pa.concat_tables(to_table(trials, {}) for trials in kept)
    return {"trials": rows, "sizes": pa.table({"rows": [len(trials["rt"]) for trials in kept]})}


def run(seed: int, unit: Tables) -> Tables:
    (wanted,), people, real = unit[GROWTH].to_pylist(), unit["people"], list(batching.unpack(unit))
    fit, rows = FitSpec.model_validate_json(wanted["spec"]), list[dict[str, Any]]()
    attempts, size = Attempts(fit.model, fit.method), wanted["trials"]
    for place in range(wanted["first"], wanted["end"]):
        rng = stream(seed, GROWTH, str(size), str(place))
        schedule = _with_conditions(attempts.designer.model.schedule(size, rng), real[place % len(real)], rng)
        try:
            made = person.simulate(attempts.designer, "", people[place : place + 1].to_pylist()[0], schedule, None, rng)
        except InputError:  # These values do not suit another person's covariates.
            continue
        if isinstance(refit := attempts.within(made.design, made.trials, rng), Fitted):
            truths = refits.named(made.design, made.design.with_derived(made.values))
            labels = {"trials": size, "person": place}
            rows += [labels | {"measure": name, "truth": truths[name], "estimate": x} for name, x in estimated(refit)]
    return {GROWTH: pa.Table.from_pylist(rows, _SCHEMA)}


def _with_conditions(schedule: Trials, real: Trials, rng: np.random.Generator) -> Trials:
    """Gives a made-up schedule the conditions that it lacks, in the shares that they have in real trials."""
    rows = np.resize(rng.permutation(len(real["rt"])), len(scored(schedule)))
    return {name: values[rows] for name, values in real.items() if name != "rt"} | schedule


def curves(simulated: pa.Table, people: pa.Table) -> dict[str, Curve]:
    """Leaves out a measure whose estimates follow the truth too little to tell."""
    values, by_measure = tabular.matrix(people), dict[str, list[tuple[float, float]]]()
    grouped = simulated.group_by(["measure", "trials"], use_threads=False)
    for group in grouped.aggregate([(name, "list") for name in ("person", "truth", "estimate")]).to_pylist():
        truths = np.column_stack([group["truth_list"], values[group["person_list"]]])
        explained = _explained(truths, np.array(group["estimate_list"]))
        if _LEAST_EXPLAINED < explained < 1:
            point = math.log(group["trials"]), math.log(explained / (1 - explained))
            by_measure.setdefault(group["measure"], []).append(point)
    ordered = {measure: np.transpose(sorted(points)) for measure, points in by_measure.items()}
    return {measure: Curve(x, np.maximum.accumulate(y)) for measure, (x, y) in ordered.items()}


def _explained(truths: Floats, estimates: Floats) -> float:
    """Returns the adjusted R^2. Other parameters count too, since a bias that follows them recurs in every session."""
    is_known = np.isfinite(estimates + truths.sum(axis=1))
    x, y = np.column_stack([np.ones(is_known.sum()), truths[is_known]]), estimates[is_known]
    if len(y) < 2 * x.shape[1] or not np.ptp(y):
        return math.nan
    coefficients, _, rank, _ = np.linalg.lstsq(x, y)
    return float(1 - np.square(y - x @ coefficients).sum() / (len(y) - rank) / y.var(ddof=1))

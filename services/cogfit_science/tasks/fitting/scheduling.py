"""How a method's problems become a job's units. Only this module asks whether a method is joint.

Many small problems are batched, and each runs through all its rounds within a unit. One large problem has a unit for
each part of a round, and its state is stored between rounds. Small problems that share parameters are preceded by the
rounds of `lessons`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol, cast

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import Design
from cogfit_science.inference.method import JointRound, solve
from cogfit_science.inference.protocol import Findings, Participant, Solution
from cogfit_science.inference.registry import METHODS, AnyMethod
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fitting import batching, lessons, records
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted, Gathered
from cogfit_science.tasks.protocol import Step, Tables, concatenated, costing

Tabulate = Callable[[Tables, Sequence[Fitted | str]], Tables]
"""A task's tables for some fits, from their `keys`, `trials` and `sizes`, and the attempt at each."""


class FittingSpec(Protocol):
    """What the resolved spec of any task that fits has."""

    @property
    def model(self) -> AnyModel: ...
    @property
    def method(self) -> AnyMethod: ...
    @property
    def seed(self) -> int | None: ...


class Scheduler(ABC):
    together: ClassVar[bool]
    """Whether `fit_here` needs all of a cohort in one unit."""

    def __init__(self, spec: FittingSpec) -> None:
        assert spec.seed is not None
        self.spec, self.seed, self.method = spec, spec.seed, METHODS[spec.method.name]

    @abstractmethod
    def problem_sizes(self, sizes: Ints, by: Sequence[str]) -> Ints:
        """Returns how many trials each problem has, from how many each fit has. It may refuse `by`."""

    @abstractmethod
    def plan(self, design: Design, keys: pa.Table, trials: pa.Table, sizes: Ints, runs: int) -> Step:
        """Returns the first units. `runs` is the task's further work on each fit, in evaluations of its likelihood."""

    @abstractmethod
    def run(self, unit: Tables, tabulate: Tabulate) -> Tables: ...

    @abstractmethod
    def combine(self, results: Sequence[Tables], carried: Tables, tabulate: Tabulate) -> Step | Finished:
        """Returns the units of another round, or else all the fits' tables."""

    @abstractmethod
    def fit_here(
        self, unit: Tables, people: Sequence[Participant], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[Fitted | str], Findings]:
        """Fits people within the present unit, as a task does that has simulated them there."""

    def entrants(self, people: Sequence[Participant], rngs: Sequence[np.random.Generator]) -> list[lessons.Entrant]:
        attempts = self._attempts()
        return [lessons.Entrant(attempts.checked(*person), rng) for person, rng in zip(people, rngs, strict=True)]

    def _attempts(self) -> Attempts:
        return Attempts(self.spec.model, self.spec.method)

    def _finished(self, tables: Tables, findings: Findings) -> Finished:
        return Finished(tables | self.spec.model.build().summarise(tables), findings)


class Finished(NamedTuple):
    tables: Tables
    findings: Findings


def scheduler(spec: FittingSpec) -> Scheduler:
    return _Jointly(spec) if METHODS[spec.method.name].joint else _Separately(spec)


class _Separately(Scheduler):
    together = False

    def problem_sizes(self, sizes: Ints, by: Sequence[str]) -> Ints:
        return sizes

    def plan(self, design: Design, keys: pa.Table, trials: pa.Table, sizes: Ints, runs: int) -> Step:
        work = resolution.effort(design, sizes, trials=trials) * (self.method.evaluations(self.spec.method) + runs)
        return lessons.plan(self.spec.method, design, [batching.split(trials, sizes, work, keys=keys)])

    def run(self, unit: Tables, tabulate: Tabulate) -> Tables:
        if lessons.is_round(unit):
            return lessons.run(self.spec.method, unit, self._entrants)
        if lessons.has_study(unit):
            attempts, learned = lessons.fit(self.spec.method, unit, self._entrants(unit))
            return tabulate(unit, attempts) | learned
        attempt, each = self._attempts(), zip(tabular.labels(unit["keys"]), batching.unpack(unit), strict=True)
        return tabulate(unit, [attempt(trials, stream(self.seed, *key)) for key, trials in each])

    def combine(self, results: Sequence[Tables], carried: Tables, tabulate: Tabulate) -> Step | Finished:
        if lessons.is_round(carried):
            return lessons.combine(self.spec.method, results, carried)
        tables = concatenated(results)
        if "pooled" in tables:  # Every unit has given the same rows.
            tables["pooled"] = tables["pooled"][: len(tables["pooled"]) // len(results)]
        return self._finished(tables, Findings())

    def fit_here(
        self, unit: Tables, people: Sequence[Participant], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[Fitted | str], Findings]:
        each = [(person.design, person.trials, rng) for person, rng in zip(people, rngs, strict=True)]
        return lessons.fit_each(self._attempts(), unit, each), Findings()

    def _entrants(self, batch: Tables) -> list[lessons.Entrant]:
        attempts, each = self._attempts(), zip(tabular.labels(batch["keys"]), batching.unpack(batch), strict=True)
        return [lessons.Entrant(attempts.designed(trials), stream(self.seed, *key)) for key, trials in each]


class _Jointly(Scheduler):
    """Every unit has the whole cohort's trials, and so has what a round carries."""

    together = True

    def problem_sizes(self, sizes: Ints, by: Sequence[str]) -> Ints:
        if by:
            advice = f'Give the parameters that it may affect a formula, such as "~ {by[0]}", and set by to [].'
            raise InputError(f"{self.method.name} fits everyone at once. {advice}", at=("by",))
        return np.array([sizes.sum()])

    def plan(self, design: Design, keys: pa.Table, trials: pa.Table, sizes: Ints, runs: int) -> Step:
        work = resolution.effort(design, sizes, 1, trials)
        (cohort,) = batching.split(trials, sizes, work, together=True, keys=keys)
        step = _step(cohort, cast(JointRound[Any, Any], self.method.start(self.spec.method)), 0)
        return replace(step, later=_seconds_per_evaluation(cohort) * self.method.evaluations(self.spec.method))

    def run(self, unit: Tables, tabulate: Tabulate) -> Tables:
        part, rng = self._record(unit["part"]), stream(self.seed, "jointly", _only(unit, "place"))
        return {"result": records.to_table(part.run(self.spec.method, self._gather(unit).people, rng))}

    def combine(self, results: Sequence[Tables], carried: Tables, tabulate: Tabulate) -> Step | Finished:
        gathered, ended = self._gather(carried), self._record(carried["round"])
        outcome = ended.review(self.spec.method, gathered.people, [self._record(r["result"]) for r in results])
        if isinstance(outcome, Solution):
            return self._finished(tabulate(carried, gathered.attempts(outcome.fits)), outcome.findings)
        cohort = {name: carried[name] for name in ("keys", "trials", "sizes", "cost")}
        step = _step(cohort, outcome, _only(carried, "number") + 1)
        so_far = outcome.so_far(self.spec.method, gathered.people)
        return replace(step, tables=dict(so_far.tables), files=dict(so_far.files))

    def fit_here(
        self, unit: Tables, people: Sequence[Participant], rngs: Sequence[np.random.Generator]
    ) -> tuple[list[Fitted | str], Findings]:
        gathered = self._attempts().gather(list(map(str, range(len(people)))), [person.trials for person in people])
        solution = solve(self.method.start(self.spec.method), self.spec.method, gathered.people, rngs[0])
        return gathered.attempts(solution.fits), solution.findings

    def _gather(self, cohort: Tables) -> Gathered:
        return self._attempts().gather(cohort["keys"]["participant"].to_pylist(), list(batching.unpack(cohort)))

    def _record(self, table: pa.Table) -> Any:
        return records.from_table(table, self.method.records)


def _step(cohort: Tables, upcoming: JointRound[Any, Any], number: int) -> Step:
    cost = costing(_seconds_per_evaluation(cohort) * upcoming.evaluations)
    units = [
        cohort | cost | {"part": records.to_table(part), "place": pa.table({"place": [f"{number}/{k}"]})}
        for k, part in enumerate(upcoming.parts())
    ]
    state = {"round": records.to_table(upcoming), "number": pa.table({"number": [number]})}
    return Step(units=units, carried=cohort | state, stage=f"Round {number + 1}: {upcoming.stage}")


def _seconds_per_evaluation(cohort: Tables) -> float:
    """A cohort's cost is that of evaluating everyone's likelihood once."""
    return float(cohort["cost"]["seconds"][0].as_py())


def _only(tables: Tables, name: str) -> Any:
    return tables[name][name][0].as_py()

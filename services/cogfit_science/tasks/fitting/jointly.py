"""Takes a method that fits everyone at once through its rounds: as a job's units, or within one."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import CELL, Design
from cogfit_science.inference.protocol import Arrays, Joint, People, Pooled, Round
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Trials
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Step, Tables, costing

Admitted = Sequence[tuple[Design, Trials] | str]


def _joint(spec: Any) -> Joint:
    joint = METHODS[spec.method.name].joint
    assert joint
    return joint


def _tables(arrays: Arrays) -> Tables:
    return {
        f".{k}": pa.table({"values": own.ravel()}, metadata={"shape": json.dumps(own.shape)})
        for k, own in arrays.items()
    }


def _arrays(tables: Tables) -> Arrays:
    own = {name[1:]: table for name, table in tables.items() if name[0] == "."}
    return {
        name: table[0].to_numpy().reshape(json.loads(table.schema.metadata[b"shape"])) for name, table in own.items()
    }


def step(cohort: Tables, planned: Round, number: int) -> Step:
    """`cohort` is one unit with everyone's trials, whose cost is that of one likelihood."""
    cost = costing(cohort["cost"]["seconds"][0].as_py() * planned.evaluations)
    units = [
        cohort | _tables(part) | cost | {"place": pa.table({"place": [f"{number}/{k}"]})}
        for k, part in enumerate(planned.parts)
    ]
    return Step(units=units, carried=cohort | _tables(planned.carried) | {"round": pa.table({"round": [number]})})


def _people(attempts: Attempts, names: list[str], admitted: Admitted, everyone: Sequence[Trials]) -> People:
    kept = {name: own for name, own in zip(names, admitted, strict=True) if not isinstance(own, str)}
    if len(kept) < 2:
        cause = next(own for own in admitted if isinstance(own, str))
        raise InputError(f"Fewer than two participants can be fitted. {cause}")
    pooled = {name: np.concatenate([own[name] for own in everyone]) for name in everyone[0] if name != CELL}
    return People(list(kept), attempts.designer(pooled)[0], list(kept.values()))


def _gather(spec: Any, cohort: Tables) -> tuple[People, Admitted]:
    attempts, everyone = Attempts(spec.model, spec.method), list(batching.unpack(cohort))
    admitted = list(map(attempts.admit, everyone))
    return _people(attempts, cohort["keys"][0].to_pylist(), admitted, everyone), admitted


def run(spec: Any, unit: Tables) -> Tables:
    rng = stream(spec.seed, "jointly", unit["place"][0][0].as_py())
    return _tables(_joint(spec).run(spec.method, _gather(spec, unit)[0], _arrays(unit), rng))


def combine(spec: Any, results: Sequence[Tables], carried: Tables) -> Step | tuple[Pooled, list[Fitted | str]]:
    people, admitted = _gather(spec, carried)
    outcome = _joint(spec).review(spec.method, people, list(map(_arrays, results)), _arrays(carried))
    if isinstance(outcome, Pooled):
        return outcome, _fitted(admitted, outcome)
    cohort = {name: carried[name] for name in ("keys", "trials", "sizes", "cost")}
    return step(cohort, outcome, carried["round"][0][0].as_py() + 1)


def in_one_go(
    spec: Any, attempts: Attempts, everyone: Sequence[Trials], rng: np.random.Generator
) -> tuple[Pooled, list[Fitted | str]]:
    admitted, joint = list(map(attempts.admit, everyone)), _joint(spec)
    people = _people(attempts, list(map(str, range(len(everyone)))), admitted, everyone)
    outcome: Round | Pooled = joint.first
    while isinstance(outcome, Round):
        results = [joint.run(spec.method, people, part, rng) for part in outcome.parts]
        outcome = joint.review(spec.method, people, results, outcome.carried)
    return outcome, _fitted(admitted, outcome)


def _fitted(admitted: Admitted, pooled: Pooled) -> list[Fitted | str]:
    fits = iter(pooled.fits)
    return [own if isinstance(own, str) else Fitted(*own, next(fits)) for own in admitted]

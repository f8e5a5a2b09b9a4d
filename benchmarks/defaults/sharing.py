"""What is learned from a whole study: the zero-back model's defaults, shared parameters, and importance."""

from functools import partial

import numpy as np
import pyarrow.compute as pc

from benchmarks.defaults.rows import Figure, Row
from tests.support import differing
from tests.support.zero_back_cohorts import MODEL, REAL_PEOPLE, real_scores

_STUDY = 50


def _zero_back(kind: str, people: int, seed: int) -> list[Figure]:
    """A fit that is told the truth has the people's own distributions for its priors."""
    t_shift, noise = REAL_PEOPLE[kind]
    logs = np.log(np.linspace(*noise, 1000))
    told = {"s": {"prior": {"lognormal": [logs.mean(), logs.std()]}}, "t_shift": {"prior": {"normal": [t_shift, 0.05]}}}
    default = real_scores(kind, people, seed, _STUDY)
    informed = real_scores(kind, people, seed, model=MODEL | {"parameters": told}, method={"starts": 4})
    widest = max(default[name].width / informed[name].width for name in default)
    return [
        *(Figure(f"Coverage of {name}", 100 * score.coverage, least=90) for name, score in default.items()),
        Figure("The most that a quantity's intervals are wider than if told the truth", 100 * widest - 100, most=15),
        Figure("Correlation of log_latency with the truth", 100 * default["log_latency"].r, least=87),
    ]


def _alone(people: int, seed: int) -> list[Figure]:
    scores = real_scores("slow and noisy", people, seed, 1)
    return [Figure("The least coverage of any quantity", 100 * min(s.coverage for s in scores.values()), least=90)]


def _exact(people: int, seed: int) -> list[Figure]:
    scores = real_scores("varied", people, seed, _STUDY, exact=True)
    return [Figure(f"Coverage of {name}", 100 * score.coverage, least=90) for name, score in scores.items()]


def _shared(model: str, people: int, studies: int, seed: int) -> list[Figure]:
    """The parameters take turns at being shared, and people differ in the rest."""
    names, of_shared, of_others = list(differing.POPULATIONS[model]), list[float](), list[float]()
    for number in range(studies):
        shared = names[number % len(names)]
        trials, truth = differing.study(model, set(names) - {shared}, seed * 10**6 + number, people)
        estimates = differing.fit(model, trials, {shared: {"shared": True}}, runs=0).tables["estimates"]
        for name, values in truth.items():
            rows = estimates.filter(pc.field("parameter") == name)
            true = values.ravel().repeat(len(rows) // values.size)  # Both cells of lnr's s have one value.
            is_covered = ~(rows["lower"].to_numpy() > true) & ~(rows["upper"].to_numpy() < true)
            (of_shared if name == shared else of_others).append(is_covered.mean())
    return [
        Figure("Coverage of the shared parameter", 100 * float(np.mean(of_shared)), least=90),
        Figure("Coverage of the others", 100 * float(np.mean(of_others)), least=90),
    ]


def _one_differs(model: str, studies: int, seed: int) -> list[Figure]:
    """The parameters take turns at being the one."""
    names = np.resize(list(differing.POPULATIONS[model]), studies).tolist()
    each = [(name, differing.ranked(model, [name], seed * 10**6 + number)) for number, name in enumerate(names)]
    return [
        Figure("It is ranked first", 100 * sum(ranked[:1] == [name] for name, ranked in each) / studies, least=85),
        Figure("Nothing else is ranked", 100 * sum(ranked == [name] for name, ranked in each) / studies),
    ]


def _identical(model: str, studies: int, seed: int) -> list[Figure]:
    unranked = sum(not differing.ranked(model, [], seed * 10**6 + number) for number in range(studies))
    return [Figure("Nothing is ranked", 100 * unranked / studies, least=90)]


ROWS = [
    *(
        Row(f"Zero-back people who are {kind}, in studies of {_STUDY}", partial(_zero_back, kind))
        for kind in REAL_PEOPLE
    ),
    Row("Zero-back people who are slow and noisy, each fitted alone", _alone),
    Row("Zero-back people with the exact base level", _exact),
    *(Row(f"A shared parameter of {m}, in studies of 12", partial(_shared, m, 12), 100) for m in differing.POPULATIONS),
    Row("A shared parameter of lba, in studies of 48", partial(_shared, "lba", 48), 60),
    *(Row(f"Importance in {m}, if one parameter differs", partial(_one_differs, m), 84) for m in differing.POPULATIONS),
    *(Row(f"Importance in {m}, among identical people", partial(_identical, m), 100) for m in differing.POPULATIONS),
]

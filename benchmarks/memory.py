"""actr_memory: activation histories beside PyACTUp's, real learners, and the stability and coverage of its estimates.

python -m benchmarks.memory [histories] [cloze] [held_out] [stability] [coverage]
"""

import sys
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyactup

from benchmarks.harness import ROOT, benchmark, finished, report, seconds, service
from cogfit.connection import Connection
from cogfit_jobs.in_process import Job, run_job
from cogfit_science.models.actr_memory.memory import Memory
from cogfit_science.models.learning.activation import Kind
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.arrays import Floats, Trials
from tests.support.differing import POPULATIONS
from tests.support.downloads import download
from tests.support.independent import memory, races

DATA = ROOT.parent / "shared/data/trials"
_CLOZE = {"item": "cluster", "responded_at": "response_logged_ms", "rt": "end_latency_ms", "correct": "outcome"}
_CLOZE_STUDY = {"study": {"column": "outcome", "values": ["STUDY"]}}
_QUICK = {"task": "fit", "model": {"name": "actr_memory"}, "method": {"intervals": False}, "seed": 1}
_LEARNERS = 150
SENSE = {"responded_at": "time", "study": {"column": "type", "values": ["study"]}}


def recovered(job: Job, parameter: str, truth: Floats | float) -> tuple[float, float]:
    """Returns the estimates' correlation with the truth, and how often their intervals cover it."""
    rows = job.tables["estimates"].to_pandas().query("parameter == @parameter")
    rows = rows.iloc[rows.participant.astype(int).argsort()]
    covers = (rows.lower.fillna(-np.inf) <= truth) & (truth <= rows.upper.fillna(np.inf))
    return np.corrcoef(rows.estimate, truth)[0, 1] if np.ptp(rows.estimate) else np.nan, covers.mean()


def _peer(schedule: Trials) -> list[float]:
    store, activations = pyactup.Memory(noise=0, decay=0.5, temperature=1, index="item"), []
    for item, onset in zip(schedule["item"], schedule["onset"].tolist(), strict=True):
        store.time, store.activation_history = onset, (history := list[Any]())
        activations.append(history[0]["activation"] if store.retrieve({"item": item}) else -np.inf)
        store.learn({"item": item})
    return activations


def histories(folder: Path) -> None:
    """Times the way from labelled trials to each one's activation, with all that cogfit does to lay them out."""
    model = MODELS["actr_memory"]
    typical = {p.name: p.typical for p in model.parameters}
    for count in (300, 3000):
        schedule = model.schedule(count, np.random.default_rng(1))
        values, cells = np.array([list(typical.values())]), model.alike(len(schedule["item"]))
        ours = partial(Memory(Kind.EXACT, 1, typical).activations, schedule, values, cells)
        assert np.allclose(ours()[0], _peer(schedule))
        our_seconds, their_seconds = (
            min(timeit.repeat(side, number=1, repeat=n)) for side, n in ((ours, 200), (partial(_peer, schedule), 7))
        )
        report(
            f"{count:,} trials: {1e6 * our_seconds:.0f} against PyACTUp's {1e6 * their_seconds:,.0f} µs",
            their_seconds / our_seconds,
            "x",
            least=100,
        )


def _compare(client: Connection, what: str, fit: dict[str, Any], sessions: bool) -> None:
    scaled = {"parameters": {"h": {"free": True}}}
    models: dict[str, dict[str, Any]] = {kind: {"base_level": kind} for kind in ("constant", "exact", "spacing")}
    models |= {"exact, h free": scaled} if sessions else {}
    jobs = [
        finished(client, **fit | {"model": fit["model"] | model, "labels": {"model": name}})
        for name, model in models.items()
    ]
    totals = download(
        client, finished(client, task="compare", jobs=[job["id"] for job in jobs], folds=5, seed=1), "comparison"
    )
    for row, job in zip(totals.to_pylist(), jobs, strict=False):
        fits = download(client, job, "fits").to_pandas()
        text = (
            f"{what}, {row['label']}: {fits.converged.sum()} of {len(fits)} converged; held out, of {row['n_trials']:,}"
        )
        report(text, row["cv_loglik"], "")


def _cloze(client: Connection) -> dict[str, Any]:
    return _QUICK | {"data": client.upload(DATA / "lkt_statistics_cloze.csv")["id"], "columns": _CLOZE | _CLOZE_STUDY}


def cloze(folder: Path) -> None:
    with service(folder / "home") as client:
        elapsed = seconds(partial(finished, client, **_cloze(client)), 3)
        report("478 cloze learners, without intervals", elapsed, "s", most=10)


def held_out(folder: Path) -> None:
    with service(folder / "home") as client:
        _compare(client, "Cloze", _cloze(client), False)
        sense = _QUICK | {"data": client.upload(DATA / "sense2016_vocabulary_practice.csv")["id"], "columns": SENSE}
        _compare(client, "Sense", sense, True)


def _between_sessions(what: str, rows: pd.DataFrame, column: str, least: float | None = None) -> None:
    by_session = rows.groupby(["participant", "session"])[column].mean().unstack().astype(float)
    each = by_session.corr().to_numpy()[[0, 1, 0], [1, 2, 2]]
    report(f"{what}: r between sessions ({', '.join(f'{r:.3f}' for r in each)})", each.mean(), "", least=least)


def stability(folder: Path) -> None:
    """The estimates do not depend on whether intervals and checks are made."""
    fields: dict[str, Any] = {"method": {"intervals": False}, "checks": {"skip": True}, "columns": SENSE}
    fields |= {"data": (DATA / "sense2016_vocabulary_practice.csv").read_bytes(), "by": ["session"]}
    for parameter, options in (("d", {}), ("a", {"base_level": "spacing", "slimstampen": True})):
        job = run_job("fit", model={"name": "actr_memory"} | options, **fields)
        estimates = job.tables["estimates"].to_pandas()
        _between_sessions(parameter, estimates[estimates.parameter == parameter], "estimate", least=0.7)
    _between_sessions("SlimStampen's rate", job.tables["learner_rates"].to_pandas(), "rate_of_forgetting")
    trials = job.tables["activations"].to_pandas().query("scored")
    _between_sessions("Accuracy", trials, "correct")
    _between_sessions("Mean correct RT", trials[trials.correct.astype(bool)], "rt")


def coverage(folder: Path) -> None:
    """The learners differ in every parameter, and come from a simulator that shares no code with cogfit."""
    rng, adaptive = np.random.default_rng(1), partial(memory.adaptive_learner, trials=300)
    truth = {name: draw(rng, _LEARNERS) for name, (_, draw) in POPULATIONS["actr_memory"].items()}
    common = rng.normal(0, 0.5, 30)
    situations: dict[str, Any] = {
        "Adaptive, with the same hard items": lambda **values: adaptive(rng, common, **values),
        "Adaptive, with each learner's own": lambda **values: adaptive(rng, rng.normal(0, 0.5, 30), **values),
        "Varied lags, with equal items": partial(memory.learner, rng),
    }
    for situation, simulate in situations.items():
        people = [simulate(**{name: values[k] for name, values in truth.items()}) for k in range(_LEARNERS)]
        job = run_job("fit", data=races.study(people), model={"name": "actr_memory"}, checks={"skip": True})
        for name, values in truth.items():
            r, share = recovered(job, name, values)
            report(f"{situation}: {name} (r = {r:.2f})", 100 * share, "%", least=88, most=98)


def main() -> None:
    parts = {part.__name__: part for part in (histories, cloze, held_out, stability, coverage)}
    with benchmark() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](folder)


if __name__ == "__main__":
    main()

"""actr_memory: activation histories beside PyACTUp's, and real learners.

python -m benchmarks.memory
"""

import timeit
from functools import partial
from typing import Any

import numpy as np
import pyactup

from benchmarks.harness import ROOT, benchmark, finished, report, seconds, service
from cogfit.connection import Connection
from cogfit_jobs.in_process import Job
from cogfit_science.models.actr_memory.memory import Memory
from cogfit_science.models.learning.activation import Kind
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.arrays import Floats, Trials
from tests.support.downloads import download

DATA = ROOT.parent / "shared/data/trials"
_CLOZE = {"item": "cluster", "responded_at": "response_logged_ms", "rt": "end_latency_ms", "correct": "outcome"}
SENSE = {"responded_at": "time", "study": {"column": "type", "values": ["study"]}}


def recovered(job: Job, parameter: str, truth: Floats | float) -> tuple[float, float]:
    """Returns the estimates' correlation with the truth, and how often their intervals cover it."""
    rows = job.tables["estimates"].to_pandas().query("parameter == @parameter")
    rows = rows.iloc[rows.participant.astype(int).argsort()]
    covers = (rows.lower.fillna(-np.inf) <= truth) & (truth <= rows.upper.fillna(np.inf))
    return np.corrcoef(rows.estimate, truth)[0, 1] if np.ptp(truth) else np.nan, covers.mean()


def _peer(schedule: Trials) -> list[float]:
    memory, activations = pyactup.Memory(noise=0, decay=0.5, temperature=1, index="item"), []
    for item, onset in zip(schedule["item"], schedule["onset"].tolist(), strict=True):
        memory.time, memory.activation_history = onset, (history := list[Any]())
        activations.append(history[0]["activation"] if memory.retrieve({"item": item}) else -np.inf)
        memory.learn({"item": item})
    return activations


def histories() -> None:
    """Times the way from labelled trials to each one's activation, with all that cogfit does to lay them out."""
    model = MODELS["actr_memory"]
    typical = {p.name: p.typical for p in model.parameters}
    for count in (300, 3000):
        schedule = model.schedule(count, np.random.default_rng(1))
        values, cells = np.array(list(typical.values())), model.alike(len(schedule["item"]))
        ours = partial(Memory(Kind.EXACT, 1, typical, ()).activations, schedule, values, cells)
        assert np.allclose(ours(), _peer(schedule))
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


def main() -> None:
    with benchmark() as folder:
        histories()
        with service(folder / "home") as client:
            base = {"task": "fit", "model": {"name": "actr_memory"}, "method": {"intervals": False}, "seed": 1}
            columns = _CLOZE | {"study": {"column": "outcome", "values": ["STUDY"]}}
            cloze = base | {"data": client.upload(DATA / "lkt_statistics_cloze.csv")["id"], "columns": columns}
            report(
                "478 cloze learners, without intervals", seconds(partial(finished, client, **cloze), 3), "s", most=10
            )
            _compare(client, "Cloze", cloze, False)
            sense = base | {"data": client.upload(DATA / "sense2016_vocabulary_practice.csv")["id"], "columns": SENSE}
            _compare(client, "Sense", sense, True)


if __name__ == "__main__":
    main()

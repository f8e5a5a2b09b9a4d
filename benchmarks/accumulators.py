"""actr_lba beside rtdists, in one run. Needs R with rtdists (Debian's r-cran-rtdists) and an idle machine.

python -m benchmarks.accumulators [--peer-starts N]
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import benchmark, finished, report, result, seconds, service
from benchmarks.peers import in_r
from cogfit.connection import Connection
from cogfit_science.likelihoods.observation import SHORTEST_DECISION
from tests.support.cohorts import study
from tests.support.downloads import download

PAPER_STARTS = 250
PAPER_MODEL = {"name": "actr_lba", "parameters": {"sigma_c": {"fixed": 1}, "lapse": {"fixed": 0}}}


def written(folder: Path, people: int, trials: int) -> Path:
    path = folder / f"{people}x{trials}.csv"
    path.write_bytes(study(people, trials, seed=people + trials))
    return path


def fit(client: Connection, dataset: str, table: str = "estimates", **fields: Any) -> pa.Table:
    """Times a fit, from submitting the job to holding its table."""
    return download(
        client, finished(client, **{"task": "fit", "data": dataset, "model": {"name": "actr_lba"}, **fields}), table
    )


def papers_study(client: Connection, path: Path, peer_starts: int) -> None:
    dataset = client.upload(path)["id"]
    measured, *their_fits = in_r("rtdists", "fit", path, peer_starts, "actr_lba")
    theirs = measured * PAPER_STARTS / peer_starts
    report(f"150 fits of 83 trials: rtdists on two cores, {peer_starts} starts", measured, "s")
    report(f"  scaled to the paper's {PAPER_STARTS} starts", theirs, "s")
    for label, method, peer, least in (
        ("no intervals", {"intervals": False}, theirs, 4000),
        ("with intervals", {}, theirs, 1500),
        (f"{peer_starts} starts on both sides", {"intervals": False, "starts": peer_starts}, measured, None),
        (f"{PAPER_STARTS} starts on both sides", {"intervals": False, "starts": PAPER_STARTS}, theirs, None),
    ):
        ours = seconds(partial(fit, client, dataset, method=method), 7)
        report(f"  cogfit, {label}", 1000 * ours, "ms")
        report("    ratio", peer / ours, "x", least=least)
    logliks = fit(client, dataset, "fits", model=PAPER_MODEL, method={"name": "ml"}, select={"renormalize": False})[
        "loglik"
    ]
    gains = logliks.to_numpy() - their_fits[::2]
    lower, spike = gains < -0.01, np.array(their_fits[1::2]) < SHORTEST_DECISION
    print(
        f"  On the paper's model, cogfit's loglik is higher in {(gains > 0.01).sum()} fits, and lower in {lower.sum()};"
    )
    print(f"  in {(lower & spike).sum()} of those, rtdists put t_er within 0.2 ms of the fastest RT.")


def recovery_study(client: Connection) -> None:
    spec, start = {"task": "recover", "preset": "van_der_velde_2021", "seed": 1}, time.perf_counter()
    rows = result(client, **spec).to_pylist()
    report("The paper's recovery study: 25 people, 25 to 50,000 trials", time.perf_counter() - start, "s", most=30)
    rows += result(client, **spec, participants=200, trials=[100]).to_pylist()
    for row in rows:
        if row["trials"] in (25, 100, 1000, 10_000, 50_000) and row["parameter"] not in ("A", "b"):
            print(f"  {row['n']} x {row['trials']}: {row['parameter']} {row['mae']:.3f}, prior {row['prior_mae']:.3f}")


def one_fit(client: Connection, folder: Path) -> None:
    dataset = client.upload(written(folder, 1, 100))["id"]
    report(
        "One fit of 100 trials, submit to result", 1000 * seconds(partial(fit, client, dataset), 101), "ms", most=100
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-starts", type=int, default=12, help="250 takes rtdists well over an hour")
    peer_starts = parser.parse_args().peer_starts
    with benchmark() as folder, service(folder / "home") as client:
        papers_study(client, written(folder, 150, 83), peer_starts)
        recovery_study(client)
        one_fit(client, folder)


if __name__ == "__main__":
    main()

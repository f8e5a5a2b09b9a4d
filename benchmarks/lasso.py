"""The Lasso beside glmnet and scikit-learn, each on one core. Needs Debian's r-cran-glmnet and an idle machine.

python -m benchmarks.lasso
"""

import io
import time
import warnings
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import lars_path
from threadpoolctl import threadpool_limits

from benchmarks.harness import benchmark, finished, report, result, seconds, service
from benchmarks.peers import glmnet
from cogfit.connection import Connection
from cogfit_science.brain.correlation import Pool
from cogfit_science.numerics.arrays import Floats
from cogfit_science.regression.estimator import Settings, make
from examples.simulate_cohort import plant, scan
from tests.support.downloads import download

KINDS = ("partial", "pearson")
_LARS_FOLDS = 12


def cohort(people: int, archive: Path | None = None) -> tuple[dict[str, Floats], Floats]:
    """Simulates the example's brains, with all 34,716 edges of each kind in rows, and an outcome that ten predict."""
    rng, upper = np.random.default_rng(people), np.triu_indices(264, 1)
    planted, scores = plant(rng), rng.standard_normal(people)
    edges = {kind: np.empty((len(upper[0]), people)) for kind in KINDS}
    with zipfile.ZipFile(archive or io.BytesIO(), "w") as files:
        for k, score in enumerate(scores):
            (pool := Pool(264)).add(series := scan(planted, score, 1200, rng))
            for kind, matrix in zip(KINDS, (pool.partial(0)[0], pool.pearson()), strict=True):
                edges[kind][:, k] = np.asarray(matrix)[upper]
            if archive:
                with files.open(f"{k:04}.npy", "w") as file:
                    np.save(file, series)
    return edges, scores + rng.standard_normal(people) / 2


def ours(features: Floats, outcome: Floats, count: int, l1_ratio: float = 1) -> float:
    """Returns cogfit's least cross-validated error."""
    estimator = make("elastic_net", features, np.empty((len(outcome), 0)), Settings(l1_ratio=l1_ratio))
    curve = estimator.final(outcome, np.arange(len(outcome)) % count).curve
    assert curve
    return float(curve.mse.min())


def lars(features: Floats, outcome: Floats) -> float:
    """Times scikit-learn's fastest way, which is its only exact one, scaled from some of the folds to all."""
    start = time.perf_counter()
    for held in range(_LARS_FOLDS):
        x, y = np.delete(features, held, axis=1).T, np.delete(outcome, held)
        x, y = (x - x.mean(axis=0)) / x.std(axis=0), y - y.mean()
        with warnings.catch_warnings(action="ignore"):
            lars_path(x, y, method="lasso", alpha_min=0.01 * np.abs(y @ x).max() / len(y), max_iter=5000, copy_X=False)
    return (time.perf_counter() - start) * (len(outcome) + 1) / _LARS_FOLDS


def papers_size(client: Connection, folder: Path) -> None:
    edges, outcome = cohort(142, folder / "scans.zip")
    (folder / "outcome.csv").write_text("id,y\n" + "".join(f"{k},{y}\n" for k, y in enumerate(outcome)))
    scans, outcomes = (client.upload(folder / name)["id"] for name in ("scans.zip", "outcome.csv"))
    for kind, features in edges.items():
        theirs, their_error = glmnet(features, outcome, 142)
        assert abs(ours(features, outcome, 142) / their_error - 1) < 0.05, "the two must compute the same thing"
        report(f"Leave-one-out, 142 people, 34,716 {kind} edges: cv.glmnet", theirs, "s")
        report(f"  scikit-learn's lars_path, scaled from {_LARS_FOLDS} folds", lars(features, outcome), "s")
        report("  cogfit's solver", solver := seconds(partial(ours, features, outcome, 142), 5), "s")
        report("    ratio to glmnet", theirs / solver, "x", least=25)

        connectome = finished(client, task="connectome", data=scans, kind=kind)
        with (folder / "edges.csv").open("wb") as file:
            report(
                "  the edges downloaded as CSV",
                seconds(partial(client.download, connectome["links"]["edges"], file, format="csv"), 1),
                "s",
            )
        report("  and as Parquet", seconds(partial(download, client, connectome, "edges"), 1), "s")
        start, uploaded = time.perf_counter(), client.upload(folder / "edges.csv")["id"]
        report("  that CSV uploaded", time.perf_counter() - start, "s")
        for label, data in (("a connectome job", {"job": connectome["id"], "table": "edges"}), ("that CSV", uploaded)):
            spec = {"features": {"data": data}, "outcome": {"data": outcomes, "column": "y"}, "outer_folds": 0}
            served = seconds(partial(result, client, task="lasso", **spec), 5)
            report(f"  through HTTP on one worker, from {label}", served, "s")
            report("    ratio to glmnet", theirs / served, "x", least=8)


def ten_times() -> None:
    edges, outcome = cohort(1420)
    for kind, features in edges.items():
        report(f"10-fold, 1,420 people, {kind} edges: cv.glmnet", theirs := glmnet(features, outcome, 10)[0], "s")
        report("  cogfit's solver", solver := seconds(partial(ours, features, outcome, 10), 1), "s")
        report("    ratio", theirs / solver, "x", least=1)


def main() -> None:
    with benchmark() as folder, threadpool_limits(1):
        with service(folder / "home", workers=1) as client:
            papers_size(client, folder)
        ten_times()


if __name__ == "__main__":
    main()

"""Ridge, the elastic net and tangent space beside scikit-learn, glmnet and nilearn, in CPU seconds on one core.

python -m benchmarks.regress
"""

import io
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from nilearn.connectome import ConnectivityMeasure
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import lasso
from benchmarks.harness import benchmark, report
from benchmarks.peers import glmnet
from cogfit_jobs.in_process import Job, run_job
from cogfit_science.numerics.arrays import Flags, Floats

PEOPLE, FOLDS, OUTCOMES = 142, 10, 200
_GLMNET_FOLDS, _FITS = 12, 4


def timed[T](action: Callable[[], T]) -> tuple[float, T]:
    start, result = time.process_time(), action()
    return time.process_time() - start, result


def regress(connectome: Job, outcome: Floats, permutations: int) -> Job:
    table = pa.table({"participant": np.arange(PEOPLE), "y": outcome})
    sources = {"features": {"data": (connectome, "edges")}, "outcome": {"data": table, "column": "y"}}
    return run_job("regress", 1, repeats=1, permutations=permutations, **sources)


def by_scikit_learn(features: Floats, outcomes: Floats, train: Flags, job: Job) -> Floats:
    """Predicts a fold with as many penalties as the job had, chosen by leave-one-out."""
    alphas = train.sum() * job.tables["cv"]["lambda"].to_numpy()
    model = make_pipeline(StandardScaler(), RidgeCV(alphas, alpha_per_target=outcomes.ndim > 1))
    predicted: Floats = model.fit(features[train], outcomes[train]).predict(features[~train])
    return predicted


def first_fold(job: Job) -> tuple[Flags, Floats]:
    is_held_out = job.tables["predictions"]["outer_fold"].to_numpy() == 1
    return ~is_held_out, job.tables["predictions"]["out_of_sample"].to_numpy()[is_held_out]


def ridge(archive: bytes, features: Floats, outcome: Floats) -> None:
    connectome = run_job("connectome", data=archive, kind="pearson")
    ours, job = timed(lambda: regress(connectome, outcome, OUTCOMES - 1))
    (train, predicted), rng = first_fold(job), np.random.default_rng(0)
    assert job.rows("summary")[0]["n_permutations"] == OUTCOMES - 1
    theirs, fits = timed(lambda: [by_scikit_learn(features, outcome, train, job) for _ in range(_FITS)])
    assert np.abs(fits[0] - predicted).max() < 0.05, "the two must compute the same thing"
    report("Nested ridge with 199 permutations: cogfit's whole job", ours, "s")
    report(f"  scikit-learn's RidgeCV, scaled from {_FITS} fits", theirs := theirs / _FITS * FOLDS * OUTCOMES, "s")
    report("    ratio", theirs / ours, "x", least=50)
    permuted = np.column_stack([rng.permutation(outcome) for _ in range(OUTCOMES)])
    batched = FOLDS * timed(lambda: by_scikit_learn(features, permuted, train, job))[0]
    report("  RidgeCV with all permutations as targets, scaled from a fold", batched, "s")
    report("    ratio", batched / ours, "x")


def elastic_net(kind: str, features: Floats, outcome: Floats) -> None:
    theirs = glmnet(features, outcome, _GLMNET_FOLDS, 0.5)[0] * (PEOPLE + 1) / (_GLMNET_FOLDS + 1)
    report(f"Elastic net, leave-one-out, {kind} edges: cv.glmnet, from {_GLMNET_FOLDS} folds", theirs, "s")
    report("  cogfit's solver", ours := timed(lambda: lasso.ours(features, outcome, PEOPLE, 0.5))[0], "s")
    report("    ratio", theirs / ours, "x", least=10)


def tangent(archive: bytes, outcome: Floats) -> None:
    ours, job = timed(lambda: regress(run_job("connectome", data=archive, kind="tangent"), outcome, 0))
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        scans, (train, predicted) = [np.load(files.open(name)) for name in files.namelist()], first_fold(job)

    def one_fold() -> Floats:
        measure = ConnectivityMeasure(kind="tangent", vectorize=True, discard_diagonal=True)
        edges = np.empty((PEOPLE, len(job.tables["reference"])))
        edges[train] = measure.fit_transform([scans[k] for k in np.flatnonzero(train)])
        edges[~train] = measure.transform([scans[k] for k in np.flatnonzero(~train)])
        return by_scikit_learn(edges, outcome, train, job)

    theirs, their_predictions = timed(one_fold)
    report("Tangent space and ridge, 10 folds and a final model: cogfit's two jobs", ours, "s")
    report("  nilearn and scikit-learn, scaled from a fold", theirs := (FOLDS + 1) * theirs, "s")
    report("    ratio", theirs / ours, "x", least=5)
    report("    correlation of the two's predictions", np.corrcoef(predicted, their_predictions)[0, 1], "", least=0.9)


def main() -> None:
    with benchmark() as folder, threadpool_limits(1):
        edges, outcome = lasso.cohort(PEOPLE, path := Path(folder, "scans.zip"))
        # Ridge finds little in ten edges, and its permutations would stop early, so its outcome draws on them all.
        factor = edges["pearson"].mean(axis=0)
        factor = (factor - factor.mean()) / factor.std() + outcome / 2
        ridge(path.read_bytes(), np.ascontiguousarray(edges["pearson"].T), factor)
        lasso.ours(edges["partial"][:100], outcome, 2)  # This loads the compiled code.
        for kind, features in edges.items():
            elastic_net(kind, features, outcome)
        tangent(path.read_bytes(), factor)


if __name__ == "__main__":
    main()

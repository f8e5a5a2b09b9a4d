"""Other tools, timed on the inputs of cogfit's jobs. R's come from Debian: r-cran-rtdists, -glmnet and -lmertest."""

import io
import os
import subprocess
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from nilearn.connectome import ConnectivityMeasure
from sklearn.covariance import EmpiricalCovariance

from benchmarks.harness import ROOT, seconds
from cogfit.connection import Connection, Json
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.arrays import Floats
from tests.support import pyactup_zero_back

_ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Timing(NamedTuple):
    name: str
    seconds: float


def in_r(script: str, *arguments: object) -> list[float]:
    command = ["Rscript", str(ROOT / f"benchmarks/{script}.R"), *map(str, arguments)]
    return list(map(float, subprocess.check_output(command, env=_ONE_THREAD).split()))


def in_python(script: str, packages: str, *arguments: object) -> list[float]:
    """Runs a script in an environment that has only those packages. Its last line has the numbers."""
    command = ["uv", "run", "-q", "--no-project", "--isolated", f"--with={packages}", "python", "-W", "ignore"]
    command += [str(ROOT / f"benchmarks/{script}.py"), *map(str, arguments)]
    output = subprocess.check_output(command, env=_ONE_THREAD, cwd=tempfile.gettempdir())
    return list(map(float, output.splitlines()[-1].split()))


def write_trials(table: pa.Table, path: Path) -> Path:
    """The peers' scripts read `correct` as 0 or 1, from the last column."""
    scores = table["correct"].cast(pa.int8())
    pyarrow.csv.write_csv(table.drop_columns("correct").append_column("correct", scores), path)
    return path


def glmnet(features: Floats, outcome: Floats, folds: int, l1_ratio: float = 1) -> list[float]:
    """Returns glmnet's CPU seconds and its least cross-validated error. `features` has a row for each feature."""
    with tempfile.NamedTemporaryFile() as file:
        np.vstack([outcome, features]).tofile(file.name)
        return in_r("glmnet", file.name, len(outcome), folds, l1_ratio)


def load_scans(path: Path) -> list[Floats]:
    with zipfile.ZipFile(path) as archive:
        return [np.loadtxt(io.BytesIO(archive.read(name)), delimiter="\t", skiprows=1) for name in archive.namelist()]


def partial_correlations(scans: list[Floats]) -> Floats:
    """Computes unshrunk partial correlations, which is nilearn's quickest setting."""
    measure = ConnectivityMeasure(EmpiricalCovariance(store_precision=False), "partial correlation")
    matrices: Floats = measure.fit_transform(scans)
    return matrices


def nilearn(spec: Json) -> Timing:
    return Timing("`loadtxt` and nilearn", seconds(lambda: partial_correlations(load_scans(spec["data"])), 1))


def glmnet_on_edges(connection: Connection, spec: Json) -> Timing:
    path = f"/v1/jobs/{spec['features']['data']['job']}/tables/edges?format=parquet"
    edges = pq.read_table(io.BytesIO(connection.request("GET", path).content)).columns[1:]
    outcome = pd.read_csv(spec["outcome"]["data"])[spec["outcome"]["column"]].to_numpy()
    return Timing("`cv.glmnet`", glmnet(np.array(edges), outcome, len(outcome))[0])


def lme4(spec: Json) -> Timing:
    return Timing("`glmer`", in_r("lme4", spec["data"])[0])


def _rtdists_fits(spec: Json) -> Timing:
    """Scales rtdists' time from two people, one on each core, with cogfit's number of starts and no intervals."""
    trials = pd.read_csv(spec["data"]).astype({"correct": int})
    with tempfile.NamedTemporaryFile() as file:
        trials[trials.participant <= 2].to_csv(file.name)
        taken = in_r("rtdists", "fit", file.name, MODELS[spec["model"]["name"]].starts, spec["model"]["name"])[0]
    return Timing("rtdists", taken * trials.participant.nunique() / 2)


def _rtdists_runs(spec: Json) -> Timing:
    return Timing("`rLBA`", in_r("rtdists", "simulate", spec["participants"], spec["trials"], spec["model"]["name"])[0])


def _pyactup_runs(spec: Json) -> Timing:
    model, rng, start = MODELS["actr_zero_back"], np.random.default_rng(0), time.perf_counter()
    run = partial(pyactup_zero_back.run, values={p.name: p.typical for p in model.parameters})
    for _ in range(spec["participants"]):
        run(model.schedule(spec["trials"], rng))
    return Timing("PyACTUp", time.perf_counter() - start)


_RACES = ("actr_lba", "lba", "lnr")
FITS = dict.fromkeys(_RACES, _rtdists_fits)
RUNS = dict.fromkeys(_RACES, _rtdists_runs) | {"actr_zero_back": _pyactup_runs}

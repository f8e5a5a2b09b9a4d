"""Simulates a study of Rice and Stocco's size, in which ten edges of the resting brain go with Wg.

python examples/simulate_cohort.py [FOLDER]

It writes zero_back.csv, scans.zip (about 130 MB) and pipeline.yaml, by default in cohort/. The truth is in people.csv
and planted.csv.
"""

import io
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cogfit_science.brain.atlas import power2011
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.trials.tables import to_table

MODEL, ATLAS = MODELS["actr_zero_back"], power2011()
NETWORKS = np.array(ATLAS["network"].to_pylist())


def plant(rng: np.random.Generator) -> Ints:
    """Picks edges from the salience network to the default mode and the hand, as the paper found."""
    salience, others = (
        np.flatnonzero(np.isin(NETWORKS, names)) for names in (["Salience"], ["Default mode", "Somatomotor hand"])
    )
    return np.sort([rng.choice(salience, 10, replace=False), rng.choice(others, 10, replace=False)], axis=0)


def scan(planted: Ints, score: float, volumes: int, rng: np.random.Generator) -> Floats:
    """Regions follow their network and the whole brain. Half of a planted edge's variance is the person's `score`."""
    series = rng.standard_normal((volumes, len(NETWORKS)))
    strengths = np.clip(0.3 + 0.1 * (score + rng.standard_normal(planted.shape[1])), -0.9, 0.9)
    series[:, planted[1]] = strengths * series[:, planted[0]] + np.sqrt(1 - strengths**2) * series[:, planted[1]]
    names, networks = np.unique(NETWORKS, return_inverse=True)
    shared = rng.standard_normal((volumes, len(names) + 1)) * rng.uniform(0.3, 0.8, len(names) + 1)
    mixed: Floats = series + shared[:, networks] * (NETWORKS != "Uncertain") + shared[:, -1:]
    return mixed


def write(folder: Path, people: int = 142, volumes: int = 1200, seed: int = 2021) -> None:
    rng, trials, truth = np.random.default_rng(seed), [], ["participant,Wg\n"]
    folder.mkdir(exist_ok=True)
    planted, tabs = plant(rng), pyarrow.csv.WriteOptions(delimiter="\t")
    with zipfile.ZipFile(folder / "scans.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(1, people + 1):
            score, values = rng.standard_normal(), {p.name: p.typical for p in MODEL.parameters}
            values |= {"Wg": 0.93 + 0.33 * score, "c": rng.normal(-0.43, 0.2), "d": rng.uniform(0.4, 0.65)}
            events = MODEL.simulate(values | {"Wi": rng.uniform(0.3, 1.1)}, 80, rng)
            truth.append(f"{number},{values['Wg']:.4f}\n")
            trials.append(to_table(events, {"participant": pa.repeat(number, len(events["rt"]))}))
            series = pa.table(list(scan(planted, score, volumes, rng).round(3).T), ATLAS["region"].to_pylist())
            pyarrow.csv.write_csv(series, sink := io.BytesIO(), tabs)
            archive.writestr(f"sub-{number:03}/func/sub-{number:03}_task-rest_timeseries.tsv", sink.getvalue())
    pyarrow.csv.write_csv(pa.concat_tables(trials), folder / "zero_back.csv")
    (folder / "people.csv").write_text("".join(truth))
    (folder / "planted.csv").write_text("edge\n" + "".join(f"{a}-{b}\n" for a, b in planted.T + 1))
    shutil.copy(Path(__file__).with_name("pipeline.yaml"), folder)


if __name__ == "__main__":
    write(Path(sys.argv[1] if len(sys.argv) > 1 else "cohort"))

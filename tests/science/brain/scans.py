"""Small simulated scans, and ways to save them."""

import csv
import io

import numpy as np
import scipy.io
from nibabel import cifti2

from cogfit_jobs.in_process import run_job
from cogfit_science.brain import edges
from tests.hcp_files import zipped

NAMES = ["L-Amy", "R Amy", "PCC", "mPFC", "V1", "M1"]
UPPER = np.triu_indices(6, 1)


def series(seed, volumes=40, regions=6):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal((volumes, regions)) @ rng.standard_normal((regions, regions)) + 100).round(4)


def partial(correlations):
    precision = np.linalg.inv(correlations)
    return -precision / np.sqrt(np.outer(*[np.diag(precision)] * 2))


def text(values, header=None, labels=None, delimiter="\t", **options):
    writer = csv.writer(sink := io.StringIO(), delimiter=delimiter, **options)
    rows = values.tolist() if labels is None else [[a, *b] for a, b in zip(labels, values.tolist(), strict=True)]
    writer.writerows([header] * bool(header) + rows)
    return sink.getvalue().replace("nan", "n/a").encode()


def binary(save, *arguments, **named):
    save(sink := io.BytesIO(), *arguments, **named)
    return sink.getvalue()


def cifti(values):
    one = [(name, cifti2.BrainModelAxis.from_surface([k], 6, "cortex_left")) for k, name in enumerate(NAMES)]
    parcels = cifti2.ParcelsAxis.from_brain_models(one)
    return cifti2.Cifti2Image(
        values, (parcels if len(values) == 6 else cifti2.SeriesAxis(0, 1, len(values)), parcels)
    ).to_bytes()


def connectome(files, /, **fields):
    return run_job("connectome", data=zipped(files), **fields)


def edge_values(job):
    return edges.as_matrix(job.tables["edges"]["edges"])


def names(job):
    return edges.names(edges.layout_of(job.tables["edges"].schema).regions)


QUOTED = {"quoting": csv.QUOTE_NONNUMERIC}
SERIES = {
    "sub-{}/ses-1/func/sub-{}_task-rest_seg-A_timeseries.tsv": lambda x: text(x, NAMES),
    "r/{}.txt": lambda x: text(x, NAMES, map(str, range(1, 41)), " ", **QUOTED),
    "r/{}.csv": lambda x: text(x, ["", *NAMES], map(str, range(1, 41)), ",", **QUOTED),
    "pandas_{}.csv": lambda x: text(x, ["", *range(6)], range(40), ","),
    "numbered_{}.csv": lambda x: text(x, list(range(1, 7)), delimiter=","),
    "timed_{}.csv": lambda x: text(x, ["Time", *NAMES], np.arange(40) * 0.72, ","),
    "excel {}.csv": lambda x: ("Scan;;;;;\n" + text(x, NAMES, delimiter=";").decode().replace(".", ",")).encode(
        "utf-16"
    ),
    "NYU_00{}_rois_ho.1D": lambda x: text(x, [f"#{k}" for k in range(10, 16)]).replace(b"\r", b"\t"),
    "node_timeseries/{}.txt": lambda x: binary(np.savetxt, x, "%14.6e", header="made by a script"),
    "by_rows_{}.tsv": lambda x: text(x.T, labels=NAMES),
    "{}/rest.npy": lambda x: binary(np.save, x),
    "{}.npz": lambda x: binary(np.savez, series=x, tr=0.72),
    "ROISignals_{}.mat": lambda x: binary(scipy.io.savemat, {"ROISignals": x, "TR": 2.0, "name": "x"}),
    "{}_rest.ptseries.nii": cifti,
}
MATRICES = {
    "sub-{}_relmat.tsv": lambda m: text(m, ["Node", *NAMES], NAMES),
    "shuffled_{}.csv": lambda m: text(m[::-1], NAMES, NAMES[::-1], ",", **QUOTED),
    "{}.txt": lambda m: binary(np.savetxt, np.where(np.eye(6), np.inf, m)),
    "lower_{}.npy": lambda m: binary(np.save, np.tril(m, -1)),
    "{}.mat": lambda m: binary(scipy.io.savemat, {"Z": np.where(np.eye(6), np.nan, m)}),
    "{}.pconn.nii": cifti,
}


def cohort(count=10, **changed):
    return {f"sub-{k}.tsv": changed.get(f"s{k}") or text(series(k), NAMES) for k in range(count)}

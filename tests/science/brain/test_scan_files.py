"""Every format and layout of a scan must give the same edges."""

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.hcp_files import tarred, zipped
from tests.science.brain.scans import MATRICES, SERIES, UPPER, binary, edge_values, partial, series

JUNK = {
    "README.txt": b"Scans",
    "participants.tsv": b"id\n1",
    "__MACOSX/._a.txt": b"\0",
    ".DS_Store": b"\0",
    "a.json": b"{}",
}


@pytest.mark.parametrize("path", [*SERIES, *MATRICES])
def test_every_layout_gives_the_same_edges(path):
    expected = [partial(np.corrcoef(series(seed).T)) for seed in (51, 52)]
    contents = map(SERIES[path], map(series, (51, 52))) if path in SERIES else map(MATRICES[path], expected)
    files = {path.replace("{}", str(seed)): content for seed, content in zip((51, 52), contents, strict=True)}
    job = run_job("connectome", data=tarred(files | JUNK))
    assert edge_values(job) == pytest.approx(np.array([matrix[UPPER] for matrix in expected]), abs=1e-10)
    assert [name.removeprefix("sub-").lstrip("0") for name in job.tables["edges"]["participant"].to_pylist()] == [
        "51",
        "52",
    ]
    assert job.spec["kind"] == ("partial" if path in SERIES else "matrix")
    assert {row["file"] for row in job.rows("excluded")} == {"README.txt", "participants.tsv", "a.json"}


def test_hcps_flattened_matrices_take_their_ids_from_a_second_file():
    matrices = np.array([np.corrcoef(series(seed).T) for seed in range(3)])
    files = {f"netmats/d6/netmats{k}.txt": binary(np.savetxt, k * matrices.reshape(3, -1)) for k in (1, 2)}
    files["subjectIDs.txt"] = b"100307\n100206\n100408\n"
    job = run_job("connectome", data=zipped(files), files="netmats2.txt")
    assert edge_values(job) == pytest.approx(2 * matrices[:, *UPPER])
    assert job.tables["edges"]["participant"].to_pylist() == ["100307", "100206", "100408"]
    for wrong, words in (
        (files, "One netmats file"),
        (dict([*files.items()][1:]) | {"subjectIDs.txt": b"1 2"}, "3 matrices, but there are 2 ids"),
    ):
        with pytest.raises(InputError, match=words):
            run_job("connectome", data=zipped(wrong))
